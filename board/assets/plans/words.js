// How a plan's states and causes are put to people.
import { t } from "../lib/i18n.js";
import { here } from "../lib/route.js";
import { html } from "../lib/view.js";

/** @import { Blocker, PlanState } from "../types.js" */
/** @import { Look } from "../parts/controls.js" */

/** @type {Record<PlanState | "stuck", Look>} */
export const LOOKS = {
  running: { text: "Running", icon: "circle-play", tone: "blue" },
  ready: { text: "Ready", icon: "circle-dot", tone: "violet" },
  blocked: { text: "Blocked", icon: "lock", tone: "grey" },
  stuck: { text: "Needs a person", icon: "triangle-exclamation-point", tone: "amber" },
  completed: { text: "Completed", icon: "circle-check", tone: "green" },
  archived: { text: "Archived", icon: "archive", tone: "grey" },
};

export const STATES = /** @type {const} */ (["running", "ready", "blocked", "completed"]);

/** @param {{state: PlanState, blockedBy?: Blocker[]}} task A block that no other task will lift stands out. */
export const lookOf = (task) => LOOKS[task.blockedBy?.[0]?.cause === "reason" ? "stuck" : task.state];

/** @param {Blocker} blocker */
export function why(blocker) {
  if (blocker.cause === "reason") return blocker.reason;
  if (blocker.cause === "file") return t("“{name}” is changing {path}", blocker);
  return t("Waits for “{name}”", blocker);
}

/** @param {import("../types.js").PlanRow} task Who has it, or what keeps it. */
export const remark = (task) => task.holder ?? (task.blockedBy?.length ? why(task.blockedBy[0]) : undefined);

/** @param {{id: string, name: string}} task */
export const taskLink = (task) => html`<a class="name" href=${here({ task: task.id })}>${task.name}</a>`;

/** @param {string[] | undefined} tags */
export const tagList = (tags) =>
  tags?.length ? html`<span class="tags">${tags.map((tag) => html`<span class="tag">${tag}</span>`)}</span>` : null;
