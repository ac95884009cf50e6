// Starts the built binary on a free port, with a database of its own.
//
//   const server = await startServer({ TASKYARD_LIMITS_PAGE_SIZE: "10" });
//   const token = server.token("acme", "fleet:manage");
//   ... server.url, server.mcpUrl, await server.restart() ...
//   await server.stop();

import { execFileSync, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";

export const binary = resolve(process.env.TASKYARD_BIN ?? join(import.meta.dirname, "../../target/debug/taskyard"));

/** @param {string} sql */
function psql(sql) {
  execFileSync("psql", ["--quiet", "--command", sql, process.env.TASKYARD_TEST_DATABASE_URL ?? ""], { stdio: "pipe" });
}

class Server {
  url = "";
  /** @type {string[]} */
  log = [];
  dataDir = mkdtempSync(join(tmpdir(), "taskyard-"));
  /** @type {import("node:child_process").ChildProcess | undefined} */
  #child;
  #schema = "";

  /** @param {Record<string, string>} variables */
  constructor(variables) {
    const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith("TASKYARD_"));
    /** The environment in which another command reaches the same database. */
    this.env = {
      ...Object.fromEntries(inherited),
      TASKYARD_LISTEN: "127.0.0.1:0",
      TASKYARD_DATA_DIR: this.dataDir,
      ...(variables.TASKYARD_DATABASE_URL ? {} : this.#postgres()),
      ...variables,
    };
  }

  get mcpUrl() {
    return `${this.url}/mcp`;
  }

  /**
   * Runs another command of the binary, and gives its standard output.
   * @param {string[]} args
   */
  run(...args) {
    return execFileSync(binary, args, { env: this.env, encoding: "utf8" });
  }

  token(tenant = "acme", scope = "admin", subject = "tester") {
    return this.run("token", "--tenant", tenant, "--scope", scope, "--subject", subject).trim();
  }

  /** Starts the process, on the same port as before if it has run already. */
  async start() {
    const child = spawn(binary, ["serve"], { env: this.env, stdio: ["ignore", "ignore", "pipe"] });
    this.#child = child;
    const address = await new Promise((listening, failed) => {
      child.once("error", failed);
      child.once("close", () => failed(new Error(`The server stopped:\n${this.log.join("\n")}`)));
      createInterface({ input: child.stderr }).on("line", (line) => {
        this.log.push(line);
        if (line.includes('"message":"listening"')) listening(JSON.parse(line).address);
      });
    });
    this.env.TASKYARD_LISTEN = address;
    this.url = `http://${address}`;
  }

  /**
   * Ends the process and keeps its data.
   * @param {NodeJS.Signals} signal
   */
  async kill(signal = "SIGKILL") {
    const child = this.#child;
    if (child?.kill(signal)) await once(child, "exit");
  }

  async restart() {
    await this.kill();
    await this.start();
  }

  /** Ends the process and removes its data. */
  async stop() {
    await this.kill();
    rmSync(this.dataDir, { recursive: true, force: true });
    if (this.#schema) psql(`DROP SCHEMA IF EXISTS ${this.#schema} CASCADE`);
  }

  /** @returns {Record<string, string>} */
  #postgres() {
    const url = process.env.TASKYARD_TEST_DATABASE_URL;
    if (!url) return {};
    this.#schema = `test_${randomBytes(16).toString("hex")}`;
    psql(`CREATE SCHEMA ${this.#schema}`);
    return {
      TASKYARD_DATABASE_URL: `${url}${url.includes("?") ? "&" : "?"}options=-csearch_path%3D${this.#schema}`,
      TASKYARD_JWT_SECRET: randomBytes(32).toString("hex"),
    };
  }
}

/** @param {Record<string, string>} variables */
export async function startServer(variables = {}) {
  const server = new Server(variables);
  try {
    await server.start();
  } catch (error) {
    await server.stop();
    throw error;
  }
  return server;
}
