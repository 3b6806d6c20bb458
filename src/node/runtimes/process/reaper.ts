import { type ChildProcessByStdio, spawn } from "node:child_process";
import type { Writable } from "node:stream";
import { messageOf } from "../../../environment/errors.ts";
import type { Logger } from "../../../environment/log.ts";

/** Remembers the last line of its input, a list of process groups, and kills them when the input ends. */
const SCRIPT = `
trap '' HUP INT TERM
while read -r line; do groups=$line; done
for group in $groups; do kill -s KILL -- "-$group" 2>/dev/null; done
`;

/**
 * Makes pods die with Flotilla. A process that is killed outright cannot clean up, but the kernel does close its
 * pipes, and a small shell at the other end of one does the rest.
 */
export class Reaper {
  readonly #log: Logger;
  readonly #groups = new Set<number>();
  #shell: ChildProcessByStdio<Writable, null, null> | undefined;

  constructor(log: Logger) {
    this.#log = log;
  }

  /** Call it before starting a process, so that the shell is there from that process's first moment. */
  prepare(): void {
    if (this.#shell !== undefined) return;
    const shell = spawn("/bin/sh", ["-c", SCRIPT, "flotilla-reaper"], {
      detached: true,
      cwd: "/",
      env: {},
      stdio: ["pipe", "ignore", "ignore"],
    });
    const report = (error: unknown): void => this.#log.warn("pods may outlive a crash", { error: messageOf(error) });
    shell.on("error", report).stdin.on("error", report);
    shell.on("exit", () => {
      if (this.#shell !== shell) return;
      this.#shell = undefined;
      if (this.#groups.size > 0) this.#publish();
    });
    this.#shell = shell;
  }

  add(group: number): void {
    this.#groups.add(group);
    this.#publish();
  }

  /** A group that has ended must be forgotten, because its id can be used again. */
  forget(group: number): void {
    if (this.#groups.delete(group)) this.#publish();
  }

  async close(): Promise<void> {
    const shell = this.#shell;
    this.#shell = undefined;
    if (shell === undefined) return;
    shell.stdin.end();
    await new Promise((resolve) => shell.once("close", resolve));
  }

  #publish(): void {
    this.prepare();
    this.#shell?.stdin.write(`${[...this.#groups].join(" ")}\n`);
  }
}
