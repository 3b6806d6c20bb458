import { spawn } from "node:child_process";
import { fileURLToPath } from "node:url";
import { onTestFinished, vi } from "vitest";

const EXECUTABLE = fileURLToPath(new URL("../../bin/flotilla.js", import.meta.url));

/** Starts the built `flotilla` command. It is killed when the test ends, if it is still running. */
export function startCli(args, { executable = EXECUTABLE, ...options } = {}) {
  const child = spawn(process.execPath, [executable, ...args], { stdio: ["ignore", "pipe", "pipe"], ...options });
  const output = { stdout: "", stderr: "" };
  child.stdout.setEncoding("utf8").on("data", (text) => (output.stdout += text));
  child.stderr.setEncoding("utf8").on("data", (text) => (output.stderr += text));
  const done = new Promise((resolve) => child.on("close", (code) => resolve({ code, ...output })));
  const stop = (signal = "SIGTERM") => {
    child.kill(signal);
    return done;
  };
  onTestFinished(() => stop("SIGKILL"));

  /** Resolves with the first match of the pattern in what it prints. */
  const printed = (pattern) =>
    vi.waitFor(
      () => {
        const match = pattern.exec(output.stdout);
        if (match === null) throw new Error(`flotilla has not printed ${pattern}:\n${output.stdout}${output.stderr}`);
        return match;
      },
      { timeout: 45_000, interval: 20 },
    );
  return { child, output, done, stop, printed };
}

export function runCli(args, options = {}) {
  return startCli(args, options).done;
}
