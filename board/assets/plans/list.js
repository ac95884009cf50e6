import { get, project } from "../lib/api.js";
import { t } from "../lib/i18n.js";
import { useLive } from "../lib/live.js";
import { setParams } from "../lib/route.js";
import { html } from "../lib/view.js";
import { at, awaiting, badge, empty, noMatches, searchBox, segmented } from "../parts/controls.js";
import { table, usePaging } from "../parts/table.js";
import { addButton } from "./forms.js";
import { LOOKS, lookOf, remark, STATES, tagList, taskLink } from "./words.js";

/**
 * The current project's tasks.
 * @param {Record<string, string | number | undefined>} query
 * @returns {import("../lib/live.js").Loaded<import("../types.js").PlanRows>}
 */
export const useTasks = (query) => useLive("plans", () => get("plan/tasks", { project: project(), ...query }), [query]);

export const noTasks = () =>
  empty(
    "workflow",
    t("This project has no tasks yet"),
    t("Ask an agent to plan some work with split_tasks. Its tasks appear here as it writes them."),
    addButton(),
  );

/** @param {{params: import("../lib/route.js").Params}} props */
export function List({ params: { search = "", state = "" } }) {
  const { limit, more } = usePaging();
  const { data, error } = useTasks({ search: search.trim(), state, limit });
  /** @type {[string, string][]} */
  const states = /** @type {const} */ ([...STATES, "review"]).map((name) => [name, t(LOOKS[name].text)]);

  function body() {
    if (!data) return awaiting(error);
    if (data.counts.total === 0) return noTasks();
    if (data.total === 0) return noMatches();
    const rows = table(t("Tasks"), data.tasks, (task) => task.id, [
      [t("Task"), (task) => html`${taskLink(task)} <span class="soft">${task.key}</span>${tagList(task.tags)}`],
      [t("State"), (task) => badge(lookOf(task))],
      [t("Holder or cause"), (task) => remark(task) && html`<span class="soft">${remark(task)}</span>`],
      [t("Priority"), (task) => task.priority, "number"],
      [t("Updated"), (task) => at(task.updatedAt), "number"],
    ]);
    return html`${rows}${more(data.tasks.length, data.total)}`;
  }

  return html`<div class="toolbar">
      ${searchBox(t("Search tasks"), search, (text) => setParams({ search: text }))}
      ${segmented(t("State"), [["", t("All")], ...states], state, (value) => setParams({ state: value }))}
    </div>
    ${body()}`;
}
