// Where the tenant's events are sent.
import { get, post } from "../lib/api.js";
import { t } from "../lib/i18n.js";
import { useLive } from "../lib/live.js";
import { html, useState } from "../lib/view.js";
import { at, awaiting, badge, button, empty, facts, history, notice } from "../parts/controls.js";
import { field, listIn } from "../parts/fields.js";
import { askFirst, openForm } from "../parts/form.js";
import { act } from "../parts/toast.js";

/** @import { Webhook } from "../types.js" */
/** @import { Submit } from "../parts/form.js" */
/** @typedef {(reply: Webhook) => void} Reveal Shows the secret of a reply that has one. */

/** @param {Reveal} reveal */
function add(reveal) {
  /** @type {Submit} */
  const submit = async ({ url, format, types, building_id, project }) => {
    const only = { building_id: building_id.trim() || undefined, project: project.trim() || undefined };
    reveal(await post("webhooks", { url, format, types: listIn(types), ...only }));
    return t("Webhook added");
  };
  /** @type {[string, string][]} */
  const choices = [
    ["json", "JSON"],
    ["slack", "Slack"],
  ];
  openForm({ title: t("Add a webhook"), action: t("Add webhook"), submit }, [
    field("url", "URL", { type: "url", required: true, placeholder: "https://example.com/hooks" }),
    field("format", t("Format"), { choices }),
    field("types", t("Events"), { value: "alert.raised", hint: t("Between commas, such as alert, task.completed.") }),
    field("building_id", t("Only this building (optional)"), { half: true }),
    field("project", t("Only this project (optional)"), { half: true }),
  ]);
}

/** @param {Webhook} webhook */
async function test({ id }) {
  /** @type {Webhook} */
  const { attempts } = await post(`webhooks/${id}/test`);
  if (attempts[0]?.error) throw new Error(attempts[0].error);
}

/** @param {Webhook} webhook */
function replay({ id }) {
  /** @type {Submit} */
  const submit = ({ since }) => post(`webhooks/${id}/replay`, { since }).then(() => t("Sending again"));
  const hint = t("A time, a date, or a span such as 2h.");
  openForm({ title: t("Replay"), action: t("Replay"), submit }, field("since", t("Since"), { required: true, hint }));
}

/**
 * @param {Webhook} webhook
 * @param {Reveal} reveal
 */
function rotate({ id }, reveal) {
  const submit = async () => {
    reveal(await post(`webhooks/${id}/rotate`));
    return t("Secret replaced");
  };
  const text = t("The old secret also signs for another day.");
  openForm({ title: t("New secret"), action: t("New secret"), submit }, html`<p>${text}</p>`);
}

/** @param {Webhook} webhook */
function remove({ id, url }) {
  const submit = () => get(`webhooks/${id}`, {}, { method: "DELETE" }).then(() => t("Webhook deleted"));
  askFirst({ title: t("Delete this webhook?"), action: t("Delete"), submit }, url);
}

/** @param {Webhook} webhook */
function state({ enabled, failures }) {
  if (!enabled) return badge({ text: "Disabled", icon: "ban", tone: "grey" });
  if (failures > 0) return badge({ text: "Failing", icon: "circle-x", tone: "red" });
  return badge({ text: "Enabled", icon: "circle-check", tone: "green" });
}

/**
 * @param {Webhook} webhook
 * @param {Reveal} reveal
 */
function card(webhook, reveal) {
  // The rest of a URL may be a credential, and screens get shared.
  const about = new URL(webhook.url).host;
  const turn = (/** @type {boolean} */ on) => () =>
    post(`webhooks/${webhook.id}/${on ? "enable" : "disable"}`).then(reveal);
  const text = webhook.enabled ? t("Disabled") : t("Enabled");
  const toggle = () => act(turn(!webhook.enabled), { text, undo: turn(webhook.enabled) });
  const attempts = webhook.attempts.map(({ at, type, status, error, milliseconds }) => ({
    at,
    title: type,
    by: `${status ?? "–"} · ${milliseconds} ms`,
    detail: error,
  }));
  return html`<section key=${webhook.id} class="card padded">
    <div><h2>${about} ${state(webhook)}</h2><p class="soft">${webhook.disabled}</p></div>
    ${facts([
      [t("Events"), webhook.types.join(", ") || t("Every type")],
      [t("Format"), webhook.format === "slack" ? "Slack" : "JSON"],
      [t("Where"), [webhook.building_id, webhook.project].filter(Boolean).join(" · ")],
      [t("Next attempt"), at(webhook.retry_at)],
    ])}
    <div class="actions">
      ${button(t("Send a test"), () => act(() => test(webhook), t("The test arrived")), { about })}
      ${button(t("Replay"), () => replay(webhook), { about })}
      ${button(t("New secret"), () => rotate(webhook, reveal), { about })}
      ${button(webhook.enabled ? t("Disable") : t("Enable"), toggle, { about })}
      ${button(t("Delete"), () => remove(webhook), { about, kind: "quiet" })}
    </div>
    ${attempts.length > 0 && html`<details><summary>${t("Recent attempts")}</summary>${history(attempts)}</details>`}
  </section>`;
}

export function Webhooks() {
  const [secret, setSecret] = useState("");
  /** @type {import("../lib/live.js").Loaded<{webhooks: Webhook[]}>} */
  const { data, error } = useLive("webhooks", () => get("webhooks"));
  if (!data) return awaiting(error);
  /** @type {Reveal} */
  const reveal = (reply) => setSecret((shown) => reply.secret ?? shown);
  const adding = button(t("Add a webhook"), () => add(reveal), { icon: "plus", kind: "primary" });
  if (data.webhooks.length === 0) {
    return empty("webhook", t("No webhooks"), t("Send alerts to Slack, or any event to a program of yours."), adding);
  }
  const told = html`${t("Copy the secret now. It is not shown again.")} <code class="secret">${secret}</code>`;
  const hide = button(t("Close"), () => setSecret(""));
  return html`<div class="toolbar">${adding}</div>
    ${secret && notice("blue", "lock", told, hide)}
    <div class="stack">${data.webhooks.map((webhook) => card(webhook, reveal))}</div>`;
}
