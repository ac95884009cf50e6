import { h } from "../lib/view.js";

/** @import { Markdown } from "../types.js" */

/**
 * @param {Markdown[number]} node
 * @returns {import("../lib/view.js").Children}
 */
function draw(node) {
  if (typeof node === "string") return node;
  const { tag, href, start, children = [] } = node;
  return h(tag, href ? { href, target: "_blank", rel: "noopener noreferrer" } : { start }, children.map(draw));
}

/** @param {Markdown | undefined} nodes The tree that the service parsed from a user's text. */
export const markdown = (nodes) => (nodes?.length ? h("div", { class: "markdown" }, nodes.map(draw)) : null);
