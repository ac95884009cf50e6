import { useLayoutEffect, useState } from "./view.js";

/**
 * A value that components share.
 * @template T
 */
export class Store {
  /** @type {Set<() => void>} */
  #listeners = new Set();

  /** @param {T} value */
  constructor(value) {
    this.value = value;
  }

  /** @param {T} value */
  set(value) {
    if (value === this.value) return;
    this.value = value;
    for (const listener of [...this.#listeners]) listener();
  }

  /** @param {() => void} listener */
  listen(listener) {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }
}

/**
 * The store's value, drawing the component again when it changes.
 * @template T
 * @param {Store<T>} store
 */
export function useStore(store) {
  const [, redraw] = useState({});
  useLayoutEffect(() => store.listen(() => redraw({})), [store]);
  return store.value;
}

/**
 * A text that outlives the page, and that tabs share unless it is a session's.
 * Where the browser refuses storage, it lasts until a reload.
 * @param {string} name
 * @param {string} fallback
 * @param {"localStorage" | "sessionStorage"} shelf
 */
export function remembered(name, fallback, shelf = "localStorage") {
  const key = `taskyard.${name}`;
  const store = new Store(fallback);
  try {
    const storage = window[shelf];
    store.set(storage.getItem(key) ?? fallback);
    store.listen(() => (store.value ? storage.setItem(key, store.value) : storage.removeItem(key)));
    addEventListener("storage", (event) => {
      if (event.storageArea === storage && event.key === key) store.set(event.newValue ?? fallback);
    });
  } catch {
    // Storage is switched off.
  }
  return store;
}

/**
 * A person's taste. Storage is by port and a cookie is not, so it also holds for a local board that starts on another.
 * @param {string} name
 * @param {string} fallback
 */
export function preferred(name, fallback) {
  const [store, key] = [remembered(name, fallback), `taskyard.${name}`];
  store.set(document.cookie.match(`(?:^|; )${key}=(\\w*)`)?.[1] ?? store.value);
  store.listen(() => {
    // biome-ignore lint/suspicious/noDocumentCookie: the Cookie Store is only for https.
    document.cookie = `${key}=${store.value}; max-age=31536000; samesite=strict`;
  });
  return store;
}
