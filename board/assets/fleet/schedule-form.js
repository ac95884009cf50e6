// Creating and editing a schedule, beside the dates that it would fall on.
import { call, can } from "../lib/api.js";
import { t } from "../lib/i18n.js";
import { addDays, dateOf, dayName, now, timeZone, weekday } from "../lib/time.js";
import { html, useEffect, useRef, useState } from "../lib/view.js";
import { button, iconButton, notice, onValue, problem } from "../parts/controls.js";
import { field, listIn } from "../parts/fields.js";
import { openForm, valuesOf } from "../parts/form.js";
import { loadZones, me, priorityField, timeZoneField, zoneField } from "./forms.js";
import { choicesOf, FREQUENCIES, TYPES, zoneOf } from "./words.js";

/** @import { Preview, Schedule, Slot } from "../types.js" */
/** @import { Submit, Values } from "../parts/form.js" */

const WEEK = [1, 2, 3, 4, 5, 6, 7];
const PREVIEW = { days: 365, shown: 10, pause: 200 };
const CLEARABLE = ["start_date", "end_date", "day_of_month"];

/** @param {Values} values */
const scheduleArguments = ({ time_slots, except_dates, ...rest }) => ({
  ...rest,
  time_slots: time_slots && JSON.parse(time_slots),
  except_dates: except_dates === undefined ? undefined : listIn(except_dates),
});

/** @param {{initial: Slot[]}} props */
function Slots({ initial }) {
  const [slots, setSlots] = useState(initial);
  const rows = slots.map((slot, index) => {
    /** @param {Partial<Slot>} change */
    const set = (change) => setSlots(slots.with(index, { ...slot, ...change }));
    /** @param {number} day */
    function toggle(day) {
      const days = WEEK.filter((each) => (slot.days ?? []).includes(each) !== (each === day));
      set({ days: days.length > 0 ? days : undefined });
    }
    const n = index + 1;
    // A time field cannot hold 24:00, and an end of 00:00 means the same.
    return html`<div class="slot">
      <input type="time" required aria-label=${t("Start of slot {n}", { n })} value=${slot.start} onInput=${onValue((start) => set({ start }))} />
      <input type="time" required aria-label=${t("End of slot {n}", { n })} value=${slot.end.replace("24:00", "00:00")} onInput=${onValue((end) => set({ end: end.replace(/^00:00$/, "24:00") }))} />
      ${slots.length > 1 && iconButton("trash", t("Remove slot {n}", { n }), () => setSlots(slots.toSpliced(index, 1)))}
      <div class="segmented" role="group" aria-label=${t("Days of slot {n}", { n })}>
        ${WEEK.map((day) => html`<button type="button" aria-pressed=${`${slot.days?.includes(day) ?? false}`} onClick=${() => toggle(day)}>${weekday(day)}</button>`)}
      </div>
    </div>`;
  });
  return html`<fieldset class="field">
    <legend>${t("Slots")}</legend>
    ${rows}
    <input type="hidden" name="time_slots" value=${JSON.stringify(slots)} />
    <div class="slot-foot">
      <p class="hint">${t("With no day chosen: every day, or for a weekly schedule the weekday on which it starts.")}</p>
      ${button(t("Add a slot"), () => setSlots([...slots, { start: "14:00", end: "16:00" }]), { icon: "plus", kind: "quiet" })}
    </div>
  </fieldset>`;
}

/**
 * The next slots of a draft. If the first day's have all ended, the timer will start with the day after.
 * @param {string} from
 * @param {object} draft
 * @returns {Promise<Preview>}
 */
async function upcoming(from, draft) {
  /** @type {(first: string) => Promise<Preview>} */
  const ask = (first) =>
    call("task_preview", { date_from: first, date_to: addDays(first, PREVIEW.days), limit: PREVIEW.shown, ...draft });
  const preview = await ask(from);
  const first = preview.occurrences.filter(({ date }) => date === from);
  const over = first.length > 0 && first.every(({ scheduled_end }) => Date.parse(scheduled_end) <= now());
  return over ? ask(addDays(from, 1)) : preview;
}

/** @param {{schedule?: Schedule}} props Shows what the form around it would generate, as the service works it out. */
function Dates({ schedule }) {
  const ref = useRef(/** @type {HTMLElement | null} */ (null));
  const [state, setState] = useState(/** @type {{preview?: Preview, error?: Error}} */ ({}));
  useEffect(() => {
    const form = ref.current?.closest("form");
    if (!form) return;
    let [timer, asked] = [0, ""];
    const ask = async () => {
      const values = valuesOf(form);
      const mine = JSON.stringify(values);
      if (mine === asked) return;
      asked = mine;
      if (!form.matches(":valid")) return setState({});
      const { zone_id, task_type, overrides, after } = schedule ?? {};
      const draft = { zone_id, task_type, overrides, after, ...scheduleArguments(values) };
      const from = [dateOf(now()), values.start_date].sort()[1];
      const outcome = await upcoming(from, { schedule_id: schedule?.schedule_id, draft }).then(
        (preview) => ({ preview }),
        (error) => ({ error }),
      );
      if (mine === asked) setState(outcome);
    };
    const askSoon = () => {
      clearTimeout(timer);
      timer = setTimeout(ask, PREVIEW.pause);
    };
    for (const name of ["input", "click"]) form.addEventListener(name, askSoon);
    void ask();
    return () => clearTimeout(timer);
  }, [schedule]);

  const { preview, error } = state;
  const dates = preview?.occurrences.map(
    (each) =>
      html`<li><span>${dayName(each.date)}</span> ${each.local_start.slice(11, 16)}–${each.local_end.slice(11, 16)}</li>`,
  );
  return html`<section class="preview" ref=${ref} aria-label=${t("Preview")}>
    <h3>${t("Preview")}</h3>
    ${problem(error)} ${preview?.conflict && notice("amber", "triangle-exclamation-point", preview.conflict)}
    ${!preview && !error && html`<p class="hint">${t("Fill in the form to see the next dates.")}</p>`}
    ${dates?.length === 0 && html`<p class="hint">${t("It falls on no date in the year ahead.")}</p>`}
    ${dates?.length ? html`<ol>${dates}</ol>` : null}
    ${preview?.next_offset && html`<p class="hint">${t("and so on")}</p>`}
  </section>`;
}

