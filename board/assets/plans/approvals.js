// Questions that agents have put to a person, from every project.
import { call, get, isAdmin, post, refused, token } from "../lib/api.js";
import { t } from "../lib/i18n.js";
import { useLive } from "../lib/live.js";
import { link } from "../lib/route.js";
import { html, useState } from "../lib/view.js";
import { at, awaiting, button, empty, notice, onValue } from "../parts/controls.js";
import { usePaging } from "../parts/table.js";
import { act } from "../parts/toast.js";

/** @import { Job } from "../types.js" */

/** @type {(limit?: number) => import("../lib/live.js").Loaded<{jobs: Job[], total: number}>} */
export const useApprovals = (limit) => useLive("jobs", () => get("jobs", { state: "input_required", limit }), [limit]);

/** @type {Map<string, string>} What has been typed, by job, so that a look at another screen does not lose it. */
const comments = new Map();
token.listen(() => !token.value && !refused.value && comments.clear());

/** @param {{job: Job}} props */
function Approval({ job }) {
  const [comment, showComment] = useState(comments.get(job.id) ?? "");
  const setComment = (/** @type {string} */ text) => comments.set(job.id, text) && showComment(text);
  const [question] = job.questions;
  /** @type {(approved: boolean, done: string) => () => unknown} */
  const answer = (approved, done) => () => {
    const content = { approved, comment: comment.trim() || undefined };
    return act(() => post(`jobs/${job.id}/answer`, { question: question.key, content }), done);
  };
  const task = job.task && link("plans/approvals", { project: job.project, task: job.task.id });
  return html`<section class="card padded">
    <div>
      <h2>${job.task ? html`<a class="name" href=${task}>${job.task.name}</a>` : job.tool}</h2>
      <p class="soft">${job.subject} · ${job.project} · ${at(job.created_at)} · ${t("Gives up")} ${at(job.gives_up_at)}</p>
    </div>
    <p class="prose question">${question.text}</p>
    <div class="approval-answer">
      <input aria-label=${t("Comment")} placeholder=${t("Comment (optional)")} value=${comment} onInput=${onValue(setComment)} />
      ${button(t("Decline"), answer(false, t("Declined")), { icon: "x" })}
      ${button(t("Approve"), answer(true, t("Approved")), { icon: "check", kind: "primary" })}
    </div>
  </section>`;
}

/** @param {Job[]} jobs */
export const approvalCards = (jobs) =>
  jobs.length > 0 &&
  html`<div class="stack">${jobs.map((job) => html`<${Approval} key=${job.id} job=${job} />`)}</div>`;

export function Approvals() {
  const { limit, more } = usePaging();
  const { data, error } = useApprovals(limit);
  /** @type {import("../lib/live.js").Loaded<import("../types.js").AlertList | false>} */
  const { data: raised } = useLive(
    "alerts",
    async () => !isAdmin() && call("list_alerts", { kinds: ["approval_waiting"] }),
  );
  if (!data || raised === undefined) return awaiting(error);
  const others = raised ? raised.alerts.filter(({ job_id }) => !data.jobs.some(({ id }) => id === job_id)) : [];
  if (data.total + others.length === 0) {
    const advice = t("When an agent calls request_approval, its question waits here for your answer.");
    return empty("message-circle-question-mark", t("Nothing to approve"), advice);
  }
  const waiting = others.map(({ text }) => notice("violet", "lock", html`<b>${t("Waits for an admin")}</b> ${text}`));
  return [approvalCards(data.jobs), more(data.jobs.length, data.total), waiting];
}
