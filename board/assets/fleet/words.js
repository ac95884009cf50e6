// How the fleet's states, kinds and causes are put to people.
import { t, wordFor } from "../lib/i18n.js";
import { here } from "../lib/route.js";
import { moment } from "../lib/time.js";
import { html } from "../lib/view.js";
import { icon } from "../parts/icon.js";
import { register, robotName } from "./register.js";

/** @import { FleetTask, Status } from "../types.js" */
/** @import { Text } from "../lib/i18n.js" */

/** @type {Record<Status | "missed" | "planned", import("../parts/controls.js").Look>} */
export const LOOKS = {
  planned: { text: "Planned", icon: "circle-dashed", tone: "grey" },
  pending: { text: "Pending", icon: "clock", tone: "grey" },
  assigned: { text: "Assigned", icon: "bot", tone: "violet" },
  in_progress: { text: "In progress", icon: "circle-play", tone: "blue" },
  completed: { text: "Completed", icon: "circle-check", tone: "green" },
  failed: { text: "Failed", icon: "circle-x", tone: "red" },
  missed: { text: "Missed", icon: "calendar-x", tone: "amber" },
  cancelled: { text: "Cancelled", icon: "ban", tone: "grey" },
};

/** @param {{status?: Status, outcome?: string}} task A slot that is not yet a task has no status. */
export const stateOf = (task) => (task.outcome === "missed" ? "missed" : (task.status ?? "planned"));

/** @param {{status?: Status, outcome?: string}} task */
export const lookOf = (task) => LOOKS[stateOf(task)];

/** @type {Record<string, Text>} */
export const TYPES = { routine: "Routine", deep: "Deep clean", spot: "Spot clean", emergency: "Emergency" };

/** @type {Record<string, Text>} */
const OBSTACLES = {
  not_due: "Not due yet",
  too_late: "Too late to finish in its slot",
  closed: "Its zone or date is closed",
  zone_busy: "Another robot is in the zone",
  paused: "Paused",
};

/** @type {Record<string, Text>} */
export const WONT_FIT = {
  ...OBSTACLES,
  no_robot: "No robot is there to do it",
  reach: "No robot can reach it",
  ability: "No robot has what it requires",
  runtime: "No battery lasts that long",
  out_of_service: "Every able robot is out of service",
  reserved: "Its robot has left the building",
  no_time: "Other work leaves it no time",
};

/** @param {FleetTask} task A pending one. */
export function waitsFor({ obstacle, wont_fit, planned_robot_id: robot, planned_start }) {
  if (wont_fit && (!obstacle || obstacle === "not_due")) return wordFor(WONT_FIT, wont_fit);
  if (robot && planned_start) return t("{robot} at {time}", { robot: robotName(robot), time: moment(planned_start) });
  return obstacle ? wordFor(OBSTACLES, obstacle) : t("Waiting for a robot");
}

/** @param {{zone_id: string, zone_name?: string | null}} thing */
export const zoneOf = ({ zone_id, zone_name }) => register.value?.labels.get(zone_id) ?? zone_name ?? zone_id;

/** @param {FleetTask} task */
export const dueAt = (task) => task.scheduled_start ?? task.created_at;

/** @param {string} type */
export const kind = (type) =>
  type === "emergency" ? html`<span class="urgent">${icon("siren")}${t("Emergency")}</span>` : wordFor(TYPES, type);

/** @param {{task_id: string, zone_id: string, zone_name: string | null}} task */
export const taskLink = (task) => html`<a class="name" href=${here({ task: task.task_id })}>${zoneOf(task)}</a>`;
