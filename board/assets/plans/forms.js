// Adding and changing a plan's tasks.
import { call, can, get, project } from "../lib/api.js";
import { t } from "../lib/i18n.js";
import { useLive } from "../lib/live.js";
import { link } from "../lib/route.js";
import { html, useLayoutEffect, useRef, useState } from "../lib/view.js";
import { button, iconButton, searchBox } from "../parts/controls.js";
import { field, listIn } from "../parts/fields.js";
import { openForm } from "../parts/form.js";
import { icon } from "../parts/icon.js";
import { saving } from "./saving.js";

/** @import { PlanDetail, PlanRows } from "../types.js" */
/** @import { Submit, Values } from "../parts/form.js" */
/** @typedef {{id: string, key: string, name: string}} Named */

/** @param {{initial: Named[], own?: string}} props Picks tasks by searching, since a plan may have thousands. */
function Dependencies({ initial, own }) {
  const [chosen, setChosen] = useState(initial);
  const [search, setSearch] = useState("");
  const [within] = useState(project);
  const ref = useRef(/** @type {HTMLFieldSetElement | null} */ (null));
  // Words that are left in the box would be taken for a dependency that is not there.
  useLayoutEffect(() => {
    const unfinished = search.trim() ? t("Choose a task from the list, or clear this.") : "";
    ref.current?.querySelector("input")?.setCustomValidity(unfinished);
  }, [search]);
  /** @type {import("../lib/live.js").Loaded<PlanRows | undefined>} */
  const { data, stale } = useLive(
    "plans",
    async () => (search.trim() ? get("plan/tasks", { project: within, search, limit: 20 }) : undefined),
    [search],
  );
  const found = data?.tasks.filter(({ id }) => id !== own && !chosen.some((task) => task.id === id)).slice(0, 5);

  /** @param {Named} task */
  function choose(task) {
    ref.current?.querySelector("input")?.focus();
    setChosen([...chosen, task]);
    setSearch("");
  }
  /** @param {KeyboardEvent} event Enter in the search box chooses the best match, and does not send the form. */
  function onKeyDown(event) {
    if (event.key !== "Enter" || event.isComposing || !(event.target instanceof HTMLInputElement)) return;
    event.preventDefault();
    if (!stale && found?.[0]) choose(found[0]);
  }

  return html`<fieldset class="field" ref=${ref} onKeyDown=${onKeyDown}>
    <legend>${t("Depends on")}</legend>
    ${searchBox(t("Find a task"), search, setSearch)}
    <input type="hidden" name="dependencies" value=${JSON.stringify(chosen.map(({ id }) => id))} />
    <div class="choices">
      ${found?.map((task) => button(`${task.key} ${task.name}`, () => choose(task), { icon: "plus", kind: "quiet" }))}
    </div>
    ${chosen.map(
      (task) => html`<div class="chosen" key=${task.id}>
        ${icon("workflow")}<span>${task.name}</span>
        ${iconButton("x", t("Remove “{name}”", { name: task.name }), () => setChosen(chosen.filter((other) => other !== task)))}
      </div>`,
    )}
  </fieldset>`;
}

/** @param {PlanDetail} [detail] */
function taskFields(detail) {
  const task = detail?.task;
  return [
    field("name", t("Name"), { value: task?.name, required: true, maxlength: 100 }),
    field("description", t("Description"), {
      type: "textarea",
      value: task?.description,
      required: true,
      rows: 4,
      minlength: task ? 1 : 10,
      hint: t("Markdown works here and in the texts below."),
    }),
    field("priority", t("Priority (1 is first)"), {
      type: "number",
      value: task?.priority ?? 5,
      min: 1,
      max: 10,
      half: true,
    }),
    field("tags", t("Tags"), { placeholder: t("between commas"), value: task?.tags.join(", "), half: true }),
    html`<${Dependencies} initial=${detail?.dependencies ?? []} own=${task?.id} />`,
    field("implementationGuide", t("How to do it"), { type: "textarea", value: task?.implementationGuide }),
    field("verificationCriteria", t("How to check it"), { type: "textarea", value: task?.verificationCriteria }),
    field("notes", t("Notes"), { type: "textarea", value: task?.notes, rows: 2 }),
  ];
}

/** @param {Values} values */
const taskArguments = ({ tags, dependencies, ...texts }) => ({
  ...texts,
  tags: listIn(tags),
  dependencies: JSON.parse(dependencies),
});

function add() {
  /** @type {Submit} */
  async function submit(values, once) {
    await call("split_tasks", { updateMode: "append", tasks: [taskArguments(values)], ...once });
    return t("Task added");
  }
  openForm({ title: t("Add a task"), action: t("Add task"), submit }, taskFields());
}

export const addButton = () => can("split_tasks") && button(t("Add task"), add, { icon: "plus", kind: "primary" });

/** @param {PlanDetail} detail */
export const edit = (detail) =>
  openForm({ title: t("Edit the task"), action: t("Save"), submit: saving(detail, project()) }, taskFields(detail));

