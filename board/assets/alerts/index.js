// What has gone wrong in any part, and where that is sent.
import { call, session } from "../lib/api.js";
import { t } from "../lib/i18n.js";
import { useLive } from "../lib/live.js";
import { link, setParams } from "../lib/route.js";
import { html, useEffect } from "../lib/view.js";
import { Area, openAlerts } from "../parts/area.js";
import { at, awaiting, badge, button, empty, segmented } from "../parts/controls.js";
import { field } from "../parts/fields.js";
import { openForm } from "../parts/form.js";
import { table } from "../parts/table.js";
import { Webhooks } from "./webhooks.js";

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
  if (area === "admin") return link("alerts/webhooks");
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
  return may && button(t("Acknowledge"), () => acknowledge(alert), { about: alert.text });
}

/** @param {{params: import("../lib/route.js").Params}} props */
function List({ params: { show = "", before } }) {
  /** @type {import("../lib/live.js").Loaded<AlertList>} */
  const { data, error } = useLive("alerts", () => call("list_alerts", { include_ended: show === "all", before }), [
    show,
    before,
  ]);
  if (!data) return awaiting(error);
  /** @type {[string, string][]} */
  const choices = [
    ["", t("Still open")],
    ["all", t("With those that ended")],
  ];
  const rows = table(t("Alerts"), data.alerts, (alert) => alert.alert_id, [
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
    ${data.alerts.length > 0 ? rows : empty("circle-check", t("No alerts"), advice)}
    <p class="more">
      ${before && button(t("Newest"), () => setParams({ before: undefined }))}
      ${data.next && button(t("Older"), () => setParams({ before: data.next ?? undefined }))}
    </p>`;
}

/** The number that the header shows on every screen. */
export function OpenAlerts() {
  /** @type {import("../lib/live.js").Loaded<AlertList>} */
  const { data } = useLive("alerts", () => call("list_alerts", { limit: 1 }));
  useEffect(() => {
    openAlerts.set(data?.open ?? 0);
    return () => openAlerts.set(0);
  }, [data?.open]);
  return data?.open ? html`<span class="count">${data.open > 99 ? "99+" : data.open}</span>` : null;
}

export function Alerts() {
  /** @type {import("../parts/area.js").Screen[]} */
  const screens = [{ name: "list", text: "Alerts", icon: "triangle-exclamation-point", view: List }];
  if (session.value?.scopes.includes("admin")) {
    screens.push({ name: "webhooks", text: "Webhooks", icon: "workflow", view: Webhooks });
  }
  return html`<${Area} title=${t("Alerts")} screens=${screens} />`;
}
