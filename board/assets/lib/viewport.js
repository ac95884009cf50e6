import { useLayoutEffect, useRef, useState } from "./view.js";

/** Changes smaller than this many pixels draw nothing again. Whoever culls to the viewport leaves this margin. */
export const STEP = 200;

/** The part of a scrolling element that is in view, so that a large picture draws only that. */
export function useViewport() {
  const ref = useRef(/** @type {HTMLElement | null} */ (null));
  const [view, setView] = useState({ left: 0, top: 0, width: innerWidth, height: innerHeight });
  useLayoutEffect(() => {
    const element = ref.current;
    if (!element) return;
    const measure = () => {
      const next = {
        left: Math.floor(element.scrollLeft / STEP) * STEP,
        top: Math.floor(element.scrollTop / STEP) * STEP,
        width: element.clientWidth,
        height: element.clientHeight,
      };
      setView((old) => (JSON.stringify(old) === JSON.stringify(next) ? old : next));
    };
    const observer = new ResizeObserver(() => requestAnimationFrame(measure));
    observer.observe(element);
    element.addEventListener("scroll", measure, { passive: true });
    return () => observer.disconnect();
  }, []);
  return { ref, view };
}
