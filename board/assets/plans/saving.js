// Saving an edit of a task that others may have edited meanwhile.
import { get, post } from "../lib/api.js";
import { t } from "../lib/i18n.js";
import { listIn } from "../parts/fields.js";

/** @import { PlanDetail } from "../types.js" */

/** @type {Record<string, import("../lib/i18n.js").Text>} */
const LABELS = {
  name: "Name",
  description: "Description",
  priority: "Priority",
  implementationGuide: "How to do it",
  verificationCriteria: "How to check it",
  notes: "Notes",
};

/** @type {(from: string[], to: string[]) => string[]} */
const added = (from, to) => to.filter((item) => !from.includes(item));

/**
 * Sends only what the person changed. Lists are merged. A text that someone else has changed too is shown, and the
 * next Save replaces it.
 * @param {PlanDetail} opened
 * @param {string | undefined} project
 * @returns {import("../parts/form.js").Submit}
 */
export function saving(opened, project) {
  let seen = opened.task;
  /** @param {object} change */
  const update = (change) => post("tools/update_task", { taskId: seen.id, ...change }, project);
  return async (_, __, { tags, dependencies, ...texts }) => {
    if (tags === undefined && dependencies === undefined && Object.keys(texts).length === 0)
      return t("Nothing changed");
    /** @type {PlanDetail} */
    const { task, may } = await get("plan/task", { project, id: seen.id });
    const [before, textOf] = [
      seen,
      (/** @type {object} */ of, /** @type {string} */ name) => `${Reflect.get(of, name) ?? ""}`,
    ];
    seen = task;
    const clashes = Object.keys(texts).filter(
      (name) => ![textOf(before, name), texts[name]].includes(textOf(task, name)),
    );
    const news = clashes.map((name) =>
      t("{field} now reads: {text}", { field: t(LABELS[name]), text: textOf(task, name) }),
    );
    if (news.length > 0) news.push(t("Someone changed it meanwhile. Save again to replace that with yours."));
    if (task.state === "completed" && before.state !== "completed") {
      news.push(
        may.reopen
          ? t("It has been completed meanwhile. Save again to reopen it.")
          : t("It has been completed meanwhile."),
      );
    }
    if (news.length > 0) throw new Error(news.join("\n"));

    if (task.state === "completed") await update({ reopen: true });
    const had = { tags: opened.task.tags, dependencies: opened.dependencies.map(({ id }) => id) };
    const [newTags, needs] = [
      tags === undefined ? had.tags : listIn(tags),
      dependencies ? JSON.parse(dependencies) : had.dependencies,
    ];
    // Each of these can be repeated, so it needs no idempotency key.
    await update({
      ...texts,
      addTags: added(had.tags, newTags),
      removeTags: added(newTags, had.tags),
      addDependencies: added(had.dependencies, needs),
      removeDependencies: added(needs, had.dependencies),
      ifVersion: task.version,
    });
    return t("Task saved");
  };
}
