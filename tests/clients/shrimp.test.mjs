// Holds `taskyard stdio` to the real Shrimp Task Manager, through the official TypeScript SDK.

import assert from "node:assert/strict";
import { test } from "node:test";
import { draft, Scratch, split } from "./shrimp.mjs";

const PROJECT = ["--tenant", "default", "--project", "shop"];
const TEXTS = ["description", "notes", "implementationGuide", "verificationCriteria", "analysisResult", "summary"];
const PASSED = "It is done as described, and all of its tests pass.";

/** Both servers, each with an empty plan. */
async function both(t) {
  const scratch = new Scratch(t);
  const [shrimp, yard] = await Promise.all([
    scratch.shrimp({ DATA_DIR: scratch.path("shrimp") }),
    scratch.taskyard({}, undefined, PROJECT),
  ]);
  await shrimp.ok("list_tasks", { status: "all" });
  return { scratch, shrimp, yard };
}

/** A plan by task name, without the ids and times that each server makes for itself. */
function comparable(tasks) {
  const nameOf = ({ taskId }) => tasks.find((task) => task.id === taskId)?.name ?? `missing: ${taskId}`;
  const entry = (task) => ({
    ...Object.fromEntries(TEXTS.map((field) => [field, task[field]])),
    status: task.status,
    dependencies: task.dependencies.map(nameOf),
    relatedFiles: task.relatedFiles,
    completed: "completedAt" in task,
  });
  assert.equal(new Set(tasks.map((task) => task.name)).size, tasks.length);
  return Object.fromEntries(tasks.map((task) => [task.name, entry(task)]));
}

function idsOf(tasks) {
  return (name) => tasks.find((task) => task.name === name).id;
}

const schemaFile = { path: "db/schema.sql", type: "CREATE", description: "The tables", lineStart: 1, lineEnd: 30 };
const on = (name, more) => (id) => ({ taskId: id(name), ...more });
const REFUSED = true;

/** Each step: a tool, its arguments, the plan that it leaves as `name:status<dependencies`, and whether it is refused. */
const CONVERSATION = [
  [
    "plan_task",
    { description: "Build a small web shop.", requirements: "Use SQLite.", existingTasksReference: true },
    "",
  ],
  ["analyze_task", { summary: "A small web shop.", initialConcept: "Tables, an API and pages. ".repeat(3) }, ""],
  ["reflect_task", { summary: "A small web shop.", analysis: "The API reads the tables. ".repeat(5) }, ""],
  ["split_tasks", split("clearAllTasks", draft("Sketch")), "Sketch:pending"],
  [
    "split_tasks",
    {
      ...split(
        "clearAllTasks",
        draft("API", { dependencies: ["Schema"], notes: "JSON only." }),
        draft("Schema", { relatedFiles: [schemaFile], verificationCriteria: "It migrates twice." }),
      ),
      globalAnalysisResult: "A shop for one seller.",
    },
    "API:pending<Schema Schema:pending",
  ],
  [
    "split_tasks",
    (id) => split("append", draft("页面", { dependencies: ["API", id("Schema")] })),
    "API:pending<Schema Schema:pending 页面:pending<API,Schema",
  ],
  ["split_tasks", split("append", draft("Twin"), draft("Twin")), undefined, REFUSED],
  ["split_tasks", { updateMode: "overwrite", tasksRaw: '[{"name": "Cut o' }, undefined, REFUSED],
  ["execute_task", on("API"), undefined, REFUSED],
  ["verify_task", on("Schema", { score: 95, summary: PASSED }), undefined, REFUSED],
  ["execute_task", on("Schema"), "API:pending<Schema Schema:in_progress 页面:pending<API,Schema"],
  ["execute_task", on("Schema")],
  ["verify_task", on("Schema", { score: 79, summary: "The second migration fails on an index." })],
  [
    "verify_task",
    on("Schema", { score: 80, summary: PASSED }),
    "API:pending<Schema Schema:completed 页面:pending<API,Schema",
  ],
  ["execute_task", on("Schema"), undefined, REFUSED],
  ["update_task", on("Schema", { notes: "Too late." }), undefined, REFUSED],
  ["delete_task", on("Schema"), undefined, REFUSED],
  [
    "split_tasks",
    {
      ...split(
        "selective",
        draft("API", { description: "Now with paging.", notes: "Cursors.", dependencies: [] }),
        draft("Docs", { dependencies: ["API"] }),
      ),
      globalAnalysisResult: "A shop that grows.",
    },
    "API:pending<Schema Docs:pending<API Schema:completed 页面:pending<API,Schema",
  ],
  [
    "update_task",
    (id) => ({
      taskId: id("Docs"),
      name: "Manual",
      dependencies: [id("页面")],
      relatedFiles: [schemaFile],
      notes: "Short.",
    }),
    "API:pending<Schema Manual:pending<页面 Schema:completed 页面:pending<API,Schema",
  ],
  ["query_task", { query: "paging" }],
  ["query_task", (id) => ({ query: id("Manual"), isId: true })],
  ["get_task_detail", on("API")],
  ["list_tasks", { status: "pending" }],
  ["delete_task", on("页面"), undefined, REFUSED],
  ["delete_task", on("Manual"), "API:pending<Schema Schema:completed 页面:pending<API,Schema"],
  ["execute_task", on("API"), "API:in_progress<Schema Schema:completed 页面:pending<API,Schema"],
  [
    "split_tasks",
    split("overwrite", draft("Cart", { dependencies: ["Schema"] }), draft("Pay", { dependencies: ["Cart"] })),
    "Cart:pending<Schema Pay:pending<Cart Schema:completed",
  ],
  ["clear_all_tasks", { confirm: false }, undefined, REFUSED],
  ["clear_all_tasks", { confirm: true }, ""],
];

