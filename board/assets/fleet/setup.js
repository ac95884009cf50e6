// What a fleet needs before it can work, in the order that a newcomer gives it.
import { call, can, every } from "../lib/api.js";
import { choicesOf, t } from "../lib/i18n.js";
import { useLive } from "../lib/live.js";
import { link } from "../lib/route.js";
import { html } from "../lib/view.js";
import { clashes } from "../parts/clash.js";
import { awaiting, badge, button, facts } from "../parts/controls.js";
import { field, listIn } from "../parts/fields.js";
import { openForm } from "../parts/form.js";
import { icon } from "../parts/icon.js";
import { table, usePaging } from "../parts/table.js";
import { timeZoneField } from "./forms.js";
import { buildingsOf, register } from "./register.js";
import { newSchedule } from "./schedule-form.js";
import { importZones } from "./zone-file.js";

/** @import { Children } from "../lib/view.js" */
/** @import { Submit } from "../parts/form.js" */
/** @import { RegisteredRobot, Settings, Zone } from "../types.js" */

/** @type {Record<string, import("../lib/i18n.js").Text>} */
const DISPATCH = { priority: "By priority", planned: "By a plan" };

/** @type {Record<RegisteredRobot["activity"], import("../parts/controls.js").Look>} */
const ACTIVITIES = {
  idle: { text: "Idle", icon: "minus", tone: "grey" },
  charging: { text: "Charging", icon: "hourglass", tone: "amber" },
  working: { text: "In progress", icon: "circle-play", tone: "blue" },
  silent: { text: "Lost contact", icon: "wifi-off", tone: "red" },
};

/** @type {(name: string, label: string, value?: boolean) => Children} */
const yesOrNo = (name, label, value = true) =>
  field(name, label, { choices: choicesOf({ true: "Yes", false: "No" }), value: `${value}`, half: true });

/**
 * The tools that add also change, so adding must not take an id that is in use.
 * @param {string[]} taken
 * @param {string} id
 */
function requireNew(taken, id) {
  if (taken.includes(id.trim())) throw new Error(t("“{id}” is taken. Choose another, or edit that one.", { id }));
}

/**
 * @param {Settings} settings
 * @param {boolean} isNew A new fleet is offered this browser's time zone, and a plan.
 */
function configure(settings, isNew) {
  const check = clashes(settings);
  const offered = isNew
    ? { ...settings, timezone: Intl.DateTimeFormat().resolvedOptions().timeZone, dispatch: "planned" }
    : settings;
  /** @type {Submit} */
  async function submit(values, _, changed) {
    const { settings: present } = await call("task_configure");
    check(present, isNew ? values : changed);
    const saved = await call("task_configure", { ...(isNew ? values : changed), if_version: present.version });
    const undo = () => call("task_configure", { revert_to: present.version, if_version: saved.settings.version });
    return { text: t("Saved"), undo };
  }
  const hint = t("A plan finishes more work in its window. It is for the robots that are registered here.");
  const whole = { type: "number", required: true, half: true };
  openForm({ title: t("Settings"), action: t("Save"), submit }, [
    timeZoneField(offered.timezone),
    field("dispatch", t("Handing out work"), { choices: choicesOf(DISPATCH), value: offered.dispatch, hint }),
    field("max_attempts", t("Attempts at a task"), { ...whole, min: 1, max: 100, value: settings.max_attempts }),
    field("grace_minutes", t("Minutes late until it is missed"), {
      ...whole,
      min: 0,
      max: 525600,
      value: settings.grace_minutes,
    }),
  ]);
}

/** @type {(zones: Zone[], value?: string | null) => Children} */
function buildingField(zones, value) {
  const ids = buildingsOf(zones);
  return field("building_id", t("Building"), { value, half: true, suggestions: ids.map((id) => [id, id]) });
}

/** @param {number | null} [value] */
const floorField = (value) => field("floor", t("Floor"), { value, half: true, placeholder: "0, 3F, B1" });

