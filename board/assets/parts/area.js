import { t } from "../lib/i18n.js";
import { link, route } from "../lib/route.js";
import { Store, useStore } from "../lib/store.js";
import { timeZone } from "../lib/time.js";
import { html, useEffect } from "../lib/view.js";
import { icon } from "./icon.js";

/** @import { Children } from "../lib/view.js" */
/** @typedef {{name: string, text: import("../lib/i18n.js").Text, icon: import("./icon.js").IconName, view: Function}} Screen */

/** How many alerts are open, for the tab's title. */
export const openAlerts = new Store(0);

/**
 * The frame of one part of the product: its heading and actions, what needs a person, and its screens.
 * @param {object} props
 * @param {string} props.title
 * @param {Screen[]} props.screens The first is the default.
 * @param {Children} [props.summary]
 * @param {Children} [props.actions]
 * @param {Children} [props.alerts]
 * @param {Record<string, number | undefined>} [props.counts] By screen.
 * @param {Record<string, string | undefined>} [props.keep] Parameters that every screen shares.
 * @param {string} [props.within] When it changes, the screen starts afresh.
 */
export function Area({ title, screens, summary, actions, alerts, counts = {}, keep = {}, within }) {
  const { area, screen, params } = route.value;
  const current = screens.find(({ name }) => name === screen) ?? screens[0];
  const open = useStore(openAlerts);
  const isAbroad = timeZone.value !== Intl.DateTimeFormat().resolvedOptions().timeZone;
  useEffect(() => {
    document.title = `${open ? `(${open}) ` : ""}${t(current.text)} · ${title} · taskyard`;
  });
  useEffect(() => {
    // On a phone, not every tab is in view.
    document.querySelector(".tabs [aria-current]")?.scrollIntoView({ block: "nearest", inline: "nearest" });
  }, [current.name]);
  const tabs = screens.map(
    (each) => html`<a href=${link(`${area}/${each.name}`, keep)} aria-current=${each === current ? "page" : undefined}>
      ${icon(each.icon)}${t(each.text)}${counts[each.name] ? html` <span class="count">${counts[each.name]}</span>` : ""}
    </a>`,
  );
  return html`<div class="area-head"><h1>${title}</h1>${summary}<div class="actions">${actions}</div></div>
    ${alerts} ${screens.length > 1 && html`<nav class="tabs" aria-label=${title}>${tabs}</nav>`}
    <${current.view} key=${within} params=${params} />
    ${isAbroad && html`<p class="hint">${t("Times are in {zone}.", { zone: timeZone.value })}</p>`}`;
}