function outline(plan) {
  const line = ([name, task]) => `${name}:${task.status}${task.dependencies.length ? "<" : ""}${task.dependencies}`;
  return Object.entries(plan).map(line).sort().join(" ");
}

test("one conversation leaves the same tasks, states and dependencies after every step", async (t) => {
  const { scratch, shrimp, yard } = await both(t);
  let expected = "";
  for (const [number, [tool, args, leaves, refused = false]] of CONVERSATION.entries()) {
    const step = `step ${number}, ${tool}`;
    const argsFor = (tasks) => (typeof args === "function" ? args(idsOf(tasks)) : args);
    await shrimp.call(tool, argsFor(scratch.stored("shrimp")));
    const result = await yard.call(tool, argsFor(await yard.tasks()));
    assert.equal(Boolean(result.isError), refused, `${step}: ${result.content[0].text}`);

    const theirs = comparable(scratch.stored("shrimp"));
    assert.deepEqual(comparable(await yard.tasks()), theirs, step);
    expected = leaves ?? expected;
    assert.equal(outline(theirs), expected, step);
  }
  // Both still remember the finished work.
  for (const server of [shrimp, yard])
    assert.match(await server.text("query_task", { query: "Schema" }), /All that "Schema"|It is done/);
});

test("Shrimp opens the export and carries on, and its work comes back", async (t) => {
  const { scratch, shrimp, yard } = await both(t);
  const plan = [
    draft("Schema", { relatedFiles: [{ path: "db/schema.sql", type: "CREATE" }] }),
    { name: "API", description: "With no guide.", dependencies: ["Schema"], priority: 1, tags: ["http"] },
    draft("Pages", { dependencies: ["API"] }),
  ];
  const id = idsOf((await yard.data("split_tasks", { updateMode: "append", tasks: plan })).tasks);
  await yard.ok("execute_task", { taskId: id("Schema") });
  await yard.ok("verify_task", { taskId: id("Schema"), score: 90, summary: PASSED });
  await yard.ok("update_task", { taskId: id("API"), comment: "Mind the paging." });
  scratch.write("shrimp/tasks.json", scratch.run("export", "shrimp", ...PROJECT));

  const listed = await shrimp.text("list_tasks", { status: "all" });
  for (const { name } of plan) {
    assert.ok(listed.includes(id(name)), name);
    assert.ok((await shrimp.text("get_task_detail", { taskId: id(name) })).includes(name), name);
  }
  await shrimp.call("execute_task", { taskId: id("Pages") });
  await shrimp.ok("execute_task", { taskId: id("API") });
  await shrimp.ok("verify_task", { taskId: id("API"), score: 90, summary: PASSED });
  const stored = scratch.stored("shrimp");
  assert.equal(outline(comparable(stored)), "API:completed<Schema Pages:pending<API Schema:completed");

  const back = ["--tenant", "default", "--project", "back"];
  assert.match(scratch.run("import", "shrimp", "shrimp", ...back), /Added 3 tasks.*Repairs: 0/);
  assert.deepEqual(JSON.parse(scratch.run("export", "shrimp", ...back)).tasks, stored);
  assert.deepEqual([stored[1].priority, stored[1].tags, stored[1].comments[0].text], [1, ["http"], "Mind the paging."]);
});

