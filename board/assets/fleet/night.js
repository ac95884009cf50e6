// The plan by robot, and the work that it has no room for.
import { can, get } from "../lib/api.js";
import { t, wordFor } from "../lib/i18n.js";
import { useLive } from "../lib/live.js";
import { link } from "../lib/route.js";
import { span } from "../lib/time.js";
import { html } from "../lib/view.js";
import { awaiting, empty } from "../parts/controls.js";
import { icon } from "../parts/icon.js";
import { table, usePaging } from "../parts/table.js";
import { buildingPicker } from "./periods.js";
import { robotName } from "./register.js";
import { dueAt, kind, taskLink, WONT_FIT, zoneOf } from "./words.js";

/** @import { Night as Data } from "../types.js" */

/** @param {Data["robots"][number]} round */
function round({ robot_id, building_id, stops }) {
  const rows = stops.map(
    ({ task_id, ...stop }) => html`<li class="card">
    <p>${task_id ? taskLink({ task_id, ...stop }) : html`<b>${zoneOf(stop)}</b>`}</p>
    <p class="hint">${span(stop.start, stop.end)} · ${kind(stop.task_type)}</p>
  </li>`,
  );
  return html`<section key=${robot_id} class="column violet" aria-label=${robotName(robot_id)}>
    <h2>${icon("bot")}${robotName(robot_id)} <span class="soft">${building_id}</span></h2>
    ${rows.length > 0 ? html`<ol>${rows}</ol>` : html`<p class="hint">${t("Nothing is planned for it.")}</p>`}
  </section>`;
}

/** @param {{params: import("../lib/route.js").Params}} props */
export function Night({ params: { building } }) {
  const { limit, more } = usePaging();
  /** @type {import("../lib/live.js").Loaded<Data>} */
  const { data, error } = useLive("fleet", () => get("fleet/plan", { building_id: building }), [building]);
  if (!data) return awaiting(error);
  if (!data.planned || (data.robots.length + data.wont_fit.length === 0 && !building)) {
    const setup =
      can("task_configure") && html`<a class="button" href=${link("fleet/setup")}>${t("Set up the fleet")}</a>`;
    return empty(
      "route",
      t("There is no plan"),
      t("Register the robots and hand out work by a plan. Each robot's stops then show here."),
      setup,
    );
  }
  const misses = table(t("Will not fit"), data.wont_fit, (task) => task.task_id, [
    [t("Zone"), taskLink],
    [t("Type"), (task) => kind(task.task_type)],
    [t("Slot"), (task) => span(dueAt(task), task.scheduled_end)],
    [t("Why"), (task) => wordFor(WONT_FIT, task.wont_fit ?? "")],
  ]);
  const shown = data.robots.slice(0, limit);
  return html`<div class="toolbar">
      ${buildingPicker(building)}
      <p class="soft">${data.wont_fit.length === 0 && t("Every pending task fits its window.")}</p>
      <a class="toolbar-end" href=${link("fleet/forecast", { building })}>${t("See the forecast for the days ahead")}</a>
    </div>
    ${data.wont_fit.length > 0 && html`<h2>${t("Will not fit")}</h2>${misses}`}
    <div class="columns rounds">${shown.map(round)}</div>
    ${more(shown.length, data.robots.length)}`;
}
