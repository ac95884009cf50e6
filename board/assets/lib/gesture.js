// One gesture is one action, on the thing that was seen.

/** A second click this soon and this near is part of the first. */
const DOUBLE_CLICK = { milliseconds: 400, pixels: 16 };
/** How long the screen stands still after an action, so that nothing slides under the pointer. */
const MOMENT_MS = 500;

let last = { at: -Infinity, x: 0, y: 0 };
let stillUntil = 0;

/** @param {MouseEvent} event What the second click lands on may be anything, such as a form that the first opened. */
function dropSecondClick(event) {
  // The keyboard's clicks have no place.
  if (event.detail === 0) return;
  const isNear = Math.hypot(event.clientX - last.x, event.clientY - last.y) <= DOUBLE_CLICK.pixels;
  if (isNear && event.timeStamp - last.at < DOUBLE_CLICK.milliseconds) {
    event.preventDefault();
    event.stopPropagation();
  } else if (event.target instanceof Element && event.target.closest(".button:not(.square), dialog .button, a.name")) {
    // Zooming and stepping through days are meant to be repeated.
    last = { at: event.timeStamp, x: event.clientX, y: event.clientY };
  }
}
addEventListener("click", dropSecondClick, { capture: true });
// Whoever has typed or pressed a key since has begun another gesture.
for (const name of ["input", "keyup"]) {
  addEventListener(name, () => Object.assign(last, { at: -Infinity }), { capture: true });
}

export function standStill() {
  stillUntil = performance.now() + MOMENT_MS;
}

/** Resolves when the screen may change again. */
export async function moving() {
  while (performance.now() < stillUntil) {
    await new Promise((resume) => setTimeout(resume, stillUntil - performance.now()));
  }
}

/**
 * A button's handler, which takes no further press until what it began has ended.
 * @param {(event: MouseEvent) => unknown} action
 */
export const whileBusy = (action) => async (/** @type {MouseEvent} */ event) => {
  const pressed = /** @type {HTMLElement} */ (event.currentTarget);
  if (pressed.getAttribute("aria-busy")) return;
  const outcome = action(event);
  if (!(outcome instanceof Promise)) return;
  pressed.setAttribute("aria-busy", "true");
  await outcome.finally(() => pressed.removeAttribute("aria-busy"));
};
