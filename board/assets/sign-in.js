import { refused, signIn } from "./lib/api.js";
import { t } from "./lib/i18n.js";
import { useStore } from "./lib/store.js";
import { html } from "./lib/view.js";
import { problem } from "./parts/controls.js";
import { field } from "./parts/fields.js";
import { valuesOf } from "./parts/form.js";

export function SignIn() {
  const wasRefused = useStore(refused);
  /** @param {SubmitEvent} event */
  function onSubmit(event) {
    event.preventDefault();
    const { token, keep } = valuesOf(/** @type {HTMLFormElement} */ (event.currentTarget));
    signIn(token, Boolean(keep));
  }
  return html`<form class="card sign-in" onSubmit=${onSubmit}>
    <h1>${t("Sign in")}</h1>
    <p class="soft">${t("Paste a token to see what your agents are doing.")}</p>
    ${wasRefused && problem(new Error(t("That token is not valid, or no longer is. Paste a new one.")))}
    ${field("token", t("Token"), { type: "password", required: true })}
    <label class="check"><input type="checkbox" name="keep" />${t("Stay signed in on this device")}</label>
    <button class="button primary">${t("Sign in")}</button>
    <p class="hint">${t("No token yet? Run this where the service runs:")}</p>
    <code>taskyard token --tenant NAME</code>
  </form>`;
}
