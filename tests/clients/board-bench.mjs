// Times the board with 500 zones and with plans of 2,000 tasks, and prints a Markdown table.
//
//   TASKYARD_BIN=target/dist/taskyard node tests/clients/board-bench.mjs

import { largeFleet, largePlan, SHAPES } from "./board-scenes.mjs";
import { go, startYard } from "./board-support.mjs";

const FRAMES = 120;

/** In the page: resolves at the first frame that has a match. */
function appears(selector) {
  return new Promise((resolve) => {
    const look = () => (document.querySelector(selector) ? resolve() : requestAnimationFrame(look));
    look();
  });
}

/** In the page: scrolls a little at each frame, as a wheel does, and gives the frames' lengths. */
async function scroll([selector, count]) {
  const frame = () => new Promise(requestAnimationFrame);
  const lengths = [];
  for (let last = await frame(); lengths.length < count; last += lengths.at(-1)) {
    document.querySelector(selector).scrollBy(40, 40);
    lengths.push((await frame()) - last);
  }
  return lengths.sort((a, b) => a - b);
}

async function timed(page, action, selector) {
  const started = performance.now();
  await Promise.all([page.evaluate(appears, selector), action()]);
  return performance.now() - started;
}

async function measure(name, tenant, { path, drawn, scroller, change, changed }) {
  const page = await tenant.open("jobs");
  await page.locator(".empty").waitFor();
  const first = await timed(page, () => go(page, path), drawn);
  const update = await timed(page, change, changed);
  const frames = await page.evaluate(scroll, [scroller, FRAMES]);
  const elements = await page.evaluate(() => document.querySelectorAll("*").length);
  const times = [first, update, frames[FRAMES / 2], frames[FRAMES * 0.95]].map((time) => `${Math.round(time)} ms`);
  console.log(`| ${name} | ${times.join(" | ")} | ${elements} |`);
  if (process.env.BOARD_SHOTS) await page.screenshot({ path: `${process.env.BOARD_SHOTS}/large-${name}.png` });
  await page.context().close();
}

const yard = await startYard();
try {
  console.log("| view | first drawn | a change shown | frame while scrolling, median | 95th percentile | elements |");
  console.log("|---|---|---|---|---|---|");
  const fleet = await yard.tenant();
  await largeFleet(fleet, 500);
  for (const [index, range] of ["day", "week"].entries()) {
    await measure(`500 zones, a ${range}`, fleet, {
      path: `fleet/timeline${range === "week" ? "?range=week" : ""}`,
      drawn: ".bar",
      scroller: ".timeline",
      change: () => fleet.call("task_create_task", { zone_id: `z${index}`, task_type: "spot" }),
      changed: `.bar[title^="Zone ${index + 1} · Spot"]`,
    });
  }
  for (const shape of Object.keys(SHAPES)) {
    const team = await yard.tenant();
    const ids = await largePlan(team, 2000, shape);
    await measure(`2,000 tasks, ${shape}`, team, {
      path: "plans/graph",
      drawn: ".node",
      scroller: ".graph-scroll",
      change: () => team.call("execute_task", { taskId: ids["Step 1"] }),
      changed: ".node.running",
    });
  }
} finally {
  await yard.stop();
}