/** @type {(zones: Zone[], zone?: Zone) => void} */
function editZone(zones, zone) {
  const [taken, check] = [zones.map(({ zone_id }) => zone_id), clashes(zone ?? {})];
  /** @type {Submit} */
  async function submit({ zone_id = zone?.zone_id ?? "" }, once, changed) {
    if (!zone) requireNew(taken, zone_id);
    const present = zone && (await every("task_list_zones", "zones")).items.find((each) => each.zone_id === zone_id);
    if (present) check(present, changed);
    await call("task_put_zones", { zones: [{ name: present?.name, ...changed, zone_id }], ...once });
    return t("Saved");
  }
  openForm({ title: zone?.name ?? t("Add a zone"), action: t("Save"), submit }, [
    !zone && field("zone_id", t("Id"), { required: true, half: true, hint: t("What robots call it.") }),
    field("name", t("Name"), { value: zone?.name, required: true, half: true }),
    buildingField(zones, zone?.building_id),
    floorField(zone?.floor),
    field("area_m2", t("Area in m²"), { value: zone?.area_m2, half: true, pattern: "[0-9.]*" }),
    yesOrNo("is_active", t("Active"), zone?.is_active),
  ]);
}

/** @type {(all: {zones: Zone[], robots: RegisteredRobot[]}, robot?: RegisteredRobot) => void} */
function editRobot({ zones, robots }, robot) {
  const taken = robots.map(({ robot_id }) => robot_id);
  const check = clashes(robot ?? {}, { abilities: (list) => [list].flat().join(", ") });
  /** @type {Submit} */
  async function submit({ robot_id = robot?.robot_id ?? "" }, once, changed) {
    if (!robot) requireNew(taken, robot_id);
    const present =
      robot && (await every("task_list_robots", "robots")).items.find((each) => each.robot_id === robot_id);
    if (present) check(present, changed);
    const listed = changed.abilities === undefined ? undefined : listIn(changed.abilities);
    await call("task_put_robots", { robots: [{ ...changed, robot_id, abilities: listed }], ...once });
    return t("Saved");
  }
  const minutes = { type: "number", min: 1, max: 10080, half: true };
  openForm({ title: robot?.name ?? robot?.robot_id ?? t("Add a robot"), action: t("Save"), submit }, [
    !robot && field("robot_id", t("Id"), { required: true, half: true, hint: t("What it gives as its robot_id.") }),
    field("name", t("Name"), { value: robot?.name, half: true }),
    buildingField(zones, robot?.building_id),
    floorField(robot?.floor),
    field("runtime_minutes", t("Minutes on a charge"), { ...minutes, value: robot?.runtime_minutes }),
    field("charge_minutes", t("Minutes to charge"), { ...minutes, value: robot?.charge_minutes }),
    field("abilities", t("Abilities"), {
      value: robot?.abilities?.join(", "),
      placeholder: t("between commas"),
      half: true,
    }),
    yesOrNo("in_service", t("In service"), robot?.in_service),
  ]);
}

/** @returns {Promise<{settings?: Settings, robots: RegisteredRobot[], schedules: number}>} */
async function load() {
  const [read, robots, schedules] = await Promise.all([
    can("task_configure") ? call("task_configure") : undefined,
    every("task_list_robots", "robots"),
    call("task_list_schedules", { include_inactive: true, limit: 1 }),
  ]);
  return { settings: read?.settings, robots: robots.items, schedules: schedules.total };
}

/** @type {(title: Children, advice: string, action: Children, content?: Children) => Children} */
export const step = (title, advice, action, content) =>
  html`<section class="step">
    <div class="card-head"><div><h2>${title}</h2><p class="soft">${advice}</p></div><div class="actions">${action}</div></div>
    ${content}
  </section>`;

