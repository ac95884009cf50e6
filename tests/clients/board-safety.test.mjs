// Double clicks, interrupted forms, colleagues' edits, and signing out.

import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import {
  complete,
  detail,
  done,
  drawer,
  fill,
  form,
  go,
  gone,
  local,
  plan,
  press,
  see,
  startYard,
  submit,
} from "./board-support.mjs";

let yard;
before(async () => {
  yard = await startYard();
});
after(() => yard.stop());

const named = (page, name) => page.getByRole("button", { name, exact: true }).first();
const field = (page, label) => form(page).getByLabel(label, { exact: true });
const daily = {
  zone_id: "lobby",
  task_type: "routine",
  frequency: "daily",
  time_slots: [{ start: "20:00", end: "21:00" }],
};

/** Two clicks at one spot, with time between them for a reply and for the screen to change. */
async function doubleClick(page, name) {
  const { x, y, width, height } = await named(page, name).boundingBox();
  await page.mouse.click(x + width / 2, y + height / 2);
  await page.waitForTimeout(150);
  await page.mouse.click(x + width / 2, y + height / 2);
}

test("a double click approves, resumes, restores, pauses or releases once", async () => {
  const acme = await yard.tenant();
  for (const name of ["Old", "Older"]) {
    await plan(acme, [{ name }]);
    await acme.call("clear_all_tasks", { confirm: true });
  }
  const ids = await plan(acme, [{ name: "Dig" }, { name: "Sow" }]);
  for (const taskId of Object.values(ids))
    await acme.start("request_approval", { taskId, question: "May I start now?" });
  for (const zone_id of ["a", "b"]) await acme.call("task_pause", { paused: true, zone_id });
  await acme.call("task_create_schedule", daily);
  await acme.call("execute_task", { taskId: ids.Dig, agent: "mole" });

  const page = await acme.open("fleet");
  for (const [path, name, said] of [
    ["plans/approvals", "Approve", "Approved"],
    ["fleet/queue", "Resume: a", "Resumed"],
    ["plans/archive", "Restore 1 task", "Restored 1 task"],
    ["fleet/schedules", "Pause: lobby", "Schedule paused."],
    [`plans/tasks?task=${ids.Dig}`, "Release", "Released"],
  ]) {
    await go(page, path);
    const writes = () => page.requested.filter((url) => /answer|pause|restore|update/.test(url)).length;
    const earlier = writes();
    await doubleClick(page, name);
    await see(page.locator(".toasts"), said);
    await gone(page.locator("[aria-busy]"));
    assert.deepEqual([name, writes() - earlier, await form(page).count()], [name, 1, 0]);
  }
  await done(page);
});

test("every form keeps what was typed through Escape, Back and a new token, until it is discarded", async () => {
  const acme = await yard.tenant();
  const { Dig } = await plan(acme, [{ name: "Dig" }]);
  await acme.call("task_create_task", { zone_id: "lobby", task_type: "spot" });
  const page = await acme.open("fleet");
  const forms = [
    ["fleet/queue", "Raise an emergency", "What happened"],
    ["fleet/queue", "Pause", "Reason"],
    ["fleet/queue", "Move: lobby", "Notes"],
    ["fleet/queue", "Cancel: lobby", "Reason"],
    ["fleet/schedules", "New schedule", "Dates to skip"],
    ["fleet/setup", "Add a robot", "Name"],
    ["plans/tasks", "Add task", "Name"],
    ["alerts/webhooks", "Add a webhook", "URL"],
    ...[
      ["Edit", "Notes"],
      ["Comment", "Comment"],
      ["Block", "Reason"],
      ["Drop", "Reason"],
    ].map((rest) => [`plans/tasks?task=${Dig}`, ...rest]),
  ];
  let subject = "manager";
  for (const [path, opener, label] of forms) {
    await go(page, "jobs");
    await go(page, path);
    await press(page, opener);
    await fill(page, { [label]: "Half a thought" });
    for (let presses = 0; presses < 3; presses++) await page.keyboard.press("Escape");
    await press(form(page), "Keep editing");
    await page.goBack();

    yard.server.run("revoke", "--tenant", acme.name, "--subject", subject);
    subject += "+";
    await page.getByLabel("Token").fill(`"Authorization": "Bearer ${yard.server.token(acme.name, "admin", subject)}",`);
    await page.keyboard.press("Enter");
    await field(page, label).waitFor();
    assert.equal(await field(page, label).inputValue(), "Half a thought", opener);
    await page.keyboard.press("Escape");
    await press(form(page), "Discard");
    await gone(form(page));
  }
  await page.context().close();
});

test("a form saves in the project in which it was opened, with the dependency that Enter chose", async () => {
  const acme = await yard.tenant();
  const shop = await acme.agent("developer", "admin", "shop");
  await plan(acme, [{ name: "Other" }]);
  const { Dig } = await plan(shop, [{ name: "Dig" }]);
  const page = await acme.open("plans/tasks?project=shop");
  await see(page, "Dig");
  await press(page, "Add task");
  await go(page, "plans/tasks?project=default");
  await see(form(page), "In the project shop");
  await fill(page, { Name: "Build", Description: "Lay every brick", "Find a task": "dig" });
  await named(form(page), "T-1 Dig").waitFor();
  await page.keyboard.press("Enter");
  await submit(page, "Add task");
  assert.deepEqual((await detail(shop, "Build")).dependencies, [{ taskId: Dig }]);
  await done(page);
});

