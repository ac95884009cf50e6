// Two people edit one thing at once.
import { t } from "../lib/i18n.js";

/** @import { Values } from "./form.js" */

/** Its form shows `theirs` beside what was typed. */
export class Clash extends Error {
  /**
   * @param {Values} theirs
   * @param {string} message
   */
  constructor(theirs, message) {
    super(message);
    this.theirs = theirs;
  }
}

/**
 * A check to make before saving. It throws, once, if someone else has changed a field that the person has changed too.
 * @param {object} opened The thing as the form showed it, with a property for each field.
 * @param {Record<string, (value: any) => string>} [written] For fields that do not hold their property as it is.
 */
export function clashes(opened, written = {}) {
  let seen = opened;
  /** @type {(thing: object, name: string) => string} */
  const textOf = (thing, name) => (written[name] ?? String)(Reflect.get(thing, name) ?? "");
  /**
   * @param {object} present
   * @param {Values} changed
   * @param {string} [news] Anything else that the person must hear first.
   */
  return (present, changed, news) => {
    const names = Object.keys(changed).filter(
      (name) => ![textOf(seen, name), changed[name]].includes(textOf(present, name)),
    );
    seen = present;
    const said = [names.length > 0 && t("Someone changed it meanwhile. Save again to replace that with yours."), news];
    const theirs = Object.fromEntries(names.map((name) => [name, textOf(present, name)]));
    if (said.some(Boolean)) throw new Clash(theirs, said.filter(Boolean).join("\n"));
  };
}
