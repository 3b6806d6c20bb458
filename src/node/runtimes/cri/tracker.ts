import { sleep } from "../../../environment/clock.ts";
import type { Environment } from "../../../environment/environment.ts";
import { messageOf } from "../../../environment/errors.ts";
import type { RuntimeContainer, Sandbox } from "../runtime.ts";
import { type CriConnection, hasStatus } from "./connection.ts";
import { Cri, subscribeToEvents, TaskExit } from "./protocol.ts";
import { CGROUP_NOTE, containerReport, LOST, NODE_LABEL, sandboxReport } from "./translate.ts";

type Report = Sandbox | RuntimeContainer;
type TrackerContext = Environment & { readonly nodeName: string; readonly signal: AbortSignal };

const RELIST_BEHIND_EVENTS_MS = 10_000;
const RELIST_WITHOUT_EVENTS_MS = 1000;
const RESUBSCRIBE_MS = 250;
/** An exit event comes a little before CRI reports that exit. These are the pauses between looks. */
const SETTLING_MS = [5, 10, 10, 20, 20, 40, 80, 160, 320, 640, 1280];
/** containerd can learn that a container ran out of memory just after it learns of its exit. */
const OUT_OF_MEMORY_LAG_MS = 100;
const KILLED_EXIT_CODE = 137;
/** A runtime that restarts within this time does not make the node NotReady. */
const TOLERATED_OUTAGE_MS = 10_000;

function hasEnded(report: Report): boolean {
  return report.type === "sandbox" ? !report.isReady : report.state === "exited";
}

/** Knows the state of the node's sandboxes and containers, and notices when one ends. */
export class Tracker {
  onChange: (report: Report) => void = () => {};
  onHealthChange: (problem: string | undefined) => void = () => {};
  readonly #cri: CriConnection;
  readonly #context: TrackerContext;
  readonly #known = new Map<string, Report>();
  readonly #cgroups = new Map<string, string>();
  #failingSinceMs: number | undefined;
  #isReportedDown = false;
  #hasReadAll = false;

  constructor(cri: CriConnection, context: TrackerContext) {
    this.#cri = cri;
    this.#context = context;
  }

  /** Until it has looked, it assumes so. */
  get hasLiveSandboxes(): boolean {
    return !this.#hasReadAll || [...this.#known.values()].some((report) => report.type === "sandbox" && report.isReady);
  }

  cgroupOf(sandboxId: string): string | undefined {
    return this.#cgroups.get(sandboxId) || undefined;
  }

  async readSandbox(id: string): Promise<Sandbox | undefined> {
    const answer = await this.#cri.callIfFound(Cri.sandboxStatus, { id });
    if (answer === undefined) return undefined;
    const report = sandboxReport(answer.status);
    this.#cgroups.set(id, answer.status.annotations[CGROUP_NOTE] ?? "");
    this.#known.set(id, report);
    return report;
  }

  async readContainer(id: string): Promise<RuntimeContainer | undefined> {
    const answer = await this.#cri.callIfFound(Cri.containerStatus, { id });
    if (answer === undefined) return undefined;
    const report = containerReport(answer.status);
    const known = this.#known.get(id);
    // Two reads can overtake each other, but a container never comes back to life.
    if (known?.type === "container" && hasEnded(known) && !hasEnded(report)) return known;
    this.#known.set(id, report);
    return report;
  }

