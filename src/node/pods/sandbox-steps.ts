import { RuntimeClasses } from "../../api/types/node-v1.ts";
import { messageOf } from "../../environment/errors.ts";
import { podResourcesOf, resourcesOf, roomForBoth } from "../config/resources.ts";
import { sandboxConfigOf } from "../config/sandbox-config.ts";
import { isExecuting } from "../runtimes/executing.ts";
import {
  type Resources,
  type Runtime,
  type RuntimeContainer,
  type SandboxConfig,
  WaitingError,
} from "../runtimes/runtime.ts";
import { removePodFiles, removeVolumes } from "../volumes/clean-up.ts";
import { checkVolumeReferences } from "../volumes/projection.ts";
import { needsResize } from "./progress.ts";
import { note, type PodRun } from "./run.ts";
import { isRunning, type PodState, type Slot, uidOf } from "./state.ts";
import { ignoredIn } from "./unsupported.ts";

/** Runs `work`, and gives a failure that has no reason of its own this one. */
export async function failingAs<T>(reason: string, prefix: string, work: () => Promise<T> | T): Promise<T> {
  try {
    return await work();
  } catch (error) {
    throw error instanceof WaitingError ? error : new WaitingError(reason, prefix + messageOf(error));
  }
}

export async function startSandbox(run: PodRun): Promise<void> {
  const { state, volumes, references, startSignal } = run;
  const { runtime } = run.context;
  const dead = state.sandbox;
  await failingAs("FailedMount", "", async () => {
    await (volumes ? volumes.setUp() : checkVolumeReferences(state.pod, references));
  });
  if (startSignal.aborted) return;
  await failingAs("FailedCreatePodSandBox", "Failed to create pod sandbox: ", async () => {
    if (dead) {
      note(run, "Normal", "SandboxChanged", "Pod sandbox changed, it will be killed and re-created.");
      await runtime.stopSandbox(dead.id);
      await runtime.removeSandbox(dead.id);
    }
    const config = await currentSandboxConfig(run, dead ? dead.attempt + 1 : 0);
    run.observe(await runtime.runSandbox({ ...config, runtimeHandler: await runtimeHandlerOf(run) }));
  });
  for (const sentence of ignoredIn(state.pod, runtime)) note(run, "Warning", "Unsupported", sentence);
}

export function currentSandboxConfig({ context, state }: PodRun, attempt: number): Promise<SandboxConfig> {
  return sandboxConfigOf(state.pod, attempt, context);
}

async function runtimeHandlerOf({ context, state }: PodRun): Promise<string | undefined> {
  const name = state.pod.spec.runtimeClassName;
  return name ? (await context.client.get(RuntimeClasses, { name })).handler : undefined;
}

/** The pod's own limits go up before its containers' do, and down after them. */
export async function resize({ context: { runtime }, state }: PodRun): Promise<void> {
  const sandboxId = state.sandbox?.id ?? "";
  const before = podResourcesOf(specWith(state, (slot) => ({ ...slot.spec, resources: slot.applied })));
  const after = podResourcesOf(specWith(state, (slot) => slot.spec));
  await failingAs("ResizeError", "", async () => {
    await runtime.resizeSandbox?.(sandboxId, roomForBoth(before, after));
    for (const slot of state.slots.filter(needsResize)) {
      const { current, spec } = slot;
      if (isRunning(slot) && needsRestartToResize(slot)) {
        slot.mustReplace = { cause: "change", message: `Container ${spec.name} resize requires restart` };
      } else if (current && isRunning(slot)) {
        await checkMemoryFits(runtime, current, resourcesOf(spec.resources));
        await runtime.resizeContainer(current.id, resourcesOf(spec.resources));
      }
      slot.applied = spec.resources;
    }
    // A container that restarts to shrink still holds what it had, so the pod keeps room for it.
    if (!state.slots.some((slot) => slot.mustReplace)) await runtime.resizeSandbox?.(sandboxId, after);
  });
}

/** Cgroup v2 meets a limit below the present use by killing. The resize is tried again instead, until the use falls. */
async function checkMemoryFits(
  runtime: Runtime,
  container: RuntimeContainer,
  { memoryLimitBytes }: Resources,
): Promise<void> {
  if (memoryLimitBytes === undefined || !isExecuting(runtime) || !runtime.features.isolates) return;
  const usedBytes = (await runtime.stats.usageOf([container])).get(container.id)?.workingSetBytes ?? 0;
  if (usedBytes <= memoryLimitBytes) return;
  throw new Error(
    `cannot lower the memory limit of container ${container.name} to ${memoryLimitBytes} bytes: it uses ${usedBytes}`,
  );
}

function specWith({ pod, slots }: PodState, containerOf: (slot: Slot) => Slot["spec"]): PodState["pod"] {
  const containers = slots.filter(({ role }) => role === "app").map(containerOf);
  const initContainers = slots.filter(({ role }) => role === "init" || role === "sidecar").map(containerOf);
  return { ...pod, spec: { ...pod.spec, containers, initContainers }, status: undefined };
}

function needsRestartToResize({ spec, applied }: Slot): boolean {
  const differs = (side: "requests" | "limits", name: string): boolean =>
    spec.resources?.[side]?.[name] !== applied?.[side]?.[name];
  return (spec.resizePolicy ?? []).some(
    ({ resourceName, restartPolicy }) =>
      restartPolicy === "RestartContainer" && (differs("requests", resourceName) || differs("limits", resourceName)),
  );
}

export async function release({ context: { runtime, paths }, state, volumes }: PodRun): Promise<void> {
  await failingAs("FailedKillPod", "error killing pod: ", async () => {
    if (state.sandbox) {
      await runtime.stopSandbox(state.sandbox.id);
      state.sandbox = { ...state.sandbox, isReady: false };
    }
    await volumes?.close();
    if (runtime.features.executes) await removeVolumes(paths, uidOf(state));
  });
  state.isReleased = true;
}

export async function remove({ context: { runtime, paths }, state }: PodRun): Promise<void> {
  if (state.sandbox) await runtime.removeSandbox(state.sandbox.id);
  if (runtime.features.executes) await removePodFiles(paths, uidOf(state), paths.podLogs(state.pod));
}
