import { call, can, get, project } from "../lib/api.js";
import { t, wordFor } from "../lib/i18n.js";
import { useLive } from "../lib/live.js";
import { html, useState } from "../lib/view.js";
import { at, awaiting, button, empty } from "../parts/controls.js";
import { act } from "../parts/toast.js";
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
    ({ tasks }) => t("Restored {n} task|Restored {n} tasks", { n: tasks.length }),
  );

/** @param {Removal} removal */
function card({ removalId: id, cause, by, at: when, tasks, count: total }) {
  const offered = can("restore_tasks");
  const rows = tasks.map(
    (task) => html`<li key=${task.id}>
      ${taskLink(task)}
      ${offered && total > 1 && button(t("Restore"), () => restore(id, [task.id]), { kind: "quiet", about: task.name })}
    </li>`,
  );
  return html`<section class="card padded" key=${id}>
    <div class="card-head">
      <div><h2>${wordFor(CAUSES, cause)}</h2><p class="soft">${by} · ${at(when)}</p></div>
      ${offered && button(t("Restore {n} task|Restore {n} tasks", { n: total }), () => restore(id), { icon: "archive-arrow-up" })}
    </div>
    <ul class="related">
      ${rows}${total > tasks.length && html`<li class="soft">${t("and {n} more", { n: total - tasks.length })}</li>`}
    </ul>
  </section>`;
}

export function Archive() {
  const [before, setBefore] = useState(/** @type {string | undefined} */ (undefined));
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
  return html`<div class="stack">${data.removals.map(card)}</div>
    <p class="more">
      ${before && button(t("Newest"), () => setBefore(undefined))}
      ${data.next && button(t("Older"), () => setBefore(data.next))}
    </p>`;
}
