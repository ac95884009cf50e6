import { can, get } from "../lib/api.js";
import { t } from "../lib/i18n.js";
import { useLive } from "../lib/live.js";
import { route } from "../lib/route.js";
import { useStore } from "../lib/store.js";
import { html } from "../lib/view.js";
import { Area } from "../parts/area.js";
import { button, tally } from "../parts/controls.js";
import { Attention } from "./attention.js";
import { Forecast } from "./forecast.js";
import { pause, raiseEmergency } from "./forms.js";
import { Night } from "./night.js";
import { Queue } from "./queue.js";
import { register, useRegister } from "./register.js";
import { Report } from "./report.js";
import { Robots } from "./robots.js";
import { Schedules } from "./schedules.js";
import { Setup } from "./setup.js";
import { Statistics } from "./statistics.js";
import { TaskDrawer } from "./task.js";
import { Timeline } from "./timeline.js";
import { LOOKS } from "./words.js";

/** @type {import("../parts/area.js").Screen[]} */
const SCREENS = [
  { name: "timeline", text: "Timeline", icon: "square-chart-gantt", view: Timeline },
  { name: "queue", text: "Queue", icon: "list-ordered", view: Queue },
  { name: "plan", text: "The plan", icon: "route", view: Night },
  { name: "robots", text: "Robots", icon: "bot", view: Robots },
  { name: "schedules", text: "Schedules", icon: "calendar-clock", view: Schedules },
  { name: "forecast", text: "Forecast", icon: "clock", view: Forecast },
  { name: "statistics", text: "Statistics", icon: "chart-column", view: Statistics },
  { name: "report", text: "Report", icon: "list", view: Report },
  { name: "setup", text: "Set-up", icon: "pencil", view: Setup },
];

const UNFINISHED = /** @type {const} */ (["in_progress", "assigned", "pending"]);

export function Fleet() {
  useRegister();
  useStore(register);
  const { task } = route.value.params;
  /** @type {import("../lib/live.js").Loaded<import("../types.js").Overview>} */
  const { data } = useLive("fleet", () => get("fleet/overview"));
  const actions = [
    can("task_pause") && button(t("Pause"), pause, { icon: "pause" }),
    can("task_create_task") && button(t("Raise an emergency"), raiseEmergency, { icon: "siren", kind: "danger" }),
  ];
  return html`<${Area}
      title=${t("Fleet")}
      screens=${SCREENS}
      summary=${data && tally(UNFINISHED.map((status) => [LOOKS[status], data.counts[status]]))}
      actions=${actions}
      alerts=${data && html`<${Attention} overview=${data} />`}
    />
    ${task && html`<${TaskDrawer} id=${task} />`}`;
}
