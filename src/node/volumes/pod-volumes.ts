import { chmod, mkdir } from "node:fs/promises";
import { join } from "node:path";
import { toUnits } from "../../api/quantity.ts";
import type { EmptyDirVolumeSource, Pod, ServiceAccountTokenProjection, Volume } from "../../api/types/core-v1.ts";
import type { Cancel } from "../../environment/clock.ts";
import { messageOf } from "../../environment/errors.ts";
import { amountsOf } from "../../rules/pod-resources.ts";
import { selfOf } from "../config/downward.ts";
import { podResourcesOf } from "../config/resources.ts";
import { note, type PodRun } from "../pods/run.ts";
import { uidOf } from "../pods/state.ts";
import { type ProjectedFile, writeAtomically } from "./atomic-writer.ts";
import { mount, mountsWithin } from "./host-mounts.ts";
import { fsGroupOf, prepareClaim, prepareHostPath, type ReadyVolume, shareWithGroup } from "./host-volumes.ts";
import { filesOf, mountedVolumesOf, type Projection, projectionOf, setUpFailure } from "./projection.ts";
import { PodTokens } from "./tokens.ts";

const RETRY_MS = 10_000;

/** The volumes of one pod. It keeps those that come from the API current, one change at a time. */
export class PodVolumes {
  readonly #run: PodRun;
  readonly #tokens: PodTokens;
  readonly #ready = new Map<string, ReadyVolume>();
  #last: Promise<unknown> = Promise.resolve();
  #isRefreshBooked = false;
  #isClosed = false;
  #cancelTimer: Cancel | undefined;

  constructor(run: PodRun) {
    this.#run = run;
    this.#tokens = new PodTokens(run.context);
  }

  /** Prepares the volumes that are not ready yet. What an earlier agent set up is kept as it is. */
  async setUp(): Promise<ReadonlyMap<string, ReadyVolume>> {
    await this.#inTurn(({ name }) => !this.#ready.has(name));
    return this.#ready;
  }

  /** Rewrites the projected volumes in the background. After a failure the old files stay. */
  refresh(): void {
    if (this.#isRefreshBooked) return;
    this.#isRefreshBooked = true;
    const isDue = (volume: Volume): boolean => {
      const isInUse = this.#ready.has(volume.name) || this.#run.state.sandbox?.isReady === true;
      return isInUse && projectionOf(volume) !== undefined;
    };
    this.#last = this.#last.then(() => {
      this.#isRefreshBooked = false;
    });
    this.#inTurn(isDue).catch((error: unknown) => {
      if (this.#isClosed) return;
      note(this.#run, "Warning", "FailedMount", messageOf(error));
      this.#refreshAt(this.#run.context.clock.nowMs() + RETRY_MS);
    });
  }

  /** Resolves once nothing is being written. */
  async close(): Promise<void> {
    this.#isClosed = true;
    this.#cancelTimer?.();
    await this.#last;
  }

  #inTurn(isDue: (volume: Volume) => boolean): Promise<void> {
    const work = this.#last.then(async () => {
      const due = this.#isClosed ? [] : mountedVolumesOf(this.#run.state.pod).filter(isDue);
      if (due.length === 0) return;
      // One volume's failure must not leave the others stale, nor their writes running unwatched.
      const results = await Promise.allSettled(due.map((volume) => this.#prepare(volume)));
      this.#refreshAt(this.#tokens.renewAtMs);
      for (const result of results) if (result.status === "rejected") throw result.reason;
    });
    this.#last = Promise.allSettled([work]);
    return work;
  }

  #refreshAt(atMs: number): void {
    const { clock } = this.#run.context;
    this.#cancelTimer?.();
    if (this.#isClosed || !Number.isFinite(atMs)) return;
    this.#cancelTimer = clock.after(Math.max(atMs - clock.nowMs(), RETRY_MS), () => this.refresh());
  }

  async #prepare(volume: Volume): Promise<void> {
    try {
      this.#ready.set(volume.name, await this.#prepareByKind(volume));
    } catch (error) {
      throw setUpFailure(volume, error);
    }
  }

  async #prepareByKind(volume: Volume): Promise<ReadyVolume> {
    const { name, hostPath, emptyDir, persistentVolumeClaim, ephemeral, ...others } = volume;
    const projection = projectionOf(volume);
    if (projection) return { hostPath: await this.#project(name, projection), readOnly: true };
    if (hostPath) return { hostPath: await prepareHostPath(hostPath), readOnly: false };
    if (persistentVolumeClaim || ephemeral) return prepareClaim(volume, this.#run.state.pod, this.#run.context);
    const [kind] = Object.keys(others);
    if (kind) throw new Error(`${kind} volumes are not supported`);
    return { hostPath: await this.#makeEmptyDir(name, emptyDir ?? {}), readOnly: false };
  }

  async #project(name: string, projection: Projection): Promise<string> {
    const { context, state, references } = this.#run;
    const tokenFile = (source: ServiceAccountTokenProjection, mode: number): Promise<ProjectedFile> =>
      this.#tokenFile(source, mode);
    const files = await filesOf(projection, { self: selfOf(this.#run), references, tokenFile });
    const directory = join(context.paths.memory, uidOf(state), name);
    if (await mkdir(directory, { recursive: true })) await chmod(directory, 0o755);
    await writeAtomically(directory, files, fsGroupOf(state.pod, context));
    return directory;
  }

  /** A token is kept from other users wherever we know who will read it. */
  async #tokenFile(source: ServiceAccountTokenProjection, defaultMode: number): Promise<ProjectedFile> {
    const { context, state } = this.#run;
    const content = Buffer.from(await this.#tokens.get(state.pod, source));
    if (!context.runtime.features.isolates) return { content, mode: 0o600 };
    const owner = soleUserOf(state.pod);
    const isReaderKnown = owner !== undefined || fsGroupOf(state.pod, context) !== undefined;
    return { content, owner, mode: isReaderKnown ? 0o600 : defaultMode };
  }

  async #makeEmptyDir(name: string, { medium, sizeLimit }: EmptyDirVolumeSource): Promise<string> {
    const { context, state } = this.#run;
    if (medium && medium !== "Memory") throw new Error(`the medium ${medium} is not supported`);
    const directory = context.paths.pod(uidOf(state), "volumes", name);
    let isNew = (await mkdir(directory, { recursive: true })) !== undefined;
    if (medium && context.runtime.features.isolates && (await mountsWithin(directory)).length === 0) {
      const nodeBytes = amountsOf(context.node().status?.allocatable).get("memory");
      const bounds = [nodeBytes, podResourcesOf(state.pod).memoryLimitBytes, toUnits(sizeLimit ?? "0")];
      const sizeBytes = Math.min(...bounds.flatMap((bytes) => bytes || []));
      await mount("-t", "tmpfs", "-o", `size=${sizeBytes}`, "tmpfs", directory);
      isNew = true;
    }
    if (!isNew) return directory;
    await chmod(directory, 0o777);
    const group = fsGroupOf(state.pod, context);
    if (group !== undefined) await shareWithGroup(directory, group);
    return directory;
  }
}

/** The user that every container of the pod is set to run as, if there is one. */
function soleUserOf({ spec }: Pod): number | undefined {
  const containers = [...(spec.initContainers ?? []), ...spec.containers];
  const users = containers.map(({ securityContext }) => securityContext?.runAsUser ?? spec.securityContext?.runAsUser);
  const [first] = users;
  return first !== undefined && users.every((user) => user === first) ? Number(first) : undefined;
}
