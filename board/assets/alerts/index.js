// All that needs a person, in every part and project: alerts, approvals and reviews.
import { call, can, get, session } from "../lib/api.js";
import { t } from "../lib/i18n.js";
import { useLive } from "../lib/live.js";
import { link, setParams } from "../lib/route.js";
import { html, useEffect } from "../lib/view.js";
import { Area, openAlerts } from "../parts/area.js";
import { at, awaiting, badge, button, empty, segmented } from "../parts/controls.js";
import { field } from "../parts/fields.js";
import { openForm } from "../parts/form.js";
import { table } from "../parts/table.js";
import { approvalCards, useApprovals } from "../plans/approvals.js";

/** @import { Alert, AlertList } from "../types.js" */

/** @type {Record<Alert["kind"], import("../parts/controls.js").Look>} */
const LOOKS = {
  at_risk: { text: "At risk", icon: "clock", tone: "amber" },
  overrun: { text: "Overrun", icon: "hourglass", tone: "amber" },
  missed: { text: "Missed", icon: "calendar-x", tone: "red" },
  failed: { text: "Failed", icon: "circle-x", tone: "red" },
  emergency_waiting: { text: "Emergency", icon: "siren", tone: "red" },
  robot_silent: { text: "Silent robot", icon: "wifi-off", tone: "amber" },
  needs_person: { text: "Needs a person", icon: "triangle-exclamation-point", tone: "red" },
  approval_waiting: { text: "An approval", icon: "message-circle-question-mark", tone: "violet" },
  review_waiting: { text: "Review waiting", icon: "hourglass", tone: "violet" },
  holder_silent: { text: "Silent holder", icon: "wifi-off", tone: "amber" },
  webhook_disabled: { text: "Webhook disabled", icon: "ban", tone: "red" },
};

/** @type {Record<NonNullable<Alert["ending"]>, import("../lib/i18n.js").Text>} */
const ENDINGS = {
  resolved: "Resolved",
  acknowledged: "Acknowledged",
  superseded: "Replaced by another",
  displaced: "Replaced by another",
};

/** @param {Alert} alert The screen on which a person can see to it. */
function place({ area, project, task_id, job_id }) {
  if (area === "admin") return link("admin/webhooks");
  if (area === "fleet") return link(task_id ? "fleet/timeline" : "fleet/robots", { task: task_id });
  return job_id ? link("plans/approvals", { project }) : link("plans/tasks", { project, task: task_id });
}

/** @param {Alert} alert */
function acknowledge({ alert_id, text }) {
  /** @type {import("../parts/form.js").Submit} */
  const submit = ({ note }) =>
    call("acknowledge_alert", { alert_id, note: note || undefined }).then(() => t("Acknowledged"));
  openForm({ title: t("Acknowledge"), action: t("Acknowledge"), submit }, [
    html`<p>${text}</p>`,
    field("note", t("What was done (optional)"), { maxlength: 500 }),
  ]);
}

/** @param {Alert} alert */
function ending(alert) {
  if (alert.ending) {
    const words = [t(ENDINGS[alert.ending]), alert.acknowledged_by, alert.note];
    return html`<span class="soft">${words.filter(Boolean).join(" · ")}</span>`;
  }
  const enough = alert.area === "fleet" ? /^(admin|fleet:manage)$/ : /^(admin|plans:(plan|execute))$/;
  const may = session.value?.scopes.some((scope) => enough.test(scope));
  return may && alert.alert_id && button(t("Acknowledge"), () => acknowledge(alert), { about: alert.text });
}

/**
 * The reviews that wait and have no alert yet, which an agent may still take.
 * @param {number | undefined} open The number of alerts, which grows when one takes a review's place.
 * @returns {{reviews: Pick<Alert, "project" | "task_id">[], total: number}}
 */
const useReviews = (open) =>
  useLive("plans", async () => can("list_tasks") && get("plan/reviews"), [open]).data || { reviews: [], total: 0 };

/** @type {(review: any) => Alert} It has no id, since there is nothing to acknowledge. */
const asAlert = ({ name, at, ...where }) => ({
  ...where,
  area: "plans",
  kind: "review_waiting",
  text: name,
  raised_at: at,
});

/** @param {{params: import("../lib/route.js").Params}} props */
function List({ params: { show = "", before } }) {
  /** @type {import("../lib/live.js").Loaded<AlertList>} */
  const { data, error } = useLive("alerts", () => call("list_alerts", { include_ended: show === "all", before }), [
    show,
    before,
  ]);
  const { data: asked } = useApprovals();
  const { reviews } = useReviews(data?.open);
  if (!data) return awaiting(error);
  const questions = show || before ? [] : (asked?.jobs ?? []);
  const alerts = [
    ...(show || before ? [] : reviews.map(asAlert)),
    ...data.alerts.filter(({ job_id }) => !questions.some(({ id }) => id === job_id)),
  ];
  /** @type {[string, string][]} */
  const choices = [
    ["", t("Still open")],
    ["all", t("With those that ended")],
  ];
  const rows = table(t("Alerts"), alerts, (alert) => alert.alert_id ?? alert.task_id, [
    [t("What"), (alert) => html`<a class="name" href=${place(alert)}>${alert.text}</a>`],
    [t("State"), (alert) => badge(LOOKS[alert.kind])],
    [t("Where"), (alert) => alert.project ?? alert.building_id],
    [t("Since"), (alert) => at(alert.raised_at)],
    [t("Actions"), ending, "actions"],
  ]);
  const advice = t("Work that fails, runs late or waits for a person is listed here until it is done or acknowledged.");
  return html`<div class="toolbar">
      ${segmented(t("Alerts"), choices, show, (show) => setParams({ show, before: undefined }))}
    </div>
    ${approvalCards(questions)} ${alerts.length > 0 && rows}
    <p class="more">
      ${before && button(t("Newest"), () => setParams({ before: undefined }))}
      ${data.next && button(t("Older"), () => setParams({ before: data.next ?? undefined }))}
    </p>
    ${alerts.length + questions.length === 0 && empty("circle-check", t("Nothing needs you"), advice)}`;
}

/** The number that the header shows on every screen. */
export function OpenAlerts() {
  /** @type {import("../lib/live.js").Loaded<AlertList>} */
  const { data } = useLive("alerts", () => call("list_alerts", { limit: 1 }));
  const open = (data?.open ?? 0) + useReviews(data?.open).total;
  useEffect(() => {
    openAlerts.set(open);
    return () => openAlerts.set(0);
  }, [open]);
  return open ? html`<span class="count">${open > 99 ? "99+" : open}</span>` : null;
}

export const Inbox = () =>
  html`<${Area} title=${t("Inbox")} screens=${[{ name: "list", text: "Alerts", icon: "inbox", view: List }]} />`;
