// Drawers and forms. Both are the browser's own modal dialog, which traps the focus and gives it back.
import { t } from "../lib/i18n.js";
import { refresh } from "../lib/live.js";
import { Store, useStore } from "../lib/store.js";
import { classes, html, useId, useLayoutEffect, useRef, useState } from "../lib/view.js";
import { button, iconButton, problem } from "./controls.js";
import { Toast, toast } from "./toast.js";

/** @import { Children } from "../lib/view.js" */

/** @param {{title: string, kind: string, close: () => void, onClick?: (event: Event) => void, children: Children}} props */
function Dialog({ title, kind, close, onClick, children }) {
  const ref = useRef(/** @type {HTMLDialogElement | null} */ (null));
  const id = useId();
  useLayoutEffect(() => {
    const dialog = ref.current;
    dialog?.showModal();
    /** @type {HTMLElement | null | undefined} */ (
      dialog?.querySelector("input, textarea, select, .dialog-body[tabindex]")
    )?.focus();
    return () => dialog?.close();
  }, []);
  return html`<dialog ref=${ref} class=${kind} aria-labelledby=${id} onCancel=${close} onClick=${onClick}>
    <div class="dialog-head"><h2 id=${id}>${title}</h2>${iconButton("x", t("Close"), close)}</div>
    ${children}
  </dialog>`;
}

/** @param {{title: string, close: () => void, children: Children}} props */
export function Drawer({ title, close, children }) {
  /** @param {Event} event A click on the backdrop has the dialog itself as its target. */
  const onClick = (event) => event.target === event.currentTarget && close();
  return html`<${Dialog} title=${title} kind="drawer" close=${close} onClick=${onClick}>
    <div class="dialog-body" tabindex="0" role="group" aria-label=${t("Details")}>${children}</div>
    <${Toast} />
  <//>`;
}

const opened = new Store(/** @type {Children} */ (null));

export const closeForm = () => opened.set(null);
export const OpenForm = () => useStore(opened);

/** @typedef {Record<string, string>} Values */

/** @param {HTMLFormElement} form */
export const valuesOf = (form) => /** @type {Values} */ (Object.fromEntries(new FormData(form)));

/**
 * Sends a form, and gives what to say when it is done. `once` makes it safe to press again after a lost reply.
 * @typedef {(values: Values, once: {idempotency_key: string}, changed: Values) => Promise<string>} Submit
 */

/** @typedef {{title: string, action: string, submit: Submit, danger?: boolean, wide?: boolean}} FormProps */

/** @param {FormProps & {children: Children}} props */
function Form({ title, action, submit, danger, wide, children }) {
  const [state, setState] = useState(/** @type {{busy?: boolean, error?: Error}} */ ({}));
  const [key] = useState(() => `board-${crypto.getRandomValues(new Uint32Array(4)).join("-")}`);
  const ref = useRef(/** @type {HTMLFormElement | null} */ (null));
  const first = useRef(/** @type {Values} */ ({}));
  useLayoutEffect(() => {
    if (ref.current) first.current = valuesOf(ref.current);
  }, []);

  /** @param {SubmitEvent} event */
  async function onSubmit(event) {
    event.preventDefault();
    if (state.busy || !ref.current) return;
    const values = valuesOf(ref.current);
    const changed = Object.fromEntries(Object.entries(values).filter(([name, value]) => first.current[name] !== value));
    setState({ busy: true });
    try {
      toast(await submit(values, { idempotency_key: key }, changed));
      closeForm();
      refresh();
    } catch (error) {
      setState({ error: /** @type {Error} */ (error) });
    }
  }

  return html`<${Dialog} title=${title} kind=${classes("modal", wide && "wide")} close=${closeForm}>
    <form ref=${ref} onSubmit=${onSubmit}>
      <div class="dialog-body fields">${children}</div>
      <div class="dialog-foot">
        ${problem(state.error)} ${button(t("Back"), closeForm)}
        <button class="button ${danger ? "danger" : "primary"}" aria-busy=${state.busy}>${action}</button>
      </div>
    </form>
  <//>`;
}

/**
 * @param {FormProps} props
 * @param {Children} fields They are made once, so live updates never disturb what a person is typing.
 */
export const openForm = (props, fields) => opened.set(html`<${Form} ...${props}>${fields}<//>`);
