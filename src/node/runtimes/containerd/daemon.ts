import { type ChildProcess, spawn } from "node:child_process";
import { closeSync, mkdirSync, openSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { setTimeout as pause } from "node:timers/promises";
import { messageOf } from "../../../environment/errors.ts";
import type { Logger } from "../../../environment/log.ts";
import { backoffMs } from "../../../reconcile/backoff.ts";
import { readKernelFile } from "../../stats/kernel-files.ts";
import { sendSignal } from "../signals.ts";
import { containerdConfig } from "./config.ts";
import type { ContainerdLayout } from "./layout.ts";
import type { Tools } from "./prerequisites.ts";

const STOP_GRACE_MS = 5000;
const LOOK_INTERVAL_MS = 10;
const FIRST_RESTART_DELAY_MS = 100;
const LONGEST_RESTART_DELAY_MS = 30_000;
/** After running for this long, containerd's earlier failures no longer count. */
const STABLE_MS = 60_000;

/** Stops the containerd that runs with this layout, whoever started it. Its containers go on running. */
export async function stopContainerd({ pidFile, configFile }: ContainerdLayout): Promise<void> {
  const pid = Number(readKernelFile(pidFile));
  // Process ids are used again, so the command line has to prove that this one is still ours.
  const isRunning = (): boolean => readKernelFile(`/proc/${pid}/cmdline`)?.split("\0").includes(configFile) ?? false;
  for (const signal of ["SIGTERM", "SIGKILL"] as const) {
    if (isRunning()) sendSignal(pid, signal);
    for (let waitedMs = 0; waitedMs < STOP_GRACE_MS && isRunning(); waitedMs += LOOK_INTERVAL_MS) {
      await pause(LOOK_INTERVAL_MS);
    }
  }
}

/** A containerd of the node's own, started again whenever it dies. */
export class ContainerdDaemon {
  readonly #layout: ContainerdLayout;
  readonly #tools: Tools;
  readonly #log: Logger;
  #child: ChildProcess | undefined;
  #restartTimer: NodeJS.Timeout | undefined;
  #failures = 0;

  constructor(layout: ContainerdLayout, tools: Tools, log: Logger) {
    this.#layout = layout;
    this.#tools = tools;
    this.#log = log;
  }

  get hasFailed(): boolean {
    return this.#failures > 0;
  }

  /** The last line of its log, which is where it says why it gave up. */
  lastWords(): string {
    return readFileSync(this.#layout.logFile, "utf8").trim().split("\n").at(-1) ?? "";
  }

  async start(sandboxImage: string | undefined): Promise<void> {
    const layout = this.#layout;
    // One that was left running is replaced, so that it has today's settings and we learn when it dies.
    await stopContainerd(layout);
    for (const directory of [layout.home, layout.cniConfigDir]) mkdirSync(directory, { recursive: true });
    mkdirSync(layout.runDir, { recursive: true, mode: 0o711 });
    rmSync(layout.socket, { force: true });
    writeFileSync(layout.configFile, containerdConfig(layout, this.#tools.cniDir, sandboxImage));
    writeFileSync(layout.logFile, "", { mode: 0o600 });
    this.#launch();
  }

  /** Stops supervising it, and leaves it running. */
  abandon(): void {
    clearTimeout(this.#restartTimer);
    this.#child?.removeAllListeners("close").unref();
  }

  #launch(): void {
    const { configFile, logFile, pidFile } = this.#layout;
    const output = openSync(logFile, "a");
    const startedAtMs = Date.now();
    const child = spawn(this.#tools.containerd, ["--config", configFile], {
      // In a session of its own, it does not get the terminal's Ctrl-C before the pods have been stopped.
      detached: true,
      cwd: "/",
      stdio: ["ignore", output, output],
      // It must not tell systemd that Flotilla's service is ready.
      env: { ...process.env, PATH: this.#tools.searchPath, NOTIFY_SOCKET: undefined },
    });
    closeSync(output);
    writeFileSync(pidFile, String(child.pid));
    child.on("error", (error) => this.#log.error("cannot run containerd", { error: messageOf(error) }));
    child.on("close", (code, signal) => {
      this.#failures = Date.now() - startedAtMs > STABLE_MS ? 1 : this.#failures + 1;
      this.#restartTimer = setTimeout(
        () => {
          this.#log.warn("containerd ended; starting it again", { status: signal ?? String(code), log: logFile });
          this.#launch();
        },
        backoffMs(this.#failures, FIRST_RESTART_DELAY_MS, LONGEST_RESTART_DELAY_MS),
      );
    });
    this.#child = child;
  }
}
