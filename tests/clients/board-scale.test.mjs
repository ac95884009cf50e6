// A large fleet and a large plan are whole, yet the page holds only what is in view. board-bench.mjs has the times.

import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { largeFleet, largePlan } from "./board-scenes.mjs";
import { done, go, press, see, startYard } from "./board-support.mjs";

const MOST_ELEMENTS = 10_000;

let yard;
before(async () => {
  yard = await startYard();
});
after(() => yard.stop());

const toTheEnd = (element) => element.scrollTo(element.scrollWidth, element.scrollHeight);

async function staysSmall(page) {
  const count = await page.evaluate(() => document.querySelectorAll("*").length);
  assert.ok(count < MOST_ELEMENTS, `${count} elements`);
}

test("the last of 500 zones can be reached in a day and in a week", async () => {
  const acme = await yard.tenant();
  await largeFleet(acme, 500);
  const page = await acme.open("fleet/timeline");
  await see(page, "Zone 1");
  await page.locator(".timeline").evaluate(toTheEnd);
  await page.getByRole("link", { name: /^Zone 500 .*Pending · 21:00–23:00/ }).waitFor();
  await staysSmall(page);
  await press(page, "Week");
  await see(page.locator(".ruler"), "Mon");
  await page.locator(".timeline").evaluate(toTheEnd);
  await see(page, "Zone 500");
  await staysSmall(page);
  await done(page);
});

test("a plan of 2,000 tasks is laid out to its end, and searched", async () => {
  const acme = await yard.tenant();
  await largePlan(acme, 2000, "chain with one root");
  const page = await acme.open("plans/graph");
  await see(page, "Step 1");
  await page.locator(".graph-scroll").evaluate(toTheEnd);
  await see(page, "Step 2000");
  await press(page, "Go to the current work");
  await see(page, /^Step 1$/);
  await staysSmall(page);
  await go(page, "plans/tasks");
  await see(page, "Showing 100 of 2,000");
  await page.getByLabel("Search tasks").fill("1777");
  await page.getByRole("link", { name: "Step 1777" }).waitFor();
  await done(page);
});
