import { moving, standStill } from "../lib/gesture.js";
import { refresh } from "../lib/live.js";
import { Store, useStore } from "../lib/store.js";
import { html } from "../lib/view.js";
import { icon } from "./icon.js";

/** @typedef {{text: string, failed: boolean}} Message */

const message = new Store(/** @type {Message | undefined} */ (undefined));
let timer = 0;

/** @param {string} text */
export function toast(text, failed = false) {
  clearTimeout(timer);
  message.set({ text, failed });
  timer = setTimeout(() => message.set(undefined), failed ? 10_000 : 4000);
}

/**
 * An action that needs no form: does it, and says how it went.
 * @template T
 * @param {() => Promise<T>} action
 * @param {string | ((reply: T) => string)} done
 */
export async function act(action, done) {
  standStill();
  try {
    const reply = await action();
    toast(typeof done === "string" ? done : done(reply));
  } catch (error) {
    toast(/** @type {Error} */ (error).message, true);
  }
  refresh();
  await moving();
}

export function Toast() {
  const shown = useStore(message);
  return html`<div class="toasts" role="status">
    ${shown && html`<p class="toast">${icon(shown.failed ? "triangle-exclamation-point" : "check")}${shown.text}</p>`}
  </div>`;
}
