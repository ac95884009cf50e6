// What a manager does to the fleet and its tasks.
import { call, session } from "../lib/api.js";
import { t } from "../lib/i18n.js";
import { now, timeZone, wallTime } from "../lib/time.js";
import { html } from "../lib/view.js";
import { field } from "../parts/fields.js";
import { openForm } from "../parts/form.js";
import { act } from "../parts/toast.js";
import { buildingsOf, byName, dueAt, zoneOf } from "./words.js";

/** @import { FleetTask, Zone } from "../types.js" */
/** @import { Submit } from "../parts/form.js" */

export const me = () => session.value?.subject;

/**
 * The zones to choose from. With none known, or too many to list, a person types an id, so a failure here never
 * stands between a manager and an emergency.
 * @returns {Promise<{zones: Zone[], complete: boolean}>}
 */
export async function loadZones() {
  /** @type {{zones: Zone[], total: number}} */
  const { zones, total } = await call("task_list_zones").catch(() => ({ zones: [], total: 0 }));
  return { zones: zones.sort((a, b) => byName(a.name, b.name)), complete: total > 0 && zones.length === total };
}

/** @param {Zone} zone */
const zoneLabel = (zone) => (zone.building_id ? `${zone.name} · ${zone.building_id}` : zone.name);

/** @param {Awaited<ReturnType<typeof loadZones>>} known */
export function zoneField({ zones, complete }, half = false) {
  /** @type {[string, string][]} */
  const named = zones.map((zone) => [zone.zone_id, zoneLabel(zone)]);
  /** @type {import("../parts/fields.js").FieldOptions} */
  const options = complete ? { choices: [["", t("Choose a zone")], ...named] } : { suggestions: named };
  return field("zone_id", t("Zone"), { required: true, half, ...options });
}

/** @param {number} [value] */
export const priorityField = (value = 5) =>
  field("priority", t("Priority (1 is first)"), { type: "number", value, min: 1, max: 10, half: true, required: true });

/** @param {string} value */
export function timeZoneField(value, half = false) {
  /** @type {[string, string][]} */
  const suggestions = Intl.supportedValuesOf("timeZone").map((name) => [name, name]);
  return field("timezone", t("Time zone"), { value, required: true, half, suggestions });
}

const zoneHint = () => t("Times are in {zone}.", { zone: timeZone.value });

export async function raiseEmergency() {
  /** @type {Submit} */
  async function submit(values, once) {
    await call("task_create_task", { ...values, task_type: "emergency", created_by: me(), ...once });
    return t("Emergency raised");
  }
  openForm({ title: t("Raise an emergency"), action: t("Raise it"), danger: true, submit }, [
    zoneField(await loadZones()),
    field("notes", t("What happened"), {
      type: "textarea",
      hint: t("The next free robot takes it before any other task."),
    }),
  ]);
}

export async function pause() {
  const { zones } = await loadZones();
  const buildings = buildingsOf(zones);
  /** @type {[object, string][]} */
  const places = [[{}, t("The whole fleet")]];
  for (const id of buildings) places.push([{ building_id: id }, t("Building: {name}", { name: id })]);
  for (const zone of zones) places.push([{ zone_id: zone.zone_id }, zoneLabel(zone)]);
  /** @type {Submit} */
  async function submit({ place, ...values }, once) {
    await call("task_pause", { paused: true, ...places[Number(place)][0], ...values, ...once });
    return t("Paused");
  }
  openForm({ title: t("Pause robots"), action: t("Pause"), submit }, [
    html`<p class="soft">${t("No task is handed out, and robots at work are told to stop.")}</p>`,
    field("place", t("Where"), { choices: places.map(([, label], index) => [`${index}`, label]) }),
    field("until", t("Until (optional)"), { type: "datetime-local", hint: zoneHint() }),
    field("reason", t("Reason"), { maxlength: 1000 }),
  ]);
}

/** @param {Event} event Moving the start moves the end with it, as in a calendar. */
function keepLength({ target: start }) {
  if (!(start instanceof HTMLInputElement) || start.name !== "scheduled_start" || !start.value) return;
  const end = /** @type {HTMLInputElement} */ (start.form?.elements.namedItem("scheduled_end"));
  const before = Date.parse(`${start.dataset.before ?? start.defaultValue}Z`);
  if (end.value) end.valueAsNumber += start.valueAsNumber - before;
  start.dataset.before = start.value;
}

/** @param {FleetTask} task */
export function move(task) {
  /** @type {Submit} */
  async function submit(_, once, updates) {
    if (Object.keys(updates).length === 0) return t("Nothing changed");
    if (updates.scheduled_end && updates.scheduled_end <= wallTime(now())) {
      throw new Error(t("That slot has already ended, so the task would be missed. Check the date."));
    }
    await call("task_update_task", { task_id: task.task_id, updates, ...once });
    return t("Task saved");
  }
  const end = task.scheduled_end && wallTime(task.scheduled_end);
  openForm(
    { title: t("Move the task in {zone}", { zone: zoneOf(task) }), action: t("Save"), submit },
    html`<div class="contents" onInput=${keepLength}>
      ${field("scheduled_start", t("Start"), { type: "datetime-local", value: wallTime(dueAt(task)), required: true, half: true, hint: zoneHint() })}
      ${field("scheduled_end", t("End"), { type: "datetime-local", value: end, required: Boolean(end), half: true })}
      ${priorityField(task.priority)} ${field("notes", t("Notes"), { type: "textarea", value: task.notes })}
    </div>`,
  );
}

/** @param {FleetTask} task One that has started cannot be cancelled, so it ends as failed. */
export function cancel(task) {
  const started = task.status === "in_progress";
  /** @type {Submit} */
  async function submit(values, once) {
    const status = started ? "failed" : "cancelled";
    await call("task_update_status", { task_id: task.task_id, status, ...values, updated_by: me(), ...once });
    return started ? t("Task stopped") : t("Task cancelled");
  }
  const zone = zoneOf(task);
  const title = started ? t("Stop the task in {zone}?", { zone }) : t("Cancel the task in {zone}?", { zone });
  const hint = started ? t("It is recorded as failed, and its robot is told at the next heartbeat.") : undefined;
  openForm(
    { title, action: started ? t("Stop task") : t("Cancel task"), danger: true, submit },
    field("failure_reason", t("Reason"), { required: started, hint }),
  );
}

/** @param {FleetTask} task Its work becomes a new task, due now. A second press finds that one. */
export function queueAgain({ task_id, zone_id, task_type, priority, notes, metadata, estimated_duration, outcome }) {
  // What was cancelled may have been excused, and is then new work.
  const retry_of = outcome === "cancelled" ? undefined : task_id;
  const again = { zone_id, task_type, priority, notes, metadata, estimated_duration, dedupe_key: `again:${task_id}` };
  return act(() => call("task_create_task", { ...again, retry_of, created_by: me() }), t("Queued again"));
}
