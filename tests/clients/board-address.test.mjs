// The address is the whole state, and signing out leaves none.

import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { done, drawer, go, plan, press, see, startYard, told } from "./board-support.mjs";

let yard;
before(async () => {
  yard = await startYard();
});
after(() => yard.stop());

test("a copied link opens its task for a colleague, and a picked project is kept", async () => {
  const acme = await yard.tenant();
  await plan(acme, [{ name: "Other" }]);
  await plan(await acme.agent("developer", "admin", "shop"), [{ name: "Sell" }]);
  const page = await acme.open("plans/tasks", { permissions: ["clipboard-read", "clipboard-write"] });
  await see(page, "Other");
  await page.getByLabel("Project").selectOption("shop");
  await see(page, "Sell");
  for (const name of ["Jobs", "Plans"]) await page.getByRole("link", { name, exact: true }).click();
  await page.getByRole("link", { name: "Sell" }).click();
  await press(page, "Copy link");
  await told(page, "Copied");

  const colleague = await acme.open("jobs");
  await colleague.goto(await page.evaluate(() => navigator.clipboard.readText()));
  await see(drawer(colleague), "All that it takes to Sell.");
  await Promise.all([done(page), done(colleague)]);
});

test("a link to a project that was cleared opens it, and points to its archive", async () => {
  const acme = await yard.tenant();
  const shop = await acme.agent("developer", "admin", "shop");
  await Promise.all([plan(acme, [{ name: "Other" }]), plan(shop, [{ name: "Sell" }])]);
  await shop.call("clear_all_tasks", { confirm: true });
  const page = await yard.blankPage();
  await page.goto(`${yard.server.url}/board#token=${yard.server.token(acme.name)}&project=shop`);
  await page.getByRole("link", { name: "See the archive" }).click();
  await see(page, "Sell");
  await done(page);
});

test("a token that could not have started a job cannot cancel it, though it has its subject", async () => {
  const acme = await yard.tenant();
  const job = await acme.start("task_claim_next", { robot_id: "r1", wait_seconds: 600 });
  const page = await acme.open("fleet", { scope: "fleet:read" });
  await go(page, "jobs");
  await see(page, /Work for a robot|Nothing is waiting/);
  assert.equal(await page.getByRole("button", { name: /^Cancel/ }).count(), 0);
  const headers = { authorization: `Bearer ${yard.server.token(acme.name, "fleet:read", "manager")}` };
  await fetch(`${yard.server.url}/api/jobs/${job}/cancel`, { method: "POST", headers });
  assert.equal((await acme.request("tasks/get", { taskId: job })).status, "working");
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