test("a graph that Shrimp breaks is refused here, and repaired on import", async (t) => {
  const { scratch, shrimp, yard } = await both(t);
  const cycle = split("append", draft("A", { dependencies: ["B"] }), draft("B", { dependencies: ["A"] }));
  const unknown = split("append", draft("C", { dependencies: ["Nothing"] }));
  for (const args of [cycle, unknown]) {
    await shrimp.ok("split_tasks", args);
    assert.equal((await yard.call("split_tasks", args)).structuredContent.error_code, "INVALID_PARAM");
  }
  assert.equal(outline(comparable(scratch.stored("shrimp"))), "A:pending<B B:pending<A C:pending");
  await shrimp.ok("update_task", { taskId: idsOf(scratch.stored("shrimp"))("C"), dependencies: ["B"] });
  assert.equal(outline(comparable(scratch.stored("shrimp"))), "A:pending<B B:pending<A C:pending<missing: B");

  assert.match(scratch.run("import", "shrimp", "shrimp", ...PROJECT), /Repairs: 2/);
  assert.equal(outline(comparable(await yard.tasks())), "A:pending B:pending<A C:pending<B");
});

/** The values at the edges of what a schema of Shrimp's allows. An object comes bare, and with each field in turn. */
function edges(schema, special) {
  if (schema.enum) return schema.enum;
  if (schema.type === "boolean") return [true, false];
  if (schema.type === "string") return ["x".repeat(schema.minLength ?? 1)];
  if (schema.type === "array") return [[], ...edges(schema.items, special).map((item) => [item])];
  if (schema.type !== "object") return [schema.minimum ?? schema.exclusiveMinimum + 1, schema.maximum ?? 7];
  const values = (name) => special[name] ?? edges(schema.properties[name], special);
  const bare = Object.fromEntries((schema.required ?? []).map((name) => [name, values(name)[0]]));
  const each = Object.keys(schema.properties).flatMap((name) =>
    values(name).map((value) => ({ ...bare, [name]: value })),
  );
  return [bare, ...each];
}

test("every argument of Shrimp's fifteen tools is accepted, at the edges of its schema", async (t) => {
  const { shrimp, yard } = await both(t);
  const [theirs, ours] = await Promise.all([shrimp, yard].map(async ({ client }) => (await client.listTools()).tools));
  assert.equal(theirs.length, 15);
  const SUBJECT = "00000000-0000-4000-8000-000000000000";
  const special = {
    taskId: [SUBJECT],
    tasksRaw: [JSON.stringify([draft("New")])],
    dependencies: [[], ["Other"]],
    // Shrimp's handler refuses false too.
    confirm: [true],
  };
  for (const { name, inputSchema } of theirs) {
    const own = ours.find((tool) => tool.name === name).inputSchema;
    for (const argument of Object.keys(inputSchema.properties))
      assert.ok(own.properties[argument], `${name}.${argument}`);
    for (const argument of own.required ?? [])
      assert.ok(inputSchema.required.includes(argument), `${name}.${argument}`);

    for (const args of edges(inputSchema, special)) {
      const [{ id }] = (await yard.data("split_tasks", split("clearAllTasks", draft("Subject"), draft("Other")))).tasks;
      // An update that changes nothing is refused by both, unless here it renews a lease.
      if (name === "verify_task" || name === "update_task") await yard.ok("execute_task", { taskId: id });
      const result = await yard.call(name, args.taskId ? { ...args, taskId: id } : args);
      assert.ok(!result.isError, `${name} ${JSON.stringify(args)}: ${result.content[0].text}`);
    }
  }
});