test("a late reply leaves the next form alone, and a lost one is owned up to", async () => {
  const acme = await yard.tenant();
  const page = await acme.open("plans/tasks");
  const [sent, release] = [Promise.withResolvers(), Promise.withResolvers()];
  await page.route("**/split_tasks*", (route) => sent.resolve(release.promise.then(() => route.continue())), {
    times: 1,
  });
  await named(page, "Add task").click();
  await fill(page, { Name: "First", Description: "The first of two" });
  await press(form(page), "Add task");
  await page.keyboard.press("Escape");
  await named(form(page), "Discard").press("Enter");
  await named(page, "Add task").click();
  await fill(page, { Name: "Second", Description: "The second of two" });
  release.resolve();
  await sent.promise;
  await page.getByText("Task added").waitFor({ state: "attached" });
  assert.equal(await field(page, "Name").inputValue(), "Second");

  await page.route("**/split_tasks*", (route) => route.fetch().then(() => route.abort()), { times: 1 });
  await field(page, "Name").press("Enter");
  await see(form(page), "cannot be reached");
  await fill(page, { Name: "Second, reworded" });
  await field(page, "Name").press("Enter");
  await see(form(page), "Your first try was saved");
  assert.equal((await acme.call("list_tasks", { status: "all" })).tasks.length, 2);
  await page.context().close();
});

test("an edit merges an agent's tags, shows its notes before replacing them, and can reopen", async () => {
  const acme = await yard.tenant();
  const { Dig: taskId } = await plan(acme, [{ name: "Dig", tags: ["old"] }]);
  const page = await acme.open(`plans/tasks?task=${taskId}`);
  await press(page, "Edit");
  await fill(page, { Tags: "mine", Notes: "My note" });
  await acme.call("update_task", { taskId, addTags: ["theirs"], notes: "Their note" });
  await complete(acme, taskId);
  await field(page, "Name").press("Enter");
  await see(form(page), /Notes now reads: Their note.*Save again to reopen it/s);
  assert.equal((await detail(acme, taskId)).notes, "Their note");
  await submit(page, "Save");
  const { notes, tags, state } = await detail(acme, taskId);
  assert.deepEqual([notes, tags, state], ["My note", ["theirs", "mine"], "ready"]);
  await done(page);
});

test("two people's dates to skip are both kept, and a move into the past or a blank reason is refused", async () => {
  const acme = await yard.tenant();
  const { schedule_id } = (await acme.call("task_create_schedule", { ...daily, zone_id: "gym" })).schedule;
  const slot = { scheduled_start: local("22:00"), scheduled_end: local("23:00") };
  await acme.call("task_create_task", { zone_id: "lobby", task_type: "spot", ...slot });
  const { Dig } = await plan(acme, [{ name: "Dig" }]);
  const page = await acme.open("fleet/schedules");
  await press(page, "Edit: gym");
  await acme.call("task_update_schedule", { schedule_id, updates: { add_except_dates: ["2090-01-01"] } });
  await submit(page, "Save", { "Dates to skip": "2090-01-02" });
  const { except_dates } = (await acme.call("task_get_schedule", { schedule_id })).schedule;
  assert.deepEqual(except_dates, ["2090-01-01", "2090-01-02"]);

  await go(page, "fleet/queue");
  await press(page, "Move: lobby");
  await fill(page, { Start: local("01:00") });
  await press(form(page), "Save");
  await see(form(page), "That slot has already ended");
  await page.keyboard.press("Escape");
  await named(form(page), "Discard").press("Enter");

  await go(page, `plans/tasks?task=${Dig}`);
  await press(page, "Block");
  await fill(page, { Reason: "   " });
  await press(form(page), "Block");
  await form(page).locator("textarea:invalid").waitFor();
  await done(page);
});

test("a task's address names its project, and signing out leaves nothing in any tab", async () => {
  const acme = await yard.tenant();
  await plan(await acme.agent("developer", "admin", "shop"), [{ name: "Sell" }]);
  const page = await acme.open("plans/tasks?search=sell");
  await page.getByRole("link", { name: "Sell" }).click();
  await see(drawer(page), "Created");
  assert.match(page.url(), /project=shop/);
  await page.keyboard.press("Escape");

  const second = await page.context().newPage();
  await second.goto(`${yard.server.url}/board`);
  await second.getByLabel("Stay signed in on this device").check();
  await second.getByLabel("Token").fill(yard.server.token(acme.name));
  await second.keyboard.press("Enter");
  await see(second, "Live");
  const third = await page.context().newPage();
  await third.goto(`${yard.server.url}/board#token=not.a.token`);
  await see(third, "That token is not valid");
  await third.reload();
  await see(third, "Live");

  await press(page, "Sign out");
  for (const tab of [page, second, third]) {
    await tab.getByLabel("Token").waitFor();
    assert.doesNotMatch(
      await tab.evaluate(() => JSON.stringify([location.hash, localStorage, sessionStorage])),
      /token|shop|sell/,
    );
  }
  await page.context().close();
});