/** A project exists from its first task, so this only goes to its address. */
export function newProject() {
  /** @type {Submit} */
  async function submit({ name }) {
    await get("plan/tasks", { project: name.trim(), limit: 1 });
    location.assign(link("plans/tasks", { project: name.trim() }));
    return t("The project is kept once it has a task.");
  }
  const hint = t("Agents choose it with the Taskyard-Project header, or --project.");
  openForm(
    { title: t("New project"), action: t("Create project"), submit },
    field("name", t("Name"), { required: true, maxlength: 128, hint }),
  );
}

/** @param {PlanDetail["task"]} task */
export function assign({ id, assignee }) {
  /** @type {Submit} */
  const submit = (values, once) => call("update_task", { taskId: id, ...values, ...once }).then(() => t("Task saved"));
  const hint = t("Only this agent or person may take it. Empty is anyone.");
  openForm(
    { title: t("Assign the task"), action: t("Assign"), submit },
    field("assignee", t("Assignee"), { value: assignee, hint }),
  );
}

/** @param {PlanDetail["task"]} task */
export function remove({ id, name }) {
  /** @type {Submit} */
  const submit = (_, once) => call("delete_task", { taskId: id, ...once }).then(() => t("Archived"));
  const text = t("It goes to the archive, from which it can be restored.");
  openForm({ title: t("Remove “{name}”", { name }), action: t("Remove"), danger: true, submit }, html`<p>${text}</p>`);
}

/** @param {PlanDetail} detail */
export function reopen({ task, dependents }) {
  /** @type {Submit} */
  const submit = (_, once) => call("update_task", { taskId: task.id, reopen: true, ...once }).then(() => t("Reopened"));
  const begun = dependents.filter(({ state }) => state === "running" || state === "completed").map(({ name }) => name);
  openForm({ title: t("Reopen the task?"), action: t("Reopen"), danger: true, submit }, [
    html`<p>${t("It is no longer completed, and an agent may take it again.")}</p>`,
    begun.length > 0 && html`<p>${t("Work that builds on it has begun: {names}", { names: begun.join(", ") })}</p>`,
  ]);
}

/**
 * Asks for one text and sends it as that argument of `update_task`.
 * @param {string} taskId
 * @param {"blockedReason"} name
 * @param {{title: string, label: string, action: string, done: string}} texts
 */
export function askFor(taskId, name, { title, label, action, done }) {
  /** @type {Submit} */
  const submit = (values, once) => call("update_task", { taskId, ...values, ...once }).then(() => done);
  openForm({ title, action, submit }, field(name, label, { type: "textarea", rows: 4, required: true }));
}

/** @param {string} taskId */
export function comment(taskId) {
  /** @type {Submit} */
  const submit = (values, once) => call("update_task", { taskId, ...values, ...once }).then(() => t("Comment added"));
  /** @type {[string, string][]} */
  const choices = [
    ["", t("With its next reply")],
    ["true", t("Before it can finish")],
  ];
  openForm({ title: t("Add a comment"), action: t("Add comment"), submit }, [
    field("comment", t("Comment"), { type: "textarea", rows: 4, required: true }),
    field("urgent", t("The holder hears it"), { choices }),
  ]);
}

/** @param {string} taskId */
export function drop(taskId) {
  /** @type {Submit} */
  const submit = (values, once) => call("update_task", { taskId, ...values, ...once }).then(() => t("Dropped"));
  /** @type {Record<string, [string, string][]>} */
  const { close, dependents } = {
    close: [
      ["wont_do", t("It will not be done")],
      ["duplicate", t("It is a duplicate")],
    ],
    dependents: [
      ["block", t("Wait for a person")],
      ["release", t("Go ahead without it")],
      ["close", t("Are dropped too")],
    ],
  };
  openForm({ title: t("Drop the task"), action: t("Drop"), submit }, [
    field("close", t("Why"), { choices: close, half: true }),
    field("dependents", t("Tasks that need it"), { choices: dependents, half: true }),
    field("reason", t("Reason"), { type: "textarea", required: true }),
  ]);
}

/**
 * Gives a verdict. The name tells a person from the agents on the same token.
 * @param {string} taskId
 * @param {boolean} passes
 */
export function review(taskId, passes) {
  /** @type {Submit} */
  async function submit({ feedback }, once) {
    const verdict = passes ? "Approved by a person on the board." : "Returned by a person on the board.";
    const summary = `${verdict} ${feedback}`.trim();
    await call("verify_task", { taskId, agent: "board", score: passes ? 100 : 0, summary, ...once });
    return passes ? t("Approved") : t("Returned to its author");
  }
  const [title, action] = passes ? [t("Approve the work"), t("Approve")] : [t("Return the work"), t("Return")];
  openForm(
    { title, action, submit },
    field("feedback", t("Feedback"), { type: "textarea", rows: 4, required: !passes }),
  );
}
