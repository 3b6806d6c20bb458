import type { RuntimeContainer, Sandbox } from "../runtimes/runtime.ts";
import { removeStrayFiles } from "../volumes/clean-up.ts";
import type { PodContext } from "./context.ts";

type Report = Sandbox | RuntimeContainer;

export function podUidOf(report: Report): string {
  return report.type === "sandbox" ? report.pod.uid : report.podUid;
}

/** What an earlier agent left in the runtime. Each pod claims its own, and the rest is swept away. */
export class Leftovers {
  readonly #context: PodContext;
  readonly #byPod = new Map<string, Report[]>();

  constructor(context: PodContext) {
    this.#context = context;
  }

  async load(): Promise<void> {
    const { runtime } = this.#context;
    const reports = await runtime.list();
    for (const report of reports.sort((a, b) => a.attempt - b.attempt)) {
      // The agent stopped between creating and starting it. Its successor will have the same name.
      if (report.type === "container" && report.state === "created") await runtime.removeContainer(report.id);
      else this.add(report);
    }
    for (const reportsOfPod of this.#byPod.values()) {
      const superseded = reportsOfPod.filter((report) => report.type === "sandbox").slice(0, -1);
      for (const { id } of superseded) await this.#removeSandbox(id);
    }
  }

  add(report: Report): void {
    const uid = podUidOf(report);
    this.#byPod.set(uid, [...(this.#byPod.get(uid) ?? []), report]);
  }

  /** Keeps up with a pod that nobody has claimed yet. */
  update(report: Report): void {
    if (this.#byPod.has(podUidOf(report))) this.add(report);
  }

  /** Oldest first. */
  claim(uid: string): Report[] {
    const reports = this.#byPod.get(uid) ?? [];
    this.#byPod.delete(uid);
    return reports;
  }

  /** Call it only once every source of pods has been heard from. */
  async sweep(isWanted: (uid: string) => boolean): Promise<void> {
    const { paths, runtime } = this.#context;
    const unclaimed = [...this.#byPod.values()].flat();
    this.#byPod.clear();
    await stopAndRemove(this.#context, unclaimed, 1);
    if (runtime.features.executes) await removeStrayFiles(paths, isWanted);
  }

  async #removeSandbox(id: string): Promise<void> {
    await this.#context.runtime.stopSandbox(id);
    await this.#context.runtime.removeSandbox(id);
  }
}

/** Ends containers and sandboxes without hooks or order. */
export async function stopAndRemove({ runtime }: PodContext, reports: Report[], graceSeconds: number): Promise<void> {
  const running = reports.filter((report) => report.type === "container" && report.state === "running");
  await Promise.all(running.map(({ id }) => runtime.stopContainer(id, graceSeconds)));
  const sandboxes = reports.filter((report) => report.type === "sandbox");
  await Promise.all(
    sandboxes.map(async ({ id }) => {
      await runtime.stopSandbox(id);
      await runtime.removeSandbox(id);
    }),
  );
}
