import { PassThrough, type Readable, Writable } from "node:stream";
import type { Environment } from "../../../environment/environment.ts";
import { messageOf } from "../../../environment/errors.ts";
import type { Session, StreamChoice } from "../../streaming/session.ts";
import type { RuntimeContainer } from "../runtime.ts";
import { sendSignal } from "../signals.ts";
import { LogWriter } from "./log-writer.ts";
import { isAlive, killGroup, type Launch, type Program, startProgram } from "./program.ts";
import type { Reaper } from "./reaper.ts";

export type HostContext = Environment & { readonly reaper: Reaper; onExit(report: RuntimeContainer): void };

const START_ERROR_EXIT_CODE = 128;
/** A process that has left its group can hold the output open. It is not waited for beyond this. */
const OUTPUT_DRAIN_MS = 1000;
/** An attached client that falls this far behind is cut off, so that it cannot stall the container. */
const MAX_ATTACH_BACKLOG_BYTES = 4 * 1024 * 1024;
/** How often to check whether what a command left running in the background has ended. */
const LEFTOVER_LOOK_MS = 1000;

function copyOf(output: Readable): PassThrough {
  const copy = new PassThrough();
  const forward = (chunk: Buffer): void => {
    if (copy.writableLength > MAX_ATTACH_BACKLOG_BYTES) copy.destroy();
    else copy.write(chunk);
  };
  const end = (): void => void copy.end();
  output.on("data", forward).on("close", end);
  return copy.on("close", () => output.off("data", forward).off("close", end));
}

/** One run of one container: its main process, and the commands that are run beside it. */
export class HostContainer {
  report: RuntimeContainer;
  readonly #launch: Launch;
  readonly #closesInputOnce: boolean;
  readonly #context: HostContext;
  readonly #log: LogWriter;
  /** The process groups that are killed when the main process ends. */
  readonly #groups = new Set<number>();
  #starting: Promise<void> | undefined;
  #main: Program | undefined;
  #ended: Promise<void> = Promise.resolve();

  constructor(
    report: RuntimeContainer & { readonly logPath: string },
    launch: Launch,
    stdinOnce: boolean,
    context: HostContext,
  ) {
    this.report = report;
    this.#launch = launch;
    this.#closesInputOnce = stdinOnce;
    this.#context = context;
    this.#log = new LogWriter(report.logPath, context);
  }

  get sessions(): number[] {
    return [...this.#groups];
  }

  async start(): Promise<RuntimeContainer> {
    this.#starting ??= this.#startMain();
    await this.#starting;
    return this.report;
  }

  async stop(graceSeconds: number): Promise<RuntimeContainer> {
    this.#starting ??= Promise.resolve(this.#finish({ exitCode: START_ERROR_EXIT_CODE }));
    await this.#starting;
    // As in a container, only the main process is asked to stop.
    if (this.#main !== undefined && graceSeconds > 0) sendSignal(this.#main.pid, "SIGTERM");
    const timer = setTimeout(() => this.#killAll(), Math.min(graceSeconds * 1000, 2 ** 31 - 1));
    await this.#ended;
    clearTimeout(timer);
    return this.report;
  }

  reopenLog(): void {
    this.#running();
    this.#log.reopen();
  }

  async exec(command: readonly string[], choice: StreamChoice): Promise<Session> {
    this.#running();
    const { reaper } = this.#context;
    const program = await startProgram({ ...this.#launch, command, stdin: choice.stdin, tty: choice.tty }, reaper);
    this.#groups.add(program.pid);
    if (this.#main === undefined) this.#killAll();
    let hasExited = false;
    const outcome = program.exited.then((exitCode) => {
      hasExited = true;
      this.#forgetOnceEmpty(program.pid);
      return { exitCode };
    });
    const chosen = (isChosen: boolean, output: Readable | undefined): Readable | undefined =>
      // Piped at once, because Node discards a child's output that has no reader when the child exits.
      isChosen ? output?.pipe(new PassThrough()) : void output?.resume();
    return {
      stdin: choice.stdin ? program.stdin : undefined,
      stdout: chosen(choice.stdout, program.stdout),
      stderr: chosen(choice.stderr, program.stderr),
      resize: program.resize,
      outcome,
      close() {
        if (!hasExited) sendSignal(-program.pid, "SIGKILL");
        program.stdout.destroy();
        program.stderr?.destroy();
      },
    };
  }

  attach(choice: StreamChoice): Session {
    const main = this.#running();
    const stdout = choice.stdout ? copyOf(main.stdout) : undefined;
    const stderr = choice.stderr && main.stderr ? copyOf(main.stderr) : undefined;
    const stdin = choice.stdin && this.#launch.stdin ? this.#inputTo(main) : undefined;
    return {
      stdin,
      stdout,
      stderr,
      resize: main.resize,
      // Attaching has succeeded, however the container ends. Its exit code is in the pod's status.
      outcome: this.#ended.then(() => ({ exitCode: 0 })),
      close() {
        stdin?.end();
        stdout?.destroy();
        stderr?.destroy();
      },
    };
  }

  #inputTo({ stdin }: Program): Writable {
    return new Writable({
      write: (chunk, _, done) => void stdin.write(chunk, () => done()),
      final: (done) => {
        if (this.#closesInputOnce) stdin.end();
        done();
      },
    });
  }

  #running(): Program {
    if (this.#main === undefined) throw new Error(`container ${this.report.name} is not running`);
    return this.#main;
  }

  async #startMain(): Promise<void> {
    const { clock, reaper } = this.#context;
    this.report = { ...this.report, startedAtMs: clock.nowMs() };
    try {
      this.#main = await startProgram(this.#launch, reaper);
    } catch (error) {
      this.#finish({ exitCode: START_ERROR_EXIT_CODE, reason: "StartError", message: messageOf(error) });
      return;
    }
    this.#groups.add(this.#main.pid);
    this.report = { ...this.report, state: "running" };
    this.#ended = this.#supervise(this.#main);
  }

  async #supervise({ stdout, stderr, exited }: Program): Promise<void> {
    const logged = Promise.all([this.#log.record(stdout, "stdout"), stderr && this.#log.record(stderr, "stderr")]);
    const exitCode = await exited;
    this.#main = undefined;
    this.#killAll();
    const timer = setTimeout(() => [stdout.destroy(), stderr?.destroy()], OUTPUT_DRAIN_MS);
    await logged;
    clearTimeout(timer);
    this.#finish({ exitCode });
    this.#context.onExit(this.report);
  }

  #finish(result: Pick<RuntimeContainer, "exitCode" | "reason" | "message">): void {
    this.#log.close();
    this.report = { ...this.report, ...result, state: "exited", finishedAtMs: this.#context.clock.nowMs() };
  }

  #killAll(): void {
    // A process that has only just been given a terminal may not have its group yet.
    if (this.#main !== undefined) sendSignal(this.#main.pid, "SIGKILL");
    for (const group of this.#groups) killGroup(group, this.#context.reaper);
    this.#groups.clear();
  }

  #forgetOnceEmpty(group: number): void {
    if (!this.#groups.has(group)) return;
    if (isAlive(-group)) {
      setTimeout(() => this.#forgetOnceEmpty(group), LEFTOVER_LOOK_MS).unref();
      return;
    }
    this.#groups.delete(group);
    this.#context.reaper.forget(group);
  }
}
