import { call, can, get, project } from "../lib/api.js";
import { t, wordFor } from "../lib/i18n.js";
import { useLive } from "../lib/live.js";
import { setParams } from "../lib/route.js";
import { html, useState } from "../lib/view.js";
import { at, awaiting, button, empty } from "../parts/controls.js";
import { openForm } from "../parts/form.js";
import { act } from "../parts/toast.js";
import { onSeen } from "./saving.js";
import { taskLink } from "./words.js";

/** @import { Removal } from "../types.js" */

/** @type {Record<string, import("../lib/i18n.js").Text>} */
const CAUSES = {
  overwrite: "Replaced by a new plan",
  clear: "Plan cleared",
  delete: "Deleted",
  import: "Imported from a backup",
};

/**
 * @param {string} removalId
 * @param {string[]} [taskIds] By default, all that the removal took.
 */
export const restore = (removalId, taskIds) =>
  act(
    () => call("restore_tasks", { removalId, taskIds }),
    ({ tasks }) => ({
      text: t("Restored {n} task|Restored {n} tasks", { n: tasks.length }),
      undo: tasks.length === 1 && tasks[0].state !== "completed" ? () => onSeen("delete_task", tasks[0]) : undefined,
    }),
  );

/** @param {Removal} removal */
function restoreAll({ removalId, count }) {
  if (count === 1) return restore(removalId);
  /** @type {import("../parts/form.js").Submit} */
  const submit = (_, once) =>
    call("restore_tasks", { removalId, ...once }).then(({ tasks }) =>
      t("Restored {n} task|Restored {n} tasks", { n: tasks.length }),
    );
  const title = t("Restore {n} task|Restore {n} tasks", { n: count });
  openForm(
    { title, action: t("Restore"), submit },
    html`<p>${t("They go back into the plan, where agents may take them.")}</p>`,
  );
}

/** @param {{removal: Removal}} props */
function Card({ removal }) {
  const { removalId: id, cause, by, at: when, count: total } = removal;
  const [pages, setPages] = useState(0);
  async function load() {
    const [tasks, within] = [/** @type {Removal["tasks"]} */ ([]), project()];
    for (let page = 0; page < pages; page++) {
      tasks.push(...(await get("plan/removal", { project: within, id, offset: tasks.length })).tasks);
    }
    return tasks;
  }
  const { data } = useLive("plans", load, [pages]);
  const tasks = data?.length ? data : removal.tasks;
  const offered = can("restore_tasks");
  const rows = tasks.map(
    (task) => html`<li key=${task.id}>
      ${taskLink(task)}
      ${offered && total > 1 && button(t("Restore"), () => restore(id, [task.id]), { kind: "quiet", about: task.name })}
    </li>`,
  );
  const rest = button(t("and {n} more", { n: total - tasks.length }), () => setPages(pages + 1), { kind: "quiet" });
  return html`<section class="card padded">
    <div class="card-head">
      <div><h2>${wordFor(CAUSES, cause)}</h2><p class="soft">${by} · ${at(when)}</p></div>
      ${offered && button(t("Restore {n} task|Restore {n} tasks", { n: total }), () => restoreAll(removal), { icon: "archive-arrow-up" })}
    </div>
    <ul class="related">${rows}${total > tasks.length && html`<li>${rest}</li>`}</ul>
  </section>`;
}

/** @param {{params: import("../lib/route.js").Params}} props */
export function Archive({ params: { before } }) {
  /** @type {import("../lib/live.js").Loaded<{removals: Removal[], next?: string}>} */
  const { data, error } = useLive("plans", () => get("plan/archive", { project: project(), before }), [before]);
  if (!data) return awaiting(error);
  if (data.removals.length === 0 && !before) {
    return empty(
      "archive",
      t("The archive is empty"),
      t("Tasks that are deleted, cleared or overwritten are kept here, and can be restored."),
    );
  }
  return html`<div class="stack">${data.removals.map((removal) => html`<${Card} key=${removal.removalId} removal=${removal} />`)}</div>
    <p class="more">
      ${before && button(t("Newest"), () => setParams({ before: undefined }))}
      ${data.next && button(t("Older"), () => setParams({ before: data.next }))}
    </p>`;
}
