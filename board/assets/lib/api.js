// The token, and the calls that carry it.
import { t } from "./i18n.js";
import { argumentOf, inWords } from "./refusals.js";
import { link, replace, route } from "./route.js";
import { remembered, Store } from "./store.js";

/** @typedef {Record<string, string | number | undefined>} Query */

const MOST_LISTED = 10_000;
/** Longer than the service takes to refuse, or to give up on a webhook's test. */
const PATIENCE_MS = 30_000;

const tabToken = remembered("token", "", "sessionStorage");
const keptToken = remembered("token", "");

export const token = new Store(tabToken.value || keptToken.value);

/** Whether the last token was dropped because the service refused it. */
export const refused = new Store(false);

/** @type {Store<import("../types.js").Session | undefined>} */
export const session = new Store(/** @type {import("../types.js").Session | undefined} */ (undefined));

/**
 * @param {string} text The token, as pasted: alone, in a header, in quotes or in a sign-in link.
 * @param {boolean} [keep] Whether it outlives the tab. A link does not say, and leaves a kept token alone.
 */
export function signIn(text, keep) {
  const around = /^.*#token=|&project=.*|^\W*(authorization\W+)?bearer\s+/gi;
  const value = text.replace(around, "").replace(/[\s"'`,]/g, "");
  if (!/^[\w.~+/=-]+$/.test(value)) return drop(true);
  if (value !== token.value) session.set(undefined);
  tabToken.set(value);
  if (keep !== undefined) keptToken.set(keep ? value : "");
  refused.set(false);
  token.set(value);
}

/** @param {string} code From a link of `taskyard board`. It works once, and a used one signs nobody out. */
export async function signInByCode(code) {
  const url = new URL("../../sign-in", import.meta.url);
  const response = await fetch(url, { method: "POST", body: code }).catch(() => undefined);
  if (response?.ok) signIn(await response.text());
  else if (!token.value) refused.set(true);
}

/** @param {boolean} wasRefused */
function drop(wasRefused) {
  if (keptToken.value === token.value) keptToken.set("");
  refused.set(wasRefused);
  for (const store of [tabToken, token]) store.set("");
  session.set(undefined);
}

function forget() {
  drop(false);
  for (const store of [keptToken, lastProject]) store.set("");
  replace(link(""));
}

const tabs = new BroadcastChannel("taskyard.sign-out");
tabs.addEventListener("message", forget);

/** In every tab, with all that is remembered of the tenant. */
export function signOut() {
  forget();
  tabs.postMessage(null);
}

/** @param {string} tool Whether the token's scopes allow it. */
export const can = (tool) => session.value?.tools.includes(tool) ?? false;

export const isAdmin = () => session.value?.scopes.includes("admin") ?? false;

/** The service opens this one first, unless it is empty and another is not. */
export const lastProject = remembered("project", "");

/** @type {string | undefined} */
let pinned;

export const project = () => pinned ?? route.value.params.project ?? session.value?.project;

/**
 * The calls that `begin` makes before it first waits go to this project, whichever is on the screen.
 * @template T
 * @param {string | undefined} name
 * @param {() => T} begin
 */
export function inProject(name, begin) {
  pinned = name;
  try {
    return begin();
  } finally {
    pinned = undefined;
  }
}

export class ApiError extends Error {
  /**
   * @param {string} code
   * @param {string} message
   * @param {string[]} argument The names in its path, if one is at fault.
   */
  constructor(code, message, argument = []) {
    super(message);
    this.code = code;
    this.argument = argument;
  }
}

/**
 * @param {string} path Below `/api/`.
 * @param {RequestInit} init
 */
export async function send(path, init = {}) {
  // Relative to this file, so that the board also works below a proxy's path prefix.
  const url = new URL(`../../api/${path}`, import.meta.url);
  const sent = token.value;
  const headers = { authorization: `Bearer ${sent}`, "content-type": "application/json" };
  const response = await fetch(url, { ...init, headers, cache: "no-store" }).catch(() => {
    throw new ApiError("OFFLINE", t("The service cannot be reached. Check the connection and try again."));
  });
  if (response.status === 401 && sent === token.value) drop(true);
  return response;
}

/**
 * The `data` of a reply.
 * @param {string} path
 * @param {Query} query
 * @param {RequestInit} init
 * @returns {Promise<any>}
 */
export async function get(path, query = {}, init = {}) {
  const signal = AbortSignal.timeout(PATIENCE_MS);
  const response = await send(withQuery(path, query), { ...init, signal });
  return dataOf(response);
}

/**
 * Has the browser save a file that needs the token.
 * @param {string} path
 * @param {Query} query
 * @param {string} name
 */
export async function download(path, query, name) {
  const response = await send(withQuery(path, query));
  if (!response.ok) return dataOf(response);
  save(await response.blob(), name);
}

/**
 * @param {Blob} file
 * @param {string} name
 */
export function save(file, name) {
  const href = URL.createObjectURL(file);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  URL.revokeObjectURL(href);
}

/** @type {(path: string, query: Query) => string} */
function withQuery(path, query) {
  const pairs = Object.entries(query).flatMap(([name, value]) => (value ? [[name, `${value}`]] : []));
  return pairs.length ? `${path}?${new URLSearchParams(pairs)}` : path;
}

/** @param {Response} response */
async function dataOf(response) {
  const reply = await response.json().catch(() => ({}));
  if (reply.success) return reply.data;
  const code = reply.error_code ?? "UNAVAILABLE";
  if (typeof reply.error === "string") throw new ApiError(code, inWords(code, reply.error), argumentOf(reply.error));
  throw new ApiError(code, t("The service answered with status {status}.", { status: response.status }));
}

/**
 * @param {string} path
 * @param {object} body
 * @param {Query} query
 */
export const post = (path, body = {}, query = {}) =>
  get(path, { project: project(), ...query }, { method: "POST", body: JSON.stringify(body) });

/**
 * @param {string} tool
 * @param {object} args
 */
export const call = (tool, args = {}) => post(`tools/${tool}`, args);

/**
 * The pages of a tool that lists, joined.
 * @param {string} tool
 * @param {string} list The field of its reply.
 * @param {object} args
 * @returns {Promise<{items: any[], total: number, [field: string]: any}>} With the other fields of the last page.
 */
export async function every(tool, list, args = {}) {
  const items = [];
  for (;;) {
    const { [list]: page, total, ...rest } = await call(tool, { ...args, offset: items.length });
    items.push(...page);
    if (page.length === 0 || items.length >= Math.min(total, MOST_LISTED)) return { ...rest, items, total };
  }
}
