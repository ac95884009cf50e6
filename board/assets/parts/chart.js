// A bar chart. The library is fetched when the first one is shown.
import { locale } from "../lib/i18n.js";
import { html, useEffect, useRef, useState } from "../lib/view.js";
import { problem } from "./controls.js";

/** @import { Chart as Drawn } from "../vendor/chart.js" */

/** @typedef {{label: string, tone: import("./controls.js").Tone, values: (number | null)[], hatched?: number}} Series `hatched` is the slant of its stripes. */

/**
 * A series is told by its stripes as well as its colour.
 * @param {string} colour
 * @param {string} background
 * @param {number | undefined} slant
 */
function fill(colour, background, slant) {
  const tile = new OffscreenCanvas(6, 6).getContext("2d");
  if (slant === undefined || !tile) return colour;
  tile.fillStyle = colour;
  tile.fillRect(0, 0, 6, 6);
  tile.globalAlpha = 0.5;
  tile.fillStyle = background;
  tile.fillRect(0, 0, 6, 1.5);
  const pattern = tile.createPattern(tile.canvas, "repeat");
  pattern?.setTransform(new DOMMatrix().rotate(slant));
  return pattern ?? colour;
}

/** @param {{title: string, labels: string[], series: Series[], stacked?: boolean}} props */
export function Chart({ title, labels, series, stacked = false }) {
  const canvas = useRef(/** @type {HTMLCanvasElement | null} */ (null));
  const [state, setState] = useState(/** @type {{chart?: Drawn<"bar">, error?: Error}} */ ({}));
  useEffect(() => {
    const made = import("../vendor/chart.js").then(() => {
      // The library's only self-contained build sets a global.
      const Library = /** @type {typeof Drawn} */ (/** @type {any} */ (globalThis).Chart);
      const chart = canvas.current ? new Library(canvas.current, { type: "bar", data: { datasets: [] } }) : undefined;
      setState({ chart });
      return chart;
    });
    made.catch((error) => setState({ error }));
    return () =>
      void made.then(
        (chart) => chart?.destroy(),
        () => {},
      );
  }, []);

  useEffect(() => {
    const { chart } = state;
    if (!chart) return;
    /** @param {string} name A colour of the style sheet, as the theme resolves it. */
    const colour = (name) => {
      chart.canvas.style.color = `var(--${name})`;
      return getComputedStyle(chart.canvas).color;
    };
    const text = { color: colour("soft"), font: { family: getComputedStyle(chart.canvas).fontFamily } };
    const datasets = series.map(({ label, tone, values, hatched }) => ({
      label,
      data: values,
      backgroundColor: fill(colour(`${tone}-solid`), colour("surface"), hatched),
      borderRadius: 2,
      maxBarThickness: 36,
    }));
    chart.data = { labels, datasets };
    chart.options = {
      animation: false,
      locale: locale(),
      maintainAspectRatio: false,
      interaction: { mode: "index", intersect: false },
      plugins: { legend: { position: "bottom", labels: { ...text, boxWidth: 12, boxHeight: 12 } } },
      scales: {
        x: { stacked, grid: { display: false }, border: { color: colour("line") }, ticks: text },
        y: {
          stacked,
          grid: { color: colour("line") },
          border: { display: false },
          ticks: { ...text, precision: 0, maxTicksLimit: 6 },
        },
      },
    };
    chart.update();
  });

  return html`<section class="card padded">
    <h2>${title}</h2>
    ${problem(state.error)}
    <div class="chart"><canvas ref=${canvas} role="img" aria-label=${title} /></div>
  </section>`;
}
