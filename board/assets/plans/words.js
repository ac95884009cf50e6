// How a plan's states and causes are put to people.
import { t } from "../lib/i18n.js";
import { here } from "../lib/route.js";
import { MINUTE, now, relative } from "../lib/time.js";
import { html } from "../lib/view.js";

/** @import { Blocker, PlanRow, PlanState } from "../types.js" */
/** @import { Look } from "../parts/controls.js" */

/** @type {Record<PlanState | "stuck" | "review" | "dropped" | "deferred" | "silent", Look>} */
export const LOOKS = {
  running: { text: "Running", icon: "circle-play", tone: "blue" },
  silent: { text: "Silent holder", icon: "wifi-off", tone: "amber" },
  ready: { text: "Ready", icon: "circle-dot", tone: "violet" },
  blocked: { text: "Blocked", icon: "lock", tone: "grey" },
  stuck: { text: "Needs a person", icon: "triangle-exclamation-point", tone: "amber" },
  completed: { text: "Completed", icon: "circle-check", tone: "green" },
  review: { text: "In review", icon: "hourglass", tone: "amber" },
  dropped: { text: "Dropped", icon: "ban", tone: "grey" },
  deferred: { text: "Deferred", icon: "clock", tone: "grey" },
  archived: { text: "Archived", icon: "archive", tone: "grey" },
};

/** An agent may think or build for some minutes without a call. */
const SILENCE = 15 * MINUTE;

/** @type {Record<string, import("../lib/i18n.js").Text>} In a task's history, and in the activity. */
export const EVENTS = {
  created: "Created",
  edited: "Edited",
  commented: "Comment",
  started: "Started",
  taken_over: "Taken over",
  released: "Released",
  lapsed: "Lease lapsed",
  check_failed: "Check failed",
  completed: "Completed",
  blocked: "Blocked",
  unblocked: "Unblocked",
  reopened: "Reopened",
  dependency_removed: "Dependency removed",
  archived: "Archived",
  restored: "Restored",
  review_requested: "Sent to review",
  review_started: "Review started",
  review_returned: "Returned to its author",
  approval_asked: "Asked for approval",
  dropped: "Dropped",
  parent_removed: "Parent removed",
  link_restored: "Link restored",
  project_configured: "Settings changed",
  rules_edited: "Rules changed",
};

export const STATES = /** @type {const} */ (["running", "ready", "blocked", "completed"]);

/**
 * A block that no other task will lift stands out.
 * @param {Pick<PlanRow, "state" | "blockedBy" | "review" | "resolution" | "deferUntil" | "lastHeard">} task
 */
export function lookOf({ state, blockedBy, review, resolution, deferUntil, lastHeard }) {
  if (state === "running" && review?.state === "waiting") return LOOKS.review;
  if (lastHeard && now() - Date.parse(lastHeard) > SILENCE) return LOOKS.silent;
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
export function remark({ holder, lastHeard, blockedBy, progress, assignee }) {
  if (holder && lastHeard) {
    return [holder, t("heard {time}", { time: relative(lastHeard) }), ...(blockedBy?.map(why) ?? [])].join(" · ");
  }
  if (progress && blockedBy?.[0]?.cause !== "reason") return t("{done} of {total} subtasks done", progress);
  return blockedBy?.length ? why(blockedBy[0]) : assignee && t("For {assignee}", { assignee });
}

/** @param {{subject: string, agent: string | null}} holder */
export const holderOf = ({ subject, agent }) => [subject, agent].filter(Boolean).join("/");

/** @param {{id: string, name: string}} task */
export const taskLink = (task) => html`<a class="name" href=${here({ task: task.id })}>${task.name}</a>`;

/** @param {string[] | undefined} tags */
export const tagList = (tags) =>
  tags?.length ? html`<span class="tags">${tags.map((tag) => html`<span class="tag">${tag}</span>`)}</span>` : null;