export function Setup() {
  const [zonePaging, robotPaging] = [usePaging(), usePaging()];
  const { data, error } = useLive("fleet", load);
  if (!data || !register.value) return awaiting(error);
  const { settings, robots, schedules } = data;
  const zones = register.value.zones.filter((zone) => zone.building_id !== undefined);
  const isNew = settings?.version === 1 && zones.length + robots.length + schedules === 0;
  const done = [!isNew, zones.length > 0, robots.length > 0, schedules > 0];
  /** @type {(place: number, text: string) => Children} */
  const title = (place, text) =>
    html`<span class=${done[place] ? "mark green" : "mark blue"}>${done[place] ? icon("check") : place + 1}</span>${text}`;
  /** @type {(place: number, label: string, action: () => void) => Children} The next step's stands out. */
  const lead = (place, label, action) =>
    settings && button(label, action, place === done.indexOf(false) ? { kind: "primary" } : {});
  /** @type {(label: string, action: () => void, about: string) => Children} */
  const offer = (label, action, about) => settings && button(label, action, { kind: "quiet", about });

  const [someZones, someRobots] = [zones.slice(0, zonePaging.limit), robots.slice(0, robotPaging.limit)];
  const zoneRows = table(t("Zones"), someZones, (zone) => zone.zone_id, [
    [t("Zone"), (zone) => html`<b>${zone.name}</b> <span class="soft">${zone.zone_id}</span>`],
    [t("Building"), (zone) => zone.building_id],
    [t("Floor"), (zone) => zone.floor],
    [t("Active"), (zone) => t(zone.is_active ? "Yes" : "No")],
    [t("Actions"), (zone) => offer(t("Edit"), () => editZone(zones, zone), zone.name), "actions"],
  ]);
  const robotRows = table(t("Robots"), someRobots, (robot) => robot.robot_id, [
    [
      t("Robot"),
      (robot) => html`<b>${robot.name ?? robot.robot_id}</b> <span class="soft">${robot.name && robot.robot_id}</span>`,
    ],
    [t("Building"), (robot) => robot.building_id],
    [t("Abilities"), (robot) => robot.abilities?.join(", ")],
    [t("Battery"), ({ battery }) => typeof battery === "number" && `${battery}%`],
    [
      t("State"),
      (robot) =>
        badge(robot.in_service ? ACTIVITIES[robot.activity] : { text: "Out of service", icon: "ban", tone: "grey" }),
    ],
    [
      t("Actions"),
      (robot) => offer(t("Edit"), () => editRobot({ zones, robots }, robot), robot.name ?? robot.robot_id),
      "actions",
    ],
  ]);
  return [
    settings &&
      step(
        title(0, t("Settings")),
        t("Schedules and reports go by this time zone."),
        lead(0, isNew ? t("Choose") : t("Change"), () => configure(settings, isNew)),
        facts([
          [t("Time zone"), settings.timezone],
          [t("Handing out work"), t(DISPATCH[settings.dispatch])],
        ]),
      ),
    step(
      title(1, t("Buildings and zones")),
      t("The places that are cleaned. A building is there once a zone names it."),
      [
        settings && button(t("Import a spreadsheet"), importZones, { icon: "upload" }),
        lead(1, t("Add a zone"), () => editZone(zones)),
      ],
      zones.length > 0 && [zoneRows, zonePaging.more(someZones.length, zones.length)],
    ),
    step(
      title(2, t("Robots")),
      t("A registered robot gets only work that it can do, reach and finish on its charge."),
      lead(2, t("Add a robot"), () => editRobot({ zones, robots })),
      robots.length > 0 && [robotRows, robotPaging.more(someRobots.length, robots.length)],
    ),
    step(title(3, t("Schedules")), t("A schedule says when a zone is cleaned. Its tasks are made each day."), [
      schedules > 0 && html`<a class="button" href=${link("fleet/schedules")}>${t("See the schedules")}</a>`,
      lead(3, t("New schedule"), newSchedule),
    ]),
  ];
}
