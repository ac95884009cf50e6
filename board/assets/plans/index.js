import { can, get, lastProject, project, token } from "../lib/api.js";
import { t } from "../lib/i18n.js";
import { useLive } from "../lib/live.js";
import { link, route, supply } from "../lib/route.js";
import { html, useEffect } from "../lib/view.js";
import { Area } from "../parts/area.js";
import { button, picker, tally } from "../parts/controls.js";
import { icon } from "../parts/icon.js";
import { toastFailure } from "../parts/toast.js";
import { Activity } from "./activity.js";
import { Approvals, useApprovals } from "./approvals.js";
import { Archive } from "./archive.js";
import { Columns } from "./columns.js";
import { Epics } from "./epics.js";
import { addButton, configureProject, newProject } from "./forms.js";
import { Graph } from "./graph.js";
import { List, useTasks } from "./list.js";
import { TaskDrawer } from "./task.js";
import { LOOKS, STATES } from "./words.js";

/** @type {import("../parts/area.js").Screen[]} */
const SCREENS = [
  { name: "graph", text: "Graph", icon: "workflow", view: Graph },
  { name: "columns", text: "Columns", icon: "columns-3", view: Columns },
  { name: "epics", text: "Epics", icon: "list-tree", view: Epics },
  { name: "tasks", text: "Tasks", icon: "list", view: List },
  { name: "activity", text: "Activity", icon: "activity", view: Activity },
  { name: "approvals", text: "Approvals", icon: "message-circle-question-mark", view: Approvals },
  { name: "archive", text: "Archive", icon: "archive", view: Archive },
];

export function Plans() {
  const { screen, params } = route.value;
  /** @type {import("../lib/live.js").Loaded<import("../types.js").Projects>} */
  const { data } = useLive("plans", () => get("projects"));
  const approvals = useApprovals(1).data;
  const stuck = useTasks({ state: "stuck", limit: 1 }).data?.stuck;
  const chosen = project() ?? "";
  const names = [...new Set([...(data?.projects.map((each) => each.project) ?? []), chosen])];
  const counts = data?.projects.find((each) => each.project === chosen)?.counts;
  // Only when it is chosen: tabs share what is remembered, and would otherwise undo each other's for ever.
  useEffect(() => {
    if (counts && token.value) lastProject.set(chosen);
  }, [chosen, Boolean(counts)]);
  useEffect(() => {
    // The address names the project. A person who opens the board before the first plan exists is taken to it.
    if (data?.projects.length) supply("plans", "project", counts ? chosen : data.projects[0].project);
  });
  const switcher = picker(
    t("Project"),
    names.map((name) => [name, name]),
    chosen,
    (name) => location.assign(link(`plans/${screen}`, { project: name })),
  );
  const needsPerson =
    Boolean(stuck) &&
    html`<a class="badge amber" href=${link("plans/tasks", { project: chosen, state: "stuck" })}>
      ${icon(LOOKS.stuck.icon)}${t("{n} needs a person|{n} need a person", { n: stuck ?? 0 })}
    </a>`;
  const settings =
    counts &&
    button(t("Settings"), () => configureProject().catch((error) => toastFailure(error.message)), { kind: "quiet" });
  return html`<${Area}
      title=${t("Plans")}
      screens=${SCREENS}
      keep=${{ project: params.project }}
      within=${chosen}
      counts=${{ approvals: approvals?.total }}
      summary=${html`${switcher}${counts && tally(STATES.map((state) => [LOOKS[state], counts[state]]))}${needsPerson}`}
      actions=${[can("plan_task") && [settings, button(t("New project"), newProject)], addButton()]}
    />
    ${params.task && html`<${TaskDrawer} id=${params.task} />`}`;
}
