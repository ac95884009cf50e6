// Tokens for agents and robots, and how to give one to its host.
import { get, lastProject, post } from "../lib/api.js";
import { choicesOf, listOf, t, wordFor } from "../lib/i18n.js";
import { useLive } from "../lib/live.js";
import { moment } from "../lib/time.js";
import { html, useState } from "../lib/view.js";
import { at, awaiting, badge, button, empty, notice, segmented } from "../parts/controls.js";
import { field } from "../parts/fields.js";
import { askFirst, openForm } from "../parts/form.js";
import { table, usePaging } from "../parts/table.js";
import { copy } from "../parts/toast.js";

/** @import { IssuedToken } from "../types.js" */
/** @typedef {IssuedToken & {token: string, project: string}} Fresh */

/** @type {Record<string, import("../lib/i18n.js").Text>} By their scopes. */
const ROLES = {
  "plans:execute": "An agent that works on tasks",
  "plans:plan plans:execute": "An agent that also plans",
  "fleet:work": "A robot",
  "fleet:manage": "An agent that runs the fleet",
  "fleet:read plans:read": "Something that only reads",
};

/** @type {Record<string, (url: string, headers: Record<string, string>) => string>} */
const HOSTS = {
  "Claude Code": (url, headers) => json({ mcpServers: { taskyard: { type: "http", url, headers } } }),
  Cursor: (url, headers) => json({ mcpServers: { taskyard: { url, headers } } }),
  "VS Code": (url, headers) => json({ servers: { taskyard: { type: "http", url, headers } } }),
  Codex: (url, { Authorization }) =>
    `[mcp_servers.taskyard]\nurl = ${json(url)}\nhttp_headers = { Authorization = ${json(Authorization)} }`,
  HTTP: (url, { Authorization }) => `POST ${url}\nAuthorization: ${Authorization}`,
};

/** @param {unknown} value */
const json = (value) => JSON.stringify(value, null, 2);

/** @param {(fresh: Fresh) => void} reveal */
function issue(reveal) {
  /** @type {import("../parts/form.js").Submit} */
  async function submit({ subject, scopes, days, project }) {
    const reply = await post("tokens", { subject, scopes: scopes.split(" "), days: Number(days) });
    reveal({ ...reply, project: scopes.includes("plans") ? project.trim() : "" });
    return t("Token issued");
  }
  openForm({ title: t("Issue a token"), action: t("Issue"), submit }, [
    field("scopes", t("For"), { choices: choicesOf(ROLES) }),
    field("subject", t("Name"), { required: true, maxlength: 128, hint: t("History shows it. A robot's is its id.") }),
    field("days", t("Days"), {
      type: "number",
      min: 1,
      max: 3650,
      value: 30,
      required: true,
      half: true,
      hint: t("It ends with your own token, if that is sooner."),
    }),
    field("project", t("Project"), {
      value: lastProject.value,
      half: true,
      hint: t("Where an agent starts. It can reach the others too."),
    }),
  ]);
}

/** @param {IssuedToken} token */
function revoke({ token_id, subject }) {
  const submit = () => get(`tokens/${token_id}`, {}, { method: "DELETE" }).then(() => t("Revoked"));
  askFirst(
    { title: t("Revoke the token of {name}?", { name: subject }), action: t("Revoke"), submit },
    t("It stops working within seconds. This cannot be undone."),
  );
}

/** @param {{fresh: Fresh, close: () => void}} props */
function Configuration({ fresh, close }) {
  const [host, setHost] = useState(fresh.scopes.includes("fleet:work") ? "HTTP" : "Claude Code");
  const url = new URL("../../mcp", import.meta.url);
  if (fresh.project) url.searchParams.set("project", fresh.project);
  const text = HOSTS[host](url.href, { Authorization: `Bearer ${fresh.token}` });
  /** @type {[string, string][]} */
  const hosts = Object.keys(HOSTS).map((name) => [name, name]);
  return html`<section class="card padded" aria-label=${t("Configuration")}>
    <div>
      <h2>${t("The token of {name}", { name: fresh.subject })}</h2>
      <p class="soft">${t("Paste this into its host's configuration, and keep it out of version control. It is not shown again, and works until {time}.", { time: moment(fresh.expires_at) })}</p>
    </div>
    <div>${segmented(t("Host"), hosts, host, setHost)}</div>
    <pre class="secret">${text}</pre>
    <div class="actions">${button(t("Copy"), () => copy(text), { icon: "copy", kind: "primary" })}${button(t("Close"), close)}</div>
  </section>`;
}

/** @param {IssuedToken} token */
const state = ({ revoked_at }) =>
  badge(
    revoked_at
      ? { text: "Revoked", icon: "ban", tone: "grey" }
      : { text: "Active", icon: "circle-check", tone: "green" },
  );

export function Tokens() {
  const [fresh, setFresh] = useState(/** @type {Fresh | undefined} */ (undefined));
  const { limit, more } = usePaging();
  /** @type {import("../lib/live.js").Loaded<{tokens: IssuedToken[], may_issue: boolean}>} */
  const { data, error } = useLive("tokens", () => get("tokens"));
  if (!data) return awaiting(error);
  const issuing = data.may_issue
    ? button(t("Issue a token"), () => issue(setFresh), { icon: "plus", kind: "primary" })
    : notice("grey", "lock", t("Tokens are not issued here. Ask whoever runs the service."));
  if (data.tokens.length === 0 && !fresh) {
    return empty(
      "key-round",
      t("No tokens have been issued here"),
      t("Give each agent and robot a token of its own, so that history names it and you can revoke it alone."),
      issuing,
    );
  }
  const shown = data.tokens.slice(0, limit);
  const rows = table(t("Tokens"), shown, (token) => token.token_id, [
    [t("Name"), (token) => html`<b>${token.subject}</b>`],
    [
      t("For"),
      ({ scopes }) => (Object.hasOwn(ROLES, scopes.join(" ")) ? wordFor(ROLES, scopes.join(" ")) : listOf(scopes)),
    ],
    [t("State"), state],
    [t("Issued"), (token) => html`<span>${at(token.issued_at)} <span class="soft">${token.issued_by}</span></span>`],
    [t("Ends"), (token) => at(token.revoked_at ?? token.expires_at)],
    [
      t("Actions"),
      (token) => !token.revoked_at && button(t("Revoke"), () => revoke(token), { kind: "quiet", about: token.subject }),
      "actions",
    ],
  ]);
  return html`<div class="toolbar">${issuing}</div>
    ${fresh && html`<div class="stack"><${Configuration} key=${fresh.token_id} fresh=${fresh} close=${() => setFresh(undefined)} /></div>`}
    ${rows}${more(shown.length, data.tokens.length)}`;
}
