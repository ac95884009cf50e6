// What a person decides about a task: who has it, whether it goes on, and whether it is done.
import { call, get, project } from "../lib/api.js";
import { t } from "../lib/i18n.js";
import { dateOf } from "../lib/time.js";
import { field } from "../parts/fields.js";
import { askFirst, openForm } from "../parts/form.js";
import { act } from "../parts/toast.js";
import { onSeen, saving } from "./saving.js";
import { holderOf } from "./words.js";

/** @import { PlanDetail, PlanTask } from "../types.js" */
/** @import { Submit } from "../parts/form.js" */

/** @param {PlanDetail} detail */
export function assign(detail) {
  const hint = t("Only this agent or person may take it. Empty is anyone.");
  const { assignee, deferUntil } = detail.task;
  openForm({ title: t("Assign the task"), action: t("Assign"), submit: saving(detail, project()) }, [
    field("assignee", t("Assignee"), { value: assignee, hint }),
    field("deferUntil", t("Deferred until"), {
      type: "date",
      value: deferUntil && dateOf(deferUntil),
      hint: t("Nobody gets it before that day begins."),
    }),
  ]);
}

/** @param {PlanTask} task */
export const remove = (task) =>
  act(
    () => onSeen("delete_task", task),
    ({ removalId }) => ({ text: t("Moved to the archive"), undo: () => call("restore_tasks", { removalId }) }),
  );

/** @param {PlanTask} task */
export function release(task) {
  /** @type {Submit} */
  const submit = (_, once) => onSeen("update_task", task, { release: true, ...once }).then(() => t("Released"));
  askFirst(
    { title: t("Release “{name}”?", { name: task.name }), action: t("Release"), submit },
    task.holder && t("{name} loses it, and is told to stop.", { name: holderOf(task.holder) }),
    t("Any agent may then take it."),
  );
}

/** @param {PlanDetail} detail */
export function reopen({ task, dependents }) {
  /** @type {Submit} */
  const submit = (_, once) => onSeen("update_task", task, { reopen: true, ...once }).then(() => t("Reopened"));
  const begun = dependents.filter(({ state }) => state === "running" || state === "completed").map(({ name }) => name);
  askFirst(
    { title: t("Reopen the task?"), action: t("Reopen"), submit },
    t("It is no longer completed, and an agent may take it again."),
    begun.length > 0 && t("Work that builds on it has begun: {names}", { names: begun.join(", ") }),
  );
}

/**
 * Blocks a task, or with no reason unblocks it.
 * @param {PlanTask} task
 * @param {string} blockedReason
 * @returns {Promise<import("../parts/toast.js").Outcome>}
 */
export async function setBlock(task, blockedReason, once = {}) {
  const reply = await onSeen("update_task", task, { blockedReason, ...once });
  const undo = () => onSeen("update_task", reply.task, { blockedReason: task.blockedReason ?? "" });
  return { text: blockedReason ? t("Blocked") : t("Unblocked"), undo };
}

/**
 * A form that was opened on a task acts on it as it then was. If it has changed, the next press takes it as it is now.
 * @param {PlanTask} task
 * @param {(task: PlanTask, ...sent: Parameters<Submit>) => ReturnType<Submit>} submit
 * @returns {Submit}
 */
function asSeen(task, submit) {
  const within = project();
  let seen = task;
  return (...sent) =>
    submit(seen, ...sent).catch(async (error) => {
      if (error.argument?.[0] === "if_updated_at")
        seen = (await get("plan/task", { project: within, id: task.id })).task;
      throw error;
    });
}

/** @param {PlanTask} task */
export function block(task) {
  const submit = asSeen(task, (seen, { blockedReason }, once) => setBlock(seen, blockedReason, once));
  openForm(
    { title: t("Block the task"), action: t("Block"), submit },
    field("blockedReason", t("Reason"), { type: "textarea", rows: 4, required: true }),
  );
}

/** @param {string} taskId */
export function comment(taskId) {
  /** @type {Submit} */
  const submit = (values, once) => call("update_task", { taskId, ...values, ...once }).then(() => t("Comment added"));
  /** @type {[string, string][]} */
  const choices = [
    ["", t("With its next reply")],
    ["true", t("Before it can finish")],
  ];
  openForm({ title: t("Add a comment"), action: t("Add comment"), submit }, [
    field("comment", t("Comment"), { type: "textarea", rows: 4, required: true }),
    field("urgent", t("The holder hears it"), { choices }),
  ]);
}

/** @param {PlanTask} task */
export function drop(task) {
  const submit = asSeen(task, (seen, values, once) =>
    onSeen("update_task", seen, { ...values, ...once }).then(() => t("Dropped")),
  );
  /** @type {Record<string, [string, string][]>} */
  const { close, dependents } = {
    close: [
      ["wont_do", t("It will not be done")],
      ["duplicate", t("It is a duplicate")],
    ],
    dependents: [
      ["block", t("Wait for a person")],
      ["release", t("Go ahead without it")],
      ["close", t("Are dropped too")],
    ],
  };
  openForm({ title: t("Drop the task"), action: t("Drop"), submit }, [
    field("close", t("Why"), { choices: close, half: true }),
    field("dependents", t("Tasks that need it"), { choices: dependents, half: true }),
    field("reason", t("Reason"), { type: "textarea", required: true }),
  ]);
}

/**
 * Gives a verdict. The name tells a person from the agents on the same token.
 * @param {PlanTask} task
 * @param {boolean} passes
 */
export function review(task, passes) {
  const submit = asSeen(task, async (seen, { feedback }, once) => {
    const verdict = passes ? "Approved by a person on the board." : "Returned by a person on the board.";
    const summary = `${verdict} ${feedback}`.trim();
    await onSeen("verify_task", seen, { agent: "board", score: passes ? 100 : 0, summary, ...once });
    return passes ? t("Approved") : t("Returned to its author");
  });
  const [title, action] = passes ? [t("Approve the work"), t("Approve")] : [t("Return the work"), t("Return")];
  openForm(
    { title, action, submit },
    field("feedback", t("Feedback"), { type: "textarea", rows: 4, required: !passes }),
  );
}