  /** Forgets a container, or a sandbox and its containers. */
  forget(id: string): void {
    this.#known.delete(id);
    if (!this.#cgroups.delete(id)) return;
    for (const report of this.#known.values()) {
      if (report.type === "container" && report.sandboxId === id) this.#known.delete(report.id);
    }
  }

  async readAll(): Promise<Report[]> {
    const { sandboxes, containers } = await this.#list();
    const reports = await Promise.all([
      ...sandboxes.map(({ id }) => this.readSandbox(id)),
      ...containers.map(({ id }) => this.readContainer(id)),
    ]);
    this.#hasReadAll = true;
    return reports.filter((report) => report !== undefined);
  }

  /** Resolves after the signal aborts. */
  async run(): Promise<void> {
    await Promise.all([this.#followEvents(), this.#relistEvery(RELIST_BEHIND_EVENTS_MS)]);
  }

  async #followEvents(): Promise<void> {
    const { clock, log, signal } = this.#context;
    while (!signal.aborted) {
      try {
        const filters = ['topic=="/tasks/exit"'];
        await this.#cri.subscribe(subscribeToEvents, { filters }, ({ event }) => this.#onExit(event.body), signal);
      } catch (error) {
        if (hasStatus(error, "UNIMPLEMENTED")) return this.#relistEvery(RELIST_WITHOUT_EVENTS_MS);
        log.debug("lost the container runtime's events", { error: messageOf(error) });
      }
      await sleep(clock, RESUBSCRIBE_MS, signal);
      await this.#relist();
    }
  }

  #onExit(body: Buffer): void {
    const { containerId, processId } = TaskExit.decode(body);
    if (processId !== containerId) return;
    this.#confirmEnd(containerId).catch((error: unknown) =>
      this.#context.log.debug("left an exit to the next relist", { error: messageOf(error) }),
    );
  }

  async #confirmEnd(id: string): Promise<void> {
    const { clock, signal } = this.#context;
    for (const pauseMs of SETTLING_MS) {
      await sleep(clock, pauseMs, signal);
      let report = await this.#reread(id);
      if (report === undefined) return;
      if (!hasEnded(report)) continue;
      if (report.type === "container" && report.exitCode === KILLED_EXIT_CODE && report.reason !== "OOMKilled") {
        await sleep(clock, OUT_OF_MEMORY_LAG_MS, signal);
        report = await this.#reread(id);
      }
      if (report !== undefined) this.onChange(report);
      return;
    }
  }

  /** The latest report, or undefined for what is not, or no longer, the node's. */
  async #reread(id: string): Promise<Report | undefined> {
    if (!this.#known.has(id) || this.#context.signal.aborted) return undefined;
    const report = await (this.#cgroups.has(id) ? this.readSandbox(id) : this.readContainer(id));
    const known = this.#known.get(id);
    if (report !== undefined || known === undefined || hasEnded(known)) return report;
    // Someone else has removed it.
    const finishedAtMs = this.#context.clock.nowMs();
    const lost = known.type === "sandbox" ? { ...known, isReady: false } : { ...known, ...LOST, finishedAtMs };
    this.#known.set(id, lost);
    return lost;
  }

  async #list(): Promise<Record<"sandboxes" | "containers", { readonly id: string; readonly state: string }[]>> {
    const filter = { labels: { [NODE_LABEL]: this.#context.nodeName } };
    const [sandboxes, containers] = await Promise.all([
      this.#cri.call(Cri.listSandboxes, { filter }),
      this.#cri.call(Cri.listContainers, { filter }),
    ]);
    return { sandboxes: sandboxes.items, containers: containers.items };
  }

  async #relistEvery(intervalMs: number): Promise<void> {
    const { clock, signal } = this.#context;
    while (!signal.aborted) {
      await sleep(clock, intervalMs, signal);
      await this.#relist();
    }
  }

  async #relist(): Promise<void> {
    if (this.#context.signal.aborted) return;
    const expected = [...this.#known.values()].filter((report) => !hasEnded(report));
    try {
      const { sandboxes, containers } = await this.#list();
      const states = new Map([...sandboxes, ...containers].map(({ id, state }) => [id, state]));
      const ended = expected.filter(({ id }) => !["ready", "created", "running"].includes(states.get(id) ?? ""));
      await Promise.all(ended.map(({ id }) => this.#confirmEnd(id)));
      this.#noteHealth(undefined);
    } catch (error) {
      this.#noteHealth(`the container runtime does not answer: ${messageOf(error)}`);
    }
  }

  #noteHealth(problem: string | undefined): void {
    const nowMs = this.#context.clock.nowMs();
    this.#failingSinceMs = problem === undefined ? undefined : (this.#failingSinceMs ?? nowMs);
    const isDown = nowMs - (this.#failingSinceMs ?? nowMs) >= TOLERATED_OUTAGE_MS;
    if (isDown === this.#isReportedDown) return;
    this.#isReportedDown = isDown;
    this.onHealthChange(problem);
  }
}
