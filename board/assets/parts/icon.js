import { h } from "../lib/view.js";
import icons from "../vendor/icons.js";

/** @typedef {keyof typeof icons} IconName */

/** @param {IconName} name It is decoration: a text always stands beside it. */
export function icon(name) {
  const shapes = /** @type {[string, {}][]} */ (icons[name]).map(([tag, attributes]) => h(tag, attributes));
  return h("svg", { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" }, shapes);
}
