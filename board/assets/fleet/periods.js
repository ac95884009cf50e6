// The dates and the building that a report or a forecast is for, which live in the address.
import { every } from "../lib/api.js";
import { number, t } from "../lib/i18n.js";
import { useLive } from "../lib/live.js";
import { setParams } from "../lib/route.js";
import { html } from "../lib/view.js";
import { onValue, picker } from "../parts/controls.js";
import { buildingsOf } from "./words.js";

/** @import { Children } from "../lib/view.js" */
/** @typedef {{date_from: string, date_to: string, building_id?: string}} Period */

/** @param {{period: Period, children: Children}} props */
export function PeriodBar({ period, children }) {
  const { data } = useLive("schedules", () => every("task_list_zones", "zones"));
  const buildings = buildingsOf(data?.items ?? []);
  /** @type {[string, string][]} */
  const choices = buildings.map((id) => [id, id]);
  /** @type {(label: string, name: string, value: string) => Children} */
  const date = (label, name, value) =>
    html`<input type="date" aria-label=${label} value=${value} onChange=${onValue((day) => day >= "1970" && setParams({ [name]: day }))} />`;
  return html`<div class="toolbar">
    ${date(t("First date"), "from", period.date_from)} ${date(t("Last date"), "to", period.date_to)}
    ${choices.length > 0 && picker(t("Building"), [["", t("All buildings")], ...choices], period.building_id ?? "", (building) => setParams({ building }))}
    <div class="toolbar-end">${children}</div>
  </div>`;
}

/** @param {number | null} share */
export const percent = (share) => (share === null ? "–" : `${number(Math.round(share * 1000) / 10)}%`);

/** @param {string[][]} figures Each a label, a value and a note. */
export const tiles = (figures) =>
  html`<dl class="tiles">
    ${figures.map(([label, value, note]) => html`<div class="card"><dt>${label}</dt><dd><b>${value}</b>${note}</dd></div>`)}
  </dl>`;
