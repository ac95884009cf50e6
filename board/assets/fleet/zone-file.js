// Zones from a spreadsheet, with a look at what it would change.
import { post } from "../lib/api.js";
import { listOf, t } from "../lib/i18n.js";
import { useLive } from "../lib/live.js";
import { html, useState } from "../lib/view.js";
import { awaiting } from "../parts/controls.js";
import { field } from "../parts/fields.js";
import { openForm } from "../parts/form.js";
import { table, usePaging } from "../parts/table.js";

/** @import { ZonesRead } from "../types.js" */

/**
 * The service reads it, with the same care for encodings and columns as `taskyard import zones`.
 * @param {Blob} file
 * @param {boolean} dry_run
 * @returns {Promise<ZonesRead>}
 */
async function send(file, dry_run) {
  const url = await new Promise((onload, onerror) =>
    Object.assign(new FileReader(), { onload, onerror }).readAsDataURL(file),
  );
  return post("fleet/zones", { file: url.target.result.replace(/^.*?base64,|^data:$/, ""), dry_run });
}

/** @param {ZonesRead} read */
const counts = ({ added, changed, unchanged }) =>
  t("{added} new, {changed} changed, {unchanged} there already", {
    added: added.length,
    changed: changed.length,
    unchanged,
  });

/** @param {{file: File}} props */
function Preview({ file }) {
  const { limit, more } = usePaging();
  const { data, error, stale } = useLive("schedules", () => send(file, true), [
    file.name,
    file.lastModified,
    file.size,
  ]);
  if (!data || stale) return awaiting(error);
  const zones = [...data.added, ...data.changed];
  const isNew = new Set(data.added);
  const rows = table(t("Preview"), zones.slice(0, limit), (zone) => zone.zone_id, [
    [t("Zone"), (zone) => html`<b>${zone.name}</b> <span class="soft">${zone.zone_id}</span>`],
    [t("Building"), (zone) => zone.building_id],
    [t("Floor"), (zone) => zone.floor],
    [t("State"), (zone) => (isNew.has(zone) ? t("New") : t("Changed"))],
  ]);
  return html`<b>${counts(data)}</b>
    ${data.ignored.length > 0 && html`<p class="hint">${t("Not read: {names}", { names: listOf(data.ignored) })}</p>`}
    ${zones.length > 0 && rows}${more(Math.min(limit, zones.length), zones.length)}`;
}

function Chooser() {
  const [file, setFile] = useState(/** @type {File | undefined} */ (undefined));
  const onInput = (/** @type {Event} */ { target }) => setFile(/** @type {HTMLInputElement} */ (target).files?.[0]);
  const hint = t("Save the sheet as CSV. Its first row names the columns: id, name, building, floor, area.");
  return html`${field("file", t("File"), { type: "file", required: true, hint, onInput })}
    ${file && html`<div class="field"><${Preview} file=${file} /></div>`}`;
}

export function importZones() {
  /** @type {import("../parts/form.js").Submit} */
  const submit = ({ file }) => send(/** @type {any} */ (file), false).then(counts);
  openForm({ title: t("Import zones"), action: t("Import"), submit }, html`<${Chooser} />`);
}