/** @param {Schedule} schedule Every day is what a daily slot has when none is chosen. */
const slotsOf = ({ frequency, time_slots }) =>
  time_slots.map((slot) => (frequency === "daily" && slot.days?.length === 7 ? { ...slot, days: undefined } : slot));

/** @param {Schedule} [schedule] */
const repeatFields = (schedule) =>
  schedule?.rrule
    ? field("rrule", t("Repeats"), { value: schedule.rrule, required: true })
    : html`${field("frequency", t("Repeats"), { choices: choicesOf(FREQUENCIES), value: schedule?.frequency, half: true })}
      ${field("day_of_month", t("Day of the month"), { placeholder: t("-1 for the last"), type: "number", min: -1, max: 31, value: schedule?.day_of_month, half: true })}`;

/**
 * @param {import("../lib/view.js").Children} first
 * @param {Schedule} [schedule]
 */
const fields = (first, schedule) =>
  html`<div class="fields">
      ${first}
      ${repeatFields(schedule)}
      <${Slots} initial=${schedule ? slotsOf(schedule) : [{ start: "08:00", end: "10:00" }]} />
      ${field("estimated_duration", t("Estimate in minutes"), { type: "number", min: 1, max: 10080, required: true, value: schedule?.estimated_duration ?? 30, half: true })}
      ${priorityField(schedule?.priority)}
      ${field("start_date", t("First date"), { type: "date", value: schedule?.start_date, half: true })}
      ${field("end_date", t("Last date"), { type: "date", value: schedule?.end_date, half: true })}
      ${field("except_dates", t("Dates to skip"), { value: schedule?.except_dates.join(", "), hint: t("YYYY-MM-DD, between commas"), half: true })}
      ${timeZoneField(schedule?.timezone ?? timeZone.value, true)}
    </div>
    <${Dates} schedule=${schedule} />`;

/**
 * @param {string} done
 * @param {{pending_tasks: number}} reply
 */
export const leftPending = (done, { pending_tasks: n }) =>
  n > 0
    ? `${done} ${t("{n} task that it already made is still pending.|{n} tasks that it already made are still pending.", { n })}`
    : done;

async function newSchedule() {
  /** @type {Submit} */
  async function submit(values, once) {
    await call("task_create_schedule", { ...scheduleArguments(values), created_by: me(), ...once });
    return t("Schedule created.");
  }
  const first = [
    zoneField(await loadZones(), true),
    field("task_type", t("Type"), { choices: choicesOf(TYPES), half: true }),
  ];
  openForm({ title: t("New schedule"), action: t("Create schedule"), submit, wide: true }, fields(first));
}

export const newScheduleButton = () =>
  can("task_create_schedule") && button(t("New schedule"), newSchedule, { icon: "plus", kind: "primary" });

/** @param {Schedule} schedule */
export function editSchedule(schedule) {
  /** @type {Submit} */
  async function submit(_, once, changed) {
    if (Object.keys(changed).length === 0) return t("Nothing changed");
    const { except_dates: skipped = schedule.except_dates, ...rest } = scheduleArguments(changed);
    const updates = {
      ...rest,
      clear: CLEARABLE.filter((name) => changed[name] === ""),
      // A date that a colleague has added meanwhile is kept.
      add_except_dates: skipped.filter((date) => !schedule.except_dates.includes(date)),
      remove_except_dates: schedule.except_dates.filter((date) => !skipped.includes(date)),
    };
    return leftPending(
      t("Schedule saved."),
      await call("task_update_schedule", { schedule_id: schedule.schedule_id, updates, ...once }),
    );
  }
  const title = t("Edit the schedule of {zone}", { zone: zoneOf(schedule) });
  openForm({ title, action: t("Save"), submit, wide: true }, fields(null, schedule));
}

/** @param {Schedule} schedule */
export function deleteSchedule(schedule) {
  /** @type {Submit} */
  const submit = (values, once) =>
    call("task_delete_schedule", { schedule_id: schedule.schedule_id, ...values, ...once }).then((reply) =>
      leftPending(t("Schedule deleted."), reply),
    );
  const choices = choicesOf({ true: "Are withdrawn", false: "Stay in the queue" });
  openForm(
    {
      title: t("Delete the schedule of {zone}?", { zone: zoneOf(schedule) }),
      action: t("Delete"),
      danger: true,
      submit,
    },
    [
      html`<p>${t("This cannot be undone. To stop it for a while, pause it.")}</p>`,
      field("apply_to_pending", t("Its pending tasks"), { choices }),
    ],
  );
}
