// From an empty tenant to a planned night and its report, and from no project to one with work in it.

import assert from "node:assert/strict";
import { text } from "node:stream/consumers";
import { after, before, test } from "node:test";
import { done, drawer, fill, form, go, local, plan, press, see, startYard, submit } from "./board-support.mjs";

let yard;
before(async () => {
  yard = await startYard();
});
after(() => yard.stop());

test("a manager sets a building up, sees its forecast and plan, and deletes a schedule with its task", async () => {
  const acme = await yard.tenant();
  const page = await acme.open("fleet/timeline");
  await page.getByRole("link", { name: "Set up the fleet" }).click();
  await press(page, "Change");
  await submit(page, "Save", { "Handing out work": "planned" });
  await press(page, "Add a zone");
  await submit(page, "Save", { Id: "car", Name: "Car park", Building: "hq", Floor: "B1" });
  await page.getByRole("row", { name: /Car park.*hq.*-1/ }).waitFor();
  await press(page, "Add a zone");
  await fill(page, { Id: "car", Name: "Canteen" });
  await press(form(page), "Save");
  await see(form(page), "“car” is taken");
  await submit(page, "Save", { Id: "canteen", Building: "hq" });
  await press(page, "New schedule");
  await submit(page, "Create schedule", { Zone: "car", "Start of slot 1": "20:00", "End of slot 1": "22:00" });

  await go(page, "fleet/forecast");
  await page
    .getByRole("row", { name: /Car park.*No robot/ })
    .first()
    .waitFor();
  await go(page, "fleet/setup");
  await press(page, "Add a robot");
  await submit(page, "Save", { Id: "r1", Name: "Atlas", Abilities: "mop, Wet Vac", "Minutes on a charge": "240" });
  await press(page, "Edit: Atlas");
  await submit(page, "Save", { Floor: "2" });
  const [{ abilities, floor, runtime_minutes }] = (await acme.call("task_list_robots")).robots;
  assert.deepEqual([abilities, floor, runtime_minutes], [["mop", "wet_vac"], 2, 240]);
  await go(page, "fleet/forecast");
  await see(page.locator(".tiles"), "100%");

  await acme.call("task_generate_daily_tasks", { date: local("00:00").slice(0, 10) });
  await go(page, "fleet/queue");
  await page
    .getByRole("row", { name: /Car park.*r1 at 20:00/ })
    .first()
    .waitFor();
  await go(page, "fleet/schedules");
  await press(page, "Delete: Car park");
  await submit(page, "Delete");
  assert.equal((await acme.call("task_list_tasks", { status: "pending" })).total, 0);
  await done(page);
});

test("the service report leads with the share in its window, and comes as CSV and on paper", async () => {
  const acme = await yard.tenant();
  await acme.call("task_put_zones", { zones: [{ zone_id: "gym", name: "Gym", building_id: "hq" }] });
  const time_slots = ["12:00-16:00", "16:00-17:00"].map((slot) => ({ start: slot.slice(0, 5), end: slot.slice(6) }));
  await acme.call("task_create_schedule", { zone_id: "gym", task_type: "routine", frequency: "daily", time_slots });
  await acme.call("task_generate_daily_tasks", { date: local("00:00").slice(0, 10) });
  const { task_id } = (await acme.call("task_claim_next", { robot_id: "r1" })).task;
  await acme.call("task_update_status", { task_id, status: "in_progress" });
  await acme.call("task_update_status", { task_id, status: "completed", completion_rate: 100 });
  const [later] = (await acme.call("task_list_tasks", { status: "pending" })).tasks;
  await acme.call("task_update_status", { task_id: later.task_id, status: "cancelled" });

  const page = await acme.open("fleet/report?building=hq", { scope: "fleet:read" });
  await see(page.locator(".tiles"), "50%");
  await see(page.getByRole("table", { name: "Exceptions" }), "Missed");
  const [file] = await Promise.all([page.waitForEvent("download"), press(page, "CSV")]);
  assert.match(await text(await file.createReadStream()), /Gym/);
  await page.emulateMedia({ media: "print" });
  await see(page, "Service report · hq");
  assert.equal(await page.locator("nav, button").filter({ visible: true }).count(), 0);
  await done(page);
});

test("a lead starts a project, and assigns and removes a task", async () => {
  const acme = await yard.tenant();
  await plan(acme, [{ name: "Other" }]);
  const page = await acme.open("plans/tasks");
  await see(page, "Other");
  await press(page, "New project");
  await submit(page, "Create project", { Name: "shop" });
  await see(page, "This project has no tasks yet");
  await page.locator(".empty").getByRole("button", { name: "Add task" }).click();
  await submit(page, "Add task", { Name: "Sell", Description: "Sell the first thing" });
  await page.getByRole("link", { name: "Sell" }).click();
  await press(page, "Assign");
  await submit(page, "Assign", { Assignee: "ann" });
  const shop = await acme.agent("developer", "admin", "shop");
  assert.equal((await shop.call("get_task_detail", { taskId: "Sell" })).task.assignee, "ann");
  await press(page, "Remove");
  await submit(page, "Remove");
  await see(drawer(page).locator(".drawer-lead"), "Archived");
  await press(drawer(page), "Restore");
  await see(drawer(page).locator(".drawer-lead"), "Ready");
  await done(page);
});
