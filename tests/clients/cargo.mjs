// Builds one of the crate's test programs, for a test that drives it from outside.

import { execFileSync } from "node:child_process";
import { join } from "node:path";

/**
 * @param {string} name
 * @returns {string} the program's path
 */
export function buildTest(name) {
  const options = { cwd: join(import.meta.dirname, "../.."), encoding: "utf8", maxBuffer: 1 << 26 };
  const args = ["build", "--test", name, "--message-format", "json-render-diagnostics"];
  const built = execFileSync(process.env.CARGO ?? "cargo", args, options)
    .trim()
    .split("\n");
  return built.map((line) => JSON.parse(line)).find((line) => line.target?.name === name).executable;
}
