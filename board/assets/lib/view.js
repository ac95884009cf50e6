// The view library. Everything reaches the page as nodes and text: no file of the board parses HTML.
import htm from "../vendor/htm.js";
import { h } from "../vendor/preact.js";

export { useEffect, useId, useLayoutEffect, useMemo, useRef, useState } from "../vendor/hooks.js";
export { h, render } from "../vendor/preact.js";

/** @typedef {import("preact").ComponentChildren} Children */

export const html = htm.bind(h);

/** @param {unknown[]} names Those that are not false or empty become the `class` attribute. */
export const classes = (...names) => names.filter(Boolean).join(" ");
