// Shrimp Task Manager and `taskyard stdio`, each as an editor starts it, in a scratch folder.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { ListRootsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { binary } from "./server.mjs";

const SHRIMP = join(import.meta.dirname, "node_modules/mcp-shrimp-task-manager/dist/index.js");

/** A task as `split_tasks` takes it. */
export function draft(name, more = {}) {
  return { name, description: `All that "${name}" takes.`, implementationGuide: `How to do ${name}.`, ...more };
}

export function split(updateMode, ...tasks) {
  return { updateMode, tasksRaw: JSON.stringify(tasks) };
}

class Peer {
  log = "";

  constructor(root) {
    this.client = new Client({ name: "editor", version: "1" }, { capabilities: root ? { roots: {} } : {} });
    if (root)
      this.client.setRequestHandler(ListRootsRequestSchema, () => ({ roots: [{ uri: pathToFileURL(root).href }] }));
  }

  async connect(options) {
    const transport = new StdioClientTransport({ ...options, stderr: "pipe" });
    transport.stderr.on("data", (text) => {
      this.log += text;
    });
    await this.client.connect(transport);
    return this;
  }

  call(name, args = {}) {
    return this.client.callTool({ name, arguments: args });
  }

  async ok(name, args) {
    const result = await this.call(name, args);
    assert.ok(!result.isError, `${name}: ${result.content[0].text}`);
    return result;
  }

  async text(name, args) {
    return (await this.ok(name, args)).content[0].text;
  }

  close() {
    return this.client.close();
  }
}

class Yard extends Peer {
  async data(name, args) {
    return (await this.ok(name, args)).structuredContent.data;
  }

  async tasks() {
    return (await this.data("list_tasks", { pageSize: 1000 })).tasks;
  }

  async names() {
    return (await this.tasks()).map((task) => task.name);
  }
}

/** Everything that it starts or makes is gone when the test `t` ends. */
export class Scratch {
  folder = realpathSync(mkdtempSync(join(tmpdir(), "taskyard-shrimp-")));
  #peers = [];
  #env = { TASKYARD_DATA_DIR: this.path("yard") };

  constructor(t) {
    t.after(async () => {
      await Promise.all(this.#peers.map((peer) => peer.close()));
      rmSync(this.folder, { recursive: true, force: true });
    });
  }

  path(relative) {
    return join(this.folder, relative);
  }

  write(relative, content) {
    mkdirSync(dirname(this.path(relative)), { recursive: true });
    writeFileSync(this.path(relative), content);
  }

  /** The tasks that Shrimp has stored in a data folder. */
  stored(dataDir) {
    return JSON.parse(readFileSync(this.path(`${dataDir}/tasks.json`), "utf8")).tasks;
  }

  shrimp(env, root) {
    const options = { command: process.execPath, args: [SHRIMP], env: { ENABLE_GUI: "false", ...env } };
    return this.#start(new Peer(root), options);
  }

  taskyard(env = {}, root = undefined, flags = [], cwd = this.folder) {
    const options = { command: binary, args: ["stdio", ...flags], env: { ...this.#env, ...env }, cwd };
    return this.#start(new Yard(root), options);
  }

  /** Another command of the binary, on the same database. */
  run(...args) {
    return execFileSync(binary, args, { env: this.#env, cwd: this.folder, encoding: "utf8", stdio: "pipe" });
  }

  #start(peer, options) {
    this.#peers.push(peer);
    return peer.connect({ cwd: this.folder, ...options });
  }
}
