// What a fleet needs before it can work, in the order that a newcomer gives it.
import { call, can, every } from "../lib/api.js";
import { t } from "../lib/i18n.js";
import { useLive } from "../lib/live.js";
import { html } from "../lib/view.js";
import { awaiting, badge, button, facts } from "../parts/controls.js";
import { field, listIn } from "../parts/fields.js";
import { openForm } from "../parts/form.js";
import { table, usePaging } from "../parts/table.js";
import { timeZoneField } from "./forms.js";
import { newScheduleButton } from "./schedule-form.js";
import { buildingsOf, byName, choicesOf } from "./words.js";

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

/** @param {Settings} settings */
function configure({ timezone, dispatch }) {
  /** @type {Submit} */
  const submit = (_, once, changed) => call("task_configure", { ...changed, ...once }).then(() => t("Saved"));
  const hint = t("A plan finishes more work in its window. It is for the robots that are registered here.");
  openForm({ title: t("Settings"), action: t("Save"), submit }, [
    timeZoneField(timezone),
    field("dispatch", t("Handing out work"), { choices: choicesOf(DISPATCH), value: dispatch, hint }),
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
  const taken = zones.map(({ zone_id }) => zone_id);
  /** @type {Submit} */
  async function submit({ zone_id = zone?.zone_id ?? "", name }, once, changed) {
    if (!zone) requireNew(taken, zone_id);
    await call("task_put_zones", { zones: [{ ...changed, zone_id, name }], ...once });
    return t("Saved");
  }
  openForm({ title: zone?.name ?? t("Add a zone"), action: t("Save"), submit }, [
    !zone && field("zone_id", t("Id"), { required: true, half: true, hint: t("What robots call it.") }),
    field("name", t("Name"), { value: zone?.name, required: true, half: true }),
    buildingField(zones, zone?.building_id),
    floorField(zone?.floor),
    yesOrNo("is_active", t("Active"), zone?.is_active),
  ]);
}

/** @type {(all: {zones: Zone[], robots: RegisteredRobot[]}, robot?: RegisteredRobot) => void} */
function editRobot({ zones, robots }, robot) {
  const taken = robots.map(({ robot_id }) => robot_id);
  /** @type {Submit} */
  async function submit({ robot_id = robot?.robot_id ?? "" }, once, { abilities, ...changed }) {
    if (!robot) requireNew(taken, robot_id);
    const listed = abilities === undefined ? undefined : listIn(abilities);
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

/** @returns {Promise<{settings?: Settings, zones: Zone[], robots: RegisteredRobot[]}>} */
async function load() {
  const settings = can("task_configure") ? call("task_configure") : undefined;
  const [read, zones, robots] = await Promise.all([
    settings,
    every("task_list_zones", "zones"),
    every("task_list_robots", "robots"),
  ]);
  return { settings: read?.settings, zones: zones.items.sort((a, b) => byName(a.name, b.name)), robots: robots.items };
}

/** @type {(title: string, advice: string, action: Children, content?: Children) => Children} */
const step = (title, advice, action, content) =>
  html`<section class="step">
    <div class="card-head"><div><h2>${title}</h2><p class="soft">${advice}</p></div>${action}</div>
    ${content}
  </section>`;

export function Setup() {
  const [zonePaging, robotPaging] = [usePaging(), usePaging()];
  const { data, error } = useLive("fleet", load);
  if (!data) return awaiting(error);
  const { settings, zones, robots } = data;
  /** @type {(label: string, action: () => void, about?: string) => Children} */
  const offer = (label, action, about) => settings && button(label, action, about ? { kind: "quiet", about } : {});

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
    [t("Actions"), (robot) => offer(t("Edit"), () => editRobot(data, robot), robot.name ?? robot.robot_id), "actions"],
  ]);
  return [
    settings &&
      step(
        t("Settings"),
        t("Schedules and reports go by this time zone."),
        offer(t("Change"), () => configure(settings)),
        facts([
          [t("Time zone"), settings.timezone],
          [t("Handing out work"), t(DISPATCH[settings.dispatch])],
        ]),
      ),
    step(
      t("Zones"),
      t("The places that are cleaned. For a spreadsheet, use taskyard import zones."),
      offer(t("Add a zone"), () => editZone(zones)),
      zones.length > 0 && [zoneRows, zonePaging.more(someZones.length, zones.length)],
    ),
    step(
      t("Robots"),
      t("A registered robot gets only work that it can do, reach and finish on its charge."),
      offer(t("Add a robot"), () => editRobot(data)),
      robots.length > 0 && [robotRows, robotPaging.more(someRobots.length, robots.length)],
    ),
    step(
      t("Schedules"),
      t("A schedule says when a zone is cleaned. Its tasks are made each day."),
      newScheduleButton(),
    ),
  ];
}
