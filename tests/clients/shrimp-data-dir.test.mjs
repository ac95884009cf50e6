// A Shrimp user changes the command in the client's configuration, keeps its variables, and carries on.

import assert from "node:assert/strict";
import { mkdirSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { draft, Scratch, split } from "./shrimp.mjs";

const SAMPLE = readFileSync(join(import.meta.dirname, "../shrimp/fixtures/tasks.json"), "utf8");
const SAMPLE_NAMES = JSON.parse(SAMPLE).tasks.map((task) => task.name);

/** Every file under a folder, with its time and content. */
function contents(folder) {
  return readdirSync(folder, { recursive: true }).map((name) => {
    const stat = statSync(join(folder, name));
    return [name, stat.mtimeMs, stat.isFile() && readFileSync(join(folder, name), "utf8")];
  });
}

for (const [place, dataDir, root] of [
  ["an absolute DATA_DIR", (scratch) => scratch.path("kept")],
  ["an absolute DATA_DIR with a root", (scratch) => scratch.path("kept"), "shop"],
  ["an absolute DATA_DIR with a root that its URI escapes", (scratch) => scratch.path("kept"), "my 商店"],
  ["a DATA_DIR relative to the root", () => ".shrimp", "shop"],
  ["a DATA_DIR relative to a root that its URI escapes", () => ".shrimp", "my 商店"],
  ["the root's data folder, with no DATA_DIR", () => undefined, "shop"],
]) {
  test(`the plan is found where Shrimp put it: ${place}`, async (t) => {
    const scratch = new Scratch(t);
    const [env, folder] = [dataDir(scratch) ? { DATA_DIR: dataDir(scratch) } : {}, root && scratch.path(root)];
    if (folder) mkdirSync(folder);
    const shrimp = await scratch.shrimp(env, folder);
    await shrimp.ok("split_tasks", split("append", draft("Made in Shrimp")));
    assert.deepEqual(await (await scratch.taskyard(env, folder)).names(), ["Made in Shrimp"]);
  });
}

test("a root's own folder in DATA_DIR wins over the plan in DATA_DIR itself", async (t) => {
  const scratch = new Scratch(t);
  scratch.write("kept/tasks.json", SAMPLE);
  scratch.write("kept/shop/tasks.json", '{"tasks": []}');
  const env = { DATA_DIR: scratch.path("kept") };
  assert.deepEqual(await (await scratch.taskyard(env, scratch.path("shop"))).names(), []);
  assert.deepEqual(await (await scratch.taskyard(env, scratch.path("blog"))).names(), SAMPLE_NAMES);
});

for (const [place, root] of [["with no root"], ["under one root", "shop"]]) {
  test(`two absolute DATA_DIRs are two plans, whatever the working folder, ${place}`, async (t) => {
    const scratch = new Scratch(t);
    scratch.write("work/tasks.json", SAMPLE);
    const start = (name, cwd) =>
      scratch.taskyard({ DATA_DIR: scratch.path(name) }, root && scratch.path(root), [], cwd);
    assert.deepEqual(await (await start("work", "/")).names(), SAMPLE_NAMES);
    await (await start("home", "/")).ok("split_tasks", split("clearAllTasks", draft("Paint the fence")));
    await (await start("work", "/")).ok("split_tasks", split("append", draft("Added here")));

    rmSync(scratch.path("work"), { recursive: true });
    assert.deepEqual(await (await start("work", scratch.folder)).names(), [...SAMPLE_NAMES, "Added here"]);
    assert.deepEqual(await (await start("home", scratch.folder)).names(), ["Paint the fence"]);
  });
}

test("as in Shrimp's git version, two roots share the plan that lies in DATA_DIR itself", async (t) => {
  const scratch = new Scratch(t);
  scratch.write("kept/tasks.json", SAMPLE);
  const env = { DATA_DIR: scratch.path("kept") };
  await (await scratch.taskyard(env, scratch.path("shop"))).ok("split_tasks", split("append", draft("Added here")));
  assert.deepEqual(await (await scratch.taskyard(env, scratch.path("blog"))).names(), [...SAMPLE_NAMES, "Added here"]);
});

test("a folder's plan goes on with the first DATA_DIR that is used there, and with no other", async (t) => {
  const scratch = new Scratch(t);
  await (await scratch.taskyard()).ok("split_tasks", split("append", draft("Made before")));
  const names = async (name) => (await scratch.taskyard({ DATA_DIR: scratch.path(name) })).names();
  assert.deepEqual(
    [await names("work"), await names("home"), await names("work")],
    [["Made before"], [], ["Made before"]],
  );
});

test("the sub-agent that the git version gave a task is named when the task starts", async (t) => {
  const scratch = new Scratch(t);
  scratch.write("kept/tasks.json", JSON.stringify({ tasks: [{ ...draft("Style it"), agent: "frontend" }] }));
  assert.match(await (await scratch.taskyard({ DATA_DIR: "kept" })).text("next_task"), /sub-agent "frontend"/);
});

test("with no DATA_DIR, another program's data/tasks.json is left alone", async (t) => {
  const scratch = new Scratch(t);
  scratch.write("data/tasks.json", '{"tasks": [{"id": 1, "name": "Buy milk", "status": "todo"}]}');
  assert.deepEqual(await (await scratch.taskyard()).names(), []);
  assert.deepEqual(await (await scratch.taskyard({ DATA_DIR: "data" })).names(), ["Buy milk"]);
});

test("rules and backups come too, even for an executor, and Shrimp's files are never changed", async (t) => {
  const scratch = new Scratch(t);
  scratch.write("shop/.shrimp/tasks.json", SAMPLE);
  const backup = { tasks: [{ id: "old", name: "Zebra crossing", status: "completed" }] };
  scratch.write("shop/.shrimp/memory/tasks_memory_2025-05-01T10-00-00.json", JSON.stringify(backup));
  scratch.write("shop/shrimp-rules.md", "Indent with three spaces.");
  const before = contents(scratch.path("shop"));

  const yard = await scratch.taskyard({ DATA_DIR: ".shrimp" }, scratch.path("shop"), ["--scope", "plans:execute"]);
  assert.match(await yard.text("next_task"), /点餐接口[\s\S]*Indent with three spaces/);
  assert.equal((await yard.data("query_task", { query: "zebra" })).tasks[0].state, "archived");
  await yard.close();
  assert.match(yard.log, /Zebra crossing.*it has no createdAt/);
  assert.deepEqual(contents(scratch.path("shop")), before);
});

test("four processes that start at once import it once", async (t) => {
  const scratch = new Scratch(t);
  scratch.write("kept/tasks.json", SAMPLE);
  const yards = await Promise.all([1, 2, 3, 4].map(() => scratch.taskyard({ DATA_DIR: scratch.path("kept") })));
  for (const names of await Promise.all(yards.map((yard) => yard.names()))) assert.deepEqual(names, SAMPLE_NAMES);
  await Promise.all(yards.map((yard) => yard.close()));
  assert.equal(yards.filter((yard) => /"tasks":3|tasks=3/.test(yard.log)).length, 1);
});

test("it is not imported again once the plan has moved on", async (t) => {
  const scratch = new Scratch(t);
  scratch.write("kept/tasks.json", SAMPLE);
  scratch.write("shrimp-rules.md", "Indent with three spaces.");
  const first = await scratch.taskyard({ DATA_DIR: scratch.path("kept") });
  await first.ok("split_tasks", split("clearAllTasks", draft("Afresh")));
  await first.ok("init_project_rules", { rules: "" });
  await first.close();

  scratch.write("kept/tasks.json", '{"tasks": [{"name": "Added in Shrimp since"}]}');
  const second = await scratch.taskyard({ DATA_DIR: "./kept/" });
  assert.deepEqual(await second.names(), ["Afresh"]);
  assert.equal((await second.data("init_project_rules")).rules ?? null, null);
});

test("an unreadable file is logged with its line, and imported once it is mended", async (t) => {
  const scratch = new Scratch(t);
  scratch.write("kept/tasks.json", SAMPLE.replace('"2.1",', '"2.1",,'));
  const first = await scratch.taskyard({ DATA_DIR: "kept" });
  assert.deepEqual(await first.names(), []);
  await first.close();
  assert.match(first.log, /tasks\.json, line 2: this is not JSON/);

  scratch.write("kept/tasks.json", SAMPLE);
  assert.deepEqual(await (await scratch.taskyard({ DATA_DIR: "kept" })).names(), SAMPLE_NAMES);
});

test("TEMPLATES_USE picks a language, or a set in DATA_DIR", async (t) => {
  const scratch = new Scratch(t);
  const ask = { description: "Build a small web shop." };
  assert.doesNotMatch(await (await scratch.taskyard()).text("plan_task", ask), /\p{Script=Han}/u);
  assert.match(await (await scratch.taskyard({ TEMPLATES_USE: "zh" })).text("plan_task", ask), /\p{Script=Han}/u);

  scratch.write("shop/.shrimp/pirate/planTask/index.md", "Arr! {description}");
  const env = { DATA_DIR: ".shrimp", TEMPLATES_USE: "pirate" };
  const yard = await scratch.taskyard(env, scratch.path("shop"));
  assert.equal(await yard.text("plan_task", ask), "Arr! Build a small web shop.");
});

test("MCP_PROMPT_<TOOL> replaces a tool's text, and _APPEND adds to it", async (t) => {
  const scratch = new Scratch(t);
  const env = { MCP_PROMPT_PLAN_TASK: "Plan:\\n{description}", MCP_PROMPT_EXECUTE_TASK_APPEND: "Commit as {name}." };
  const yard = await scratch.taskyard(env);
  assert.equal(await yard.text("plan_task", { description: "Build a web shop." }), "Plan:\nBuild a web shop.");
  const [{ id }] = (await yard.data("split_tasks", split("append", draft("Schema")))).tasks;
  assert.match(await yard.text("execute_task", { taskId: id }), /How to do Schema[\s\S]*\n\nCommit as Schema\.$/);
});
