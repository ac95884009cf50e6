// Drawers and forms are both the browser's own modal dialog, which traps the focus and gives it back.
import { t } from "../lib/i18n.js";
import { html, useId, useLayoutEffect, useRef } from "../lib/view.js";
import { iconButton } from "./controls.js";
import { copy, Toast } from "./toast.js";

/** @import { Children } from "../lib/view.js" */

/** @type {HTMLDialogElement[]} The last is on top. */
const shown = [];

// Left to itself, a browser answers a second Escape by closing a form and the drawer below it, whatever they say.
addEventListener("keydown", (event) => {
  if (event.key !== "Escape" || event.isComposing || shown.length === 0) return;
  event.preventDefault();
  shown.at(-1)?.dispatchEvent(new Event("cancel"));
});

/**
 * It closes only by leaving the page: Escape and the like just ask `close`.
 * @param {{title: string, kind: string, close: () => void, away?: boolean, children: Children}} props While it is
 *   `away` it is not shown, and keeps what it holds.
 */
export function Dialog({ title, kind, close, away, children }) {
  const ref = useRef(/** @type {HTMLDialogElement | null} */ (null));
  const pressed = useRef(/** @type {EventTarget | null} */ (null));
  const id = useId();
  useLayoutEffect(() => {
    const dialog = ref.current;
    if (!dialog || away) return;
    const show = () => dialog.showModal();
    show();
    shown.push(dialog);
    /** @type {HTMLElement | null} */ (
      dialog.querySelector("input, textarea, select, .dialog-body[tabindex]")
    )?.focus();
    // A phone closes it on a second Back gesture, whatever was said to the first.
    dialog.addEventListener("close", show);
    return () => {
      dialog.removeEventListener("close", show);
      dialog.close();
      shown.splice(shown.indexOf(dialog), 1);
    };
  }, [away]);
  /** @param {Event} event */
  function onCancel(event) {
    event.preventDefault();
    close();
  }
  /** @param {Event} event */
  function onPointerDown(event) {
    pressed.current = event.target;
  }
  // The backdrop is the dialog itself. A selection that is dragged out to it began elsewhere.
  const onClick = (/** @type {Event} */ { target }) =>
    kind === "drawer" && target === ref.current && pressed.current === target && close();
  return html`<dialog ref=${ref} class=${kind} aria-labelledby=${id} ...${{ onCancel, onPointerDown, onClick }}>
    <div class="dialog-head">
      <h2 id=${id}>${title}</h2>
      ${kind === "drawer" && iconButton("link", t("Copy link"), () => copy(location.href))}
      ${iconButton("x", t("Close"), close)}
    </div>
    ${children}
  </dialog>`;
}

/** @param {{title: string, close: () => void, children: Children}} props */
export const Drawer = ({ title, close, children }) =>
  html`<${Dialog} title=${title} kind="drawer" close=${close}>
    <div class="dialog-body" tabindex="0" role="group" aria-label=${t("Details")}>${children}</div>
    <${Toast} />
  <//>`;
