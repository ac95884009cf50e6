// The service report: what was contracted, and what became of it.
import { call, download } from "../lib/api.js";
import { number, t, wordFor } from "../lib/i18n.js";
import { useLive } from "../lib/live.js";
import { here } from "../lib/route.js";
import { dateOf, now } from "../lib/time.js";
import { html } from "../lib/view.js";
import { at, awaiting, button, empty } from "../parts/controls.js";
import { table } from "../parts/table.js";
import { act } from "../parts/toast.js";
import { heading, PeriodBar, percent, tiles } from "./periods.js";
import { robotName } from "./register.js";
import { zoneOf } from "./words.js";

/** @import { ServiceReport, Verdict } from "../types.js" */

/** @type {Record<Verdict, import("../lib/i18n.js").Text>} They add up to what was contracted. */
const VERDICTS = {
  done_in_window: "In its window",
  late: "Late",
  partial: "Partial",
  failed: "Failed",
  missed: "Missed",
  excused: "Excused",
  open: "Unfinished",
};

/** @param {ServiceReport} report */
function body({ totals, zones, exceptions, total_exceptions, ...period }) {
  if (zones.length === 0)
    return empty(
      "chart-column",
      t("No work in this period"),
      t("Choose a longer period, or come back once tasks have run."),
    );
  const due = totals.contracted - totals.excused - totals.open;
  const figures = tiles([
    [
      t("In its window"),
      percent(due ? totals.done_in_window / due : null),
      t("of {n} due and not excused", { n: due }),
    ],
    [t("Contracted"), number(totals.contracted), t("{n} unfinished", { n: totals.open })],
    [t("Extra"), number(totals.extra), t("completed beyond the schedules")],
  ]);
  /** @type {import("../parts/table.js").Column<ServiceReport["zones"][number]>[]} */
  const counts = Object.entries(VERDICTS).map(([name, text]) => [
    t(text),
    (zone) => number(zone[/** @type {Verdict} */ (name)]),
    "number",
  ]);
  const byZone = table(t("By zone"), zones, (zone) => zone.zone_id, [
    [t("Zone"), (zone) => html`<b>${zoneOf(zone)}</b>`],
    [t("Contracted"), (zone) => number(zone.contracted), "number"],
    ...counts,
  ]);
  const names = new Map(zones.map((zone) => [zone.zone_id, zoneOf(zone)]));
  const rows = table(t("Exceptions"), exceptions, (each) => each.task_id + each.zone_id + each.due_at, [
    [
      t("Exceptions"),
      ({ task_id, zone_id }) => html`<a class="name" href=${here({ task: task_id })}>${names.get(zone_id)}</a>`,
    ],
    [t("Due"), (each) => at(each.due_at)],
    [t("State"), (each) => wordFor(VERDICTS, each.verdict)],
    [t("Why"), (each) => each.cause],
    [t("Robot"), (each) => each.robot_id && robotName(each.robot_id)],
  ]);
  const cut = t("Showing {shown} of {total}", { shown: exceptions.length, total: total_exceptions });
  return html`${heading(t("Service report"), period)}
    ${figures}${byZone}${exceptions.length > 0 && rows}
    ${exceptions.length < total_exceptions && html`<p class="more">${cut}</p>`}`;
}

/** @param {{params: import("../lib/route.js").Params}} props By default, this month so far. */
export function Report({ params: { to = dateOf(now()), from = `${to.slice(0, 8)}01`, building } }) {
  const period = { date_from: from, date_to: to, building_id: building };
  /** @type {import("../lib/live.js").Loaded<ServiceReport>} */
  const { data, error } = useLive("fleet", () => call("task_service_report", period), [period]);
  const save = () =>
    act(() => download("fleet/report.csv", period, `service-report-${from}-${to}.csv`), t("Downloaded"));
  return html`<${PeriodBar} period=${period} past>${button("CSV", save)}${button(t("Print"), () => print())}<//>
    ${data ? body(data) : awaiting(error)}`;
}
