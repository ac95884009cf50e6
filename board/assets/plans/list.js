import { get, project } from "../lib/api.js";
import { t } from "../lib/i18n.js";
import { useLive } from "../lib/live.js";
import { link, setParams } from "../lib/route.js";
import { useStore } from "../lib/store.js";
import { clock } from "../lib/time.js";
import { html } from "../lib/view.js";
import { at, awaiting, badge, empty, noMatches, problem, searchBox, segmented } from "../parts/controls.js";
import { table, usePaging } from "../parts/table.js";
import { addButton } from "./forms.js";
import { LOOKS, lookOf, remark, STATES, tagList, taskLink } from "./words.js";

/** @import { Loaded } from "../lib/live.js" */
/** @import { Found, PlanRows } from "../types.js" */

export const MOST_TASKS = 5000;

/**
 * The current project's tasks. They say how long ago their holders were heard, so the clock draws them again.
 * @param {Record<string, string | number | undefined>} query
 * @returns {Loaded<PlanRows>}
 */
export function useTasks(query) {
  useStore(clock);
  return useLive("plans", () => get("plan/tasks", { project: project(), ...query }), [query, project()]);
}

export function NoTasks() {
  const { data, error } = useLive("plans", () => get("plan/archive", { project: project() }));
  if (!data) return awaiting(error);
  if (data.removals.length === 0) {
    const advice = t("Ask an agent to plan some work with split_tasks. Its tasks appear here as it writes them.");
    return empty("workflow", t("This project has no tasks yet"), advice, addButton());
  }
  const archive = html`<a class="button" href=${link("plans/archive", { project: project() })}>${t("See the archive")}</a>`;
  const actions = html`<div class="actions">${archive}${addButton()}</div>`;
  return empty(
    "archive",
    t("This plan has been emptied"),
    t("Its tasks are in the archive, and can be restored."),
    actions,
  );
}

/** @param {{search: string}} props What the search finds in the archive and in other projects. */
function Elsewhere({ search }) {
  /** @type {Loaded<Found>} */
  const { data, error, stale } = useLive("plans", () => get("plan/search", { project: project(), search }), [search]);
  if (!data || stale) return problem(error);
  const found = data.projects.flatMap(({ project, tasks }) => tasks.map((task) => ({ ...task, project })));
  const total = data.projects.reduce((sum, each) => sum + each.total, 0);
  const rows = table(t("Elsewhere"), found, (task) => task.project + task.id, [
    [
      t("Task"),
      ({ project, id, name, key }) =>
        html`<a class="name" href=${link("plans/tasks", { project, search, task: id })}>${name}</a> <span class="soft">${key}</span>`,
    ],
    [t("State"), (task) => badge(lookOf(task))],
    [t("Project"), (task) => task.project],
  ]);
  return html`${found.length > 0 && html`<h2>${t("In the archive and in other projects")}</h2>${rows}`}
    <p class="more">
      ${total === 0 && t("Nothing matches in the archive or in other projects.")}
      ${found.length < total && t("Showing {shown} of {total}", { shown: found.length, total })}
      ${data.truncated && t("Only the first 100 projects were searched.")}
    </p>`;
}

/** @param {{params: import("../lib/route.js").Params}} props */
export function List({ params: { search = "", state = "" } }) {
  const { limit, more } = usePaging();
  const words = search.trim();
  const { data, error } = useTasks({ search: words, state, limit });
  /** @type {[string, string][]} */
  const states = /** @type {const} */ (["stuck", ...STATES, "review"]).map((name) => [name, t(LOOKS[name].text)]);

  function body() {
    if (!data) return awaiting(error);
    if (data.total === 0 && words) return html`<p class="more">${t("Nothing matches in this plan.")}</p>`;
    if (data.counts.total === 0) return html`<${NoTasks} />`;
    if (data.total === 0) return noMatches();
    const rows = table(t("Tasks"), data.tasks, (task) => task.id, [
      [t("Task"), (task) => html`${taskLink(task)} <span class="soft">${task.key}</span> ${tagList(task.tags)}`],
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
    ${body()} ${words && html`<${Elsewhere} search=${words} />`}`;
}
