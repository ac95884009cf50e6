import { get } from "../lib/api.js";
import { t } from "../lib/i18n.js";
import { useLive } from "../lib/live.js";
import { html } from "../lib/view.js";
import { at, awaiting, badge, empty, meter } from "../parts/controls.js";
import { table, usePaging } from "../parts/table.js";
import { byName } from "./register.js";
import { kind, lookOf, taskLink } from "./words.js";

/** @import { Robot } from "../types.js" */

/**
 * @param {Robot} robot
 * @returns {import("../parts/controls.js").Look}
 */
function state({ tasks: [task], stopped, hold }) {
  if (stopped) return { text: "Told to stop", icon: "pause", tone: "amber" };
  if (task) return lookOf(task);
  return hold ? { text: "Lost contact", icon: "wifi-off", tone: "red" } : { text: "Idle", icon: "minus", tone: "grey" };
}

/** @param {Robot} robot */
const holding = ({ tasks }) =>
  tasks.map((task) => html`<div>${taskLink(task)} <span class="soft">${kind(task.task_type)}</span></div>`);

/** @param {Robot} robot */
const progress = ({ tasks: [task] }) =>
  typeof task?.completion_rate === "number" && meter(task.completion_rate, t("Progress"));

export function Robots() {
  const { limit, more } = usePaging();
  /** @type {import("../lib/live.js").Loaded<{robots: Record<string, Robot>}>} */
  const { data, error } = useLive("fleet", () => get("fleet/robots"));
  if (!data) return awaiting(error);
  const robots = Object.entries(data.robots).map(([id, robot]) => ({ ...robot, id, label: robot.name ?? id }));
  if (robots.length === 0) {
    return empty(
      "bot",
      t("No robot has worked in the last day"),
      t("A robot appears here when it takes a task with task_claim_next."),
    );
  }
  robots.sort((a, b) => byName(a.label, b.label));
  const rows = table(t("Robots"), robots.slice(0, limit), (robot) => robot.id, [
    [t("Robot"), ({ id, label }) => html`<b>${label}</b> ${label !== id && html`<span class="soft">${id}</span>`}`],
    [t("State"), (robot) => badge(state(robot))],
    [t("Holds"), holding],
    [t("Progress"), progress],
    [t("Lease ends"), ({ tasks }) => at(tasks[0]?.lease_expires_at)],
    [
      t("Last task"),
      ({ last }) => last && html`<span>${taskLink(last)} <span class="soft">${at(last.updated_at)}</span></span>`,
    ],
    [t("Completed, 24 h"), (robot) => robot.completed, "number"],
    [t("Failed, 24 h"), (robot) => robot.failed, "number"],
  ]);
  return html`${rows}${more(Math.min(limit, robots.length), robots.length)}`;
}
