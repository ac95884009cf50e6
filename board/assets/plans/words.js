// How a plan's states and causes are put to people.
import { t } from "../lib/i18n.js";
import { here } from "../lib/route.js";
import { html } from "../lib/view.js";

/** @import { Blocker, PlanRow, PlanState } from "../types.js" */
/** @import { Look } from "../parts/controls.js" */

/** @type {Record<PlanState | "stuck" | "review" | "dropped" | "deferred", Look>} */
export const LOOKS = {
  running: { text: "Running", icon: "circle-play", tone: "blue" },
  ready: { text: "Ready", icon: "circle-dot", tone: "violet" },
  blocked: { text: "Blocked", icon: "lock", tone: "grey" },
  stuck: { text: "Needs a person", icon: "triangle-exclamation-point", tone: "amber" },
  completed: { text: "Completed", icon: "circle-check", tone: "green" },
  review: { text: "In review", icon: "hourglass", tone: "amber" },
  dropped: { text: "Dropped", icon: "ban", tone: "grey" },
  deferred: { text: "Deferred", icon: "clock", tone: "grey" },
  archived: { text: "Archived", icon: "archive", tone: "grey" },
};

export const STATES = /** @type {const} */ (["running", "ready", "blocked", "completed"]);

/**
 * A block that no other task will lift stands out.
 * @param {Pick<PlanRow, "state" | "blockedBy" | "review" | "resolution" | "deferUntil">} task
 */
export function lookOf({ state, blockedBy, review, resolution, deferUntil }) {
  if (state === "running" && review?.state === "waiting") return LOOKS.review;
  if (state === "completed" && resolution) return LOOKS.dropped;
  if (state === "blocked" && deferUntil) return LOOKS.deferred;
  return LOOKS[blockedBy?.[0]?.cause === "reason" ? "stuck" : state];
}

/** @param {Blocker} blocker */
export function why(blocker) {
  if (blocker.cause === "reason") return blocker.reason;
  if (blocker.cause === "file") return t("“{name}” is changing {path}", blocker);
  return t("Waits for “{name}”", blocker);
}

/** @param {PlanRow} task Who has it, or what keeps it. */
export function remark({ holder, blockedBy, progress, assignee }) {
  if (holder) return holder;
  if (progress && blockedBy?.[0]?.cause !== "reason") return t("{done} of {total} subtasks done", progress);
  return blockedBy?.length ? why(blockedBy[0]) : assignee && t("For {assignee}", { assignee });
}

/** @param {{id: string, name: string}} task */
export const taskLink = (task) => html`<a class="name" href=${here({ task: task.id })}>${task.name}</a>`;

/** @param {string[] | undefined} tags */
export const tagList = (tags) =>
  tags?.length ? html`<span class="tags">${tags.map((tag) => html`<span class="tag">${tag}</span>`)}</span>` : null;
