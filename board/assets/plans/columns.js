// The plan's tasks in a column for each state.
import { number, t } from "../lib/i18n.js";
import { html } from "../lib/view.js";
import { awaiting, badge } from "../parts/controls.js";
import { icon } from "../parts/icon.js";
import { usePaging } from "../parts/table.js";
import { MOST_TASKS, NoTasks, useTasks } from "./list.js";
import { LOOKS, lookOf, remark, tagList, taskLink } from "./words.js";

/** @import { PlanRow } from "../types.js" */

const COLUMNS = /** @type {const} */ (["stuck", "blocked", "ready", "running", "review", "completed"]);

/** @param {PlanRow} task */
const columnOf = (task) => COLUMNS.find((name) => LOOKS[name] === lookOf(task)) ?? task.state;

/** @param {{name: typeof COLUMNS[number], tasks: PlanRow[]}} props */
function Column({ name, tasks }) {
  const { limit, more } = usePaging();
  const look = LOOKS[name];
  const inOrder = tasks.toSorted((a, b) =>
    name === "completed" ? Date.parse(b.updatedAt) - Date.parse(a.updatedAt) : a.priority - b.priority,
  );
  const cards = inOrder.slice(0, limit).map(
    (task) => html`<li key=${task.id} class="card">
      <p>${taskLink(task)} <span class="soft">${task.key}</span></p>
      ${lookOf(task) !== look && html`<p>${badge(lookOf(task))}</p>`}
      ${remark(task) && html`<p class="hint">${remark(task)}</p>`} ${tagList(task.tags)}
    </li>`,
  );
  return html`<section class="column ${look.tone}" aria-label=${t(look.text)}>
    <h2>${icon(look.icon)}${t(look.text)} <span class="soft">${number(tasks.length)}</span></h2>
    <ul>${cards}</ul>
    ${more(cards.length, tasks.length)}
  </section>`;
}

/** @param {import("../types.js").PlanRows} rows */
export const cutShort = ({ tasks, total }) =>
  tasks.length < total && html`<p class="more">${t("Showing {shown} of {total}", { shown: tasks.length, total })}</p>`;

export function Columns() {
  const open = useTasks({ state: "unfinished", limit: MOST_TASKS });
  const done = useTasks({ state: "completed", limit: MOST_TASKS });
  if (!open.data || !done.data) return awaiting(open.error ?? done.error);
  if (open.data.counts.total === 0) return html`<${NoTasks} />`;
  // The two are read apart, so for a moment a task may be in both.
  const tasks = new Map([...open.data.tasks, ...done.data.tasks].map((task) => [task.id, task]));
  const groups = Map.groupBy(tasks.values(), columnOf);
  const shown = COLUMNS.filter((name) => groups.has(name) || (name !== "stuck" && name !== "review"));
  return html`<div class="columns">
      ${shown.map((name) => html`<${Column} key=${name} name=${name} tasks=${groups.get(name) ?? []} />`)}
    </div>
    ${cutShort(open.data) || cutShort(done.data)}`;
}
