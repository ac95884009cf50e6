// Questions that agents have put to a person, from every project.
import { get, post } from "../lib/api.js";
import { t } from "../lib/i18n.js";
import { useLive } from "../lib/live.js";
import { link } from "../lib/route.js";
import { html, useState } from "../lib/view.js";
import { at, awaiting, button, empty, onValue } from "../parts/controls.js";
import { act } from "../parts/toast.js";

/** @import { Job } from "../types.js" */

/** @returns {import("../lib/live.js").Loaded<Job[]>} */
export const useApprovals = () => useLive("jobs", async () => (await get("jobs", { state: "input_required" })).jobs);

/** @type {Map<string, string>} What has been typed, by job, so that a look at another screen does not lose it. */
const comments = new Map();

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

export function Approvals() {
  const { data, error } = useApprovals();
  if (!data) return awaiting(error);
  if (data.length === 0) {
    const advice = t("When an agent calls request_approval, its question waits here for your answer.");
    return empty("message-circle-question-mark", t("Nothing to approve"), advice);
  }
  return html`<div class="stack">${data.map((job) => html`<${Approval} key=${job.id} job=${job} />`)}</div>`;
}
