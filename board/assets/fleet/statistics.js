import { call } from "../lib/api.js";
import { number, t, wordFor } from "../lib/i18n.js";
import { useLive } from "../lib/live.js";
import { setParams } from "../lib/route.js";
import { addDays, dateOf, dayName, duration, now } from "../lib/time.js";
import { html } from "../lib/view.js";
import { Chart } from "../parts/chart.js";
import { awaiting, empty, picker, segmented } from "../parts/controls.js";
import { table, usePaging } from "../parts/table.js";
import { percent, tiles } from "./periods.js";
import { choicesOf, TYPES } from "./words.js";

/** @import { Figures, Group } from "../types.js" */
/** @import { Series } from "../parts/chart.js" */

const PERIODS = ["1", "7", "30", "90"];
const NO_FIGURE = "–";
/** Of zones, robots and the like, the charts show those with the most work. */
const MOST_BARS = 20;

/** @type {Record<string, import("../lib/i18n.js").Text>} */
const GROUPINGS = { day: "By day", zone: "By zone", building: "By building", robot: "By robot", type: "By type" };

/** @param {number | null} seconds */
const time = (seconds) => (seconds === null ? NO_FIGURE : duration(seconds * 1000));

/** @param {Figures} figures */
const unfinished = ({ by_status }) => by_status.pending + by_status.assigned + by_status.in_progress;

/** @param {Figures} all */
function headline(all) {
  const rate = all.mean_completion_rate === null ? null : all.mean_completion_rate / 100;
  /** @param {Figures["wait_seconds"]} spread */
  const tail = ({ p95 }) => t("95% within {time}", { time: time(p95) });
  const figures = [
    [t("Work"), number(all.total), t("{n} unfinished", { n: unfinished(all) })],
    [t("Completed"), percent(all.completed_share), t("{rate} cleaned on average", { rate: percent(rate) })],
    [t("Started on time"), percent(all.on_time_share), t("of those started")],
    [t("Missed"), number(all.missed), t("{n} failed", { n: all.by_status.failed })],
    [t("Median wait"), time(all.wait_seconds.median), tail(all.wait_seconds)],
    [t("Median run"), time(all.duration_seconds.median), tail(all.duration_seconds)],
  ];
  return tiles(figures);
}

/**
 * @param {string[]} labels
 * @param {(Figures | undefined)[]} groups
 */
function charts(labels, groups) {
  /** @param {(group: Figures) => number | null} figure */
  const of = (figure) => groups.map((group) => (group ? figure(group) : null));
  /** @param {number | null} seconds */
  const minutes = (seconds) => seconds && Math.round(seconds / 6) / 10;
  /** @type {Series[]} */
  const outcomes = [
    { label: t("Completed"), tone: "green", values: of((group) => group.by_status.completed) },
    { label: t("Failed"), tone: "red", hatched: 45, values: of((group) => group.by_status.failed) },
    { label: t("Missed"), tone: "amber", hatched: -45, values: of((group) => group.missed) },
    {
      label: t("Cancelled"),
      tone: "grey",
      hatched: 90,
      values: of((group) => group.by_status.cancelled - group.missed),
    },
    { label: t("Unfinished"), tone: "blue", hatched: 0, values: of(unfinished) },
  ];
  /** @type {Series[]} */
  const times = [
    { label: t("Median wait"), tone: "violet", hatched: 45, values: of((group) => minutes(group.wait_seconds.median)) },
    { label: t("Median run"), tone: "blue", values: of((group) => minutes(group.duration_seconds.median)) },
  ];
  return html`<${Chart} title=${t("How work ended")} labels=${labels} series=${outcomes} stacked />
    <${Chart} title=${t("Minutes of waiting and cleaning")} labels=${labels} series=${times} />`;
}

/** @param {Figures["top_failure_reasons"]} reasons */
const failures = (reasons) =>
  reasons.length > 0 &&
  html`<section class="card padded reasons">
    <h2>${t("Why work failed")}</h2>
    <ul class="related">${reasons.map(({ reason, count }) => html`<li><span>${reason}</span><b>${number(count)}</b></li>`)}</ul>
  </section>`;

/** @param {{params: import("../lib/route.js").Params}} props */
export function Statistics({ params }) {
  const { limit, more } = usePaging();
  const days = PERIODS.find((period) => period === params.days) ?? "7";
  const chosen = Object.keys(GROUPINGS).find((name) => name === params.by) ?? "day";
  const dates = Array.from({ length: Number(days) }, (_, index) => addDays(dateOf(now()), index + 1 - Number(days)));
  const query = { date_from: dates[0], date_to: dates.at(-1), group_by: chosen };
  /** @type {import("../lib/live.js").Loaded<import("../types.js").Statistics & {by: string}>} */
  const { data, error } = useLive(
    "fleet",
    async () => ({ ...(await call("task_get_statistics", query)), by: chosen }),
    [query],
  );

  function body() {
    if (!data) return awaiting(error);
    const { by, totals } = data;
    if (totals.total === 0)
      return empty(
        "chart-column",
        t("No work in this period"),
        t("Choose a longer period, or come back once tasks have run."),
      );
    /** @param {Group} group */
    function nameOf({ key, name }) {
      if (key === null) return t("None");
      return by === "day" ? dayName(key) : by === "type" ? wordFor(TYPES, key) : (name ?? key);
    }
    const groups = by === "day" ? data.groups.toReversed() : data.groups.toSorted((a, b) => b.total - a.total);
    const busiest = groups.slice(0, MOST_BARS);
    const drawn =
      by === "day"
        ? charts(
            dates.map((date) => dayName(date, { month: "short", day: "numeric" })),
            dates.map((date) => groups.find(({ key }) => key === date)),
          )
        : charts(
            busiest.map((group) => nameOf(group).slice(0, 24)),
            busiest,
          );
    const rows = table(wordFor(GROUPINGS, by), groups.slice(0, limit), (group) => `${group.key}`, [
      [wordFor(GROUPINGS, by), (group) => html`<b>${nameOf(group)}</b>`],
      [t("Work"), (group) => number(group.total), "number"],
      [t("Completed"), (group) => number(group.by_status.completed), "number"],
      [t("Failed"), (group) => number(group.by_status.failed), "number"],
      [t("Missed"), (group) => number(group.missed), "number"],
      [t("Cancelled"), (group) => number(group.by_status.cancelled - group.missed), "number"],
      [t("Unfinished"), (group) => number(unfinished(group)), "number"],
      [t("Started on time"), (group) => percent(group.on_time_share), "number"],
      [t("Median wait"), (group) => time(group.wait_seconds.median), "number"],
      [t("Median run"), (group) => time(group.duration_seconds.median), "number"],
    ]);
    return html`${headline(totals)}
      <div class="charts">${drawn}${failures(totals.top_failure_reasons)}</div>
      ${rows}
    ${more(Math.min(limit, groups.length), data.total_groups)}`;
  }

  /** @type {[string, string][]} */
  const periods = PERIODS.map((period) => [
    period,
    period === "1" ? t("Today") : t("{n} day|{n} days", { n: Number(period) }),
  ]);
  return html`<div class="toolbar">
      ${segmented(t("Period"), periods, days, (value) => setParams({ days: value }))}
      ${picker(t("Grouping"), choicesOf(GROUPINGS), chosen, (by) => setParams({ by }))}
    </div>
    ${body()}`;
}
