// The tasks that have subtasks, as a tree with their progress.
import { t } from "../lib/i18n.js";
import { html, useState } from "../lib/view.js";
import { awaiting, badge, empty, meter } from "../parts/controls.js";
import { icon } from "../parts/icon.js";
import { cutShort } from "./columns.js";
import { MOST_TASKS, NoTasks, useTasks } from "./list.js";
import { lookOf, remark, taskLink } from "./words.js";

/** @import { PlanRow } from "../types.js" */

/** A larger plan starts with its epics closed. */
const OPEN_UP_TO = 200;

/** @param {{task: PlanRow, below: Map<string | undefined, PlanRow[]>, small: boolean}} props */
function Branch({ task, below, small }) {
  const [open, setOpen] = useState(small && task.state !== "completed");
  const { progress, name } = task;
  const subtasks = open ? below.get(task.id) : undefined;
  const fold = html`<button type="button" class="button quiet square" aria-expanded=${`${open}`}
    aria-label=${t("Subtasks of “{name}”", { name })} onClick=${() => setOpen(!open)}>${icon("chevron-right")}</button>`;
  return html`<li>
    <div class="branch">
      ${progress ? fold : html`<span class="leaf" />`}
      <p>${taskLink(task)} <span class="soft">${task.key} ${remark(task) && `· ${remark(task)}`}</span></p>
      ${progress && task.state !== "completed" ? meter((100 * progress.done) / progress.total, name) : badge(lookOf(task))}
    </div>
    ${subtasks && html`<ul>${subtasks.map((each) => html`<${Branch} key=${each.id} task=${each} below=${below} small=${small} />`)}</ul>`}
  </li>`;
}

export function Epics() {
  const { data, error } = useTasks({ limit: MOST_TASKS });
  if (!data) return awaiting(error);
  if (data.counts.total === 0) return html`<${NoTasks} />`;
  const ids = new Set(data.tasks.map(({ id }) => id));
  const below = Map.groupBy(data.tasks, ({ parent }) => (parent && ids.has(parent) ? parent : undefined));
  const epics = below.get(undefined)?.filter((task) => task.progress) ?? [];
  if (epics.length === 0) {
    return empty(
      "list-tree",
      t("No task has subtasks"),
      t("Open a task and choose Add subtask. It then shows here with its progress."),
    );
  }
  const small = data.total <= OPEN_UP_TO;
  return html`<div class="stack">
      ${epics.map((task) => html`<ul key=${task.id} class="card tree"><${Branch} task=${task} below=${below} small=${small} /></ul>`)}
    </div>
    ${cutShort(data)}`;
}
