import type { EphemeralContainer, Service } from "../../api/types/core-v1.ts";
import { amountsOf } from "../../rules/pod-resources.ts";
import { isStatic } from "../admission/preemption.ts";
import { logPathOf } from "../paths.ts";
import type { PodRun } from "../pods/run.ts";
import type { ContainerConfig, Image } from "../runtimes/runtime.ts";
import { mountsOf } from "../volumes/mounts.ts";
import { selfOf } from "./downward.ts";
import { environmentOf } from "./environment.ts";
import { expand } from "./expand.ts";
import { oomScoreAdjustmentOf, resourcesOf } from "./resources.ts";
import { checkNonRoot, securityOf } from "./security.ts";

/** One run of a container that is about to be created. */
export type Launch = {
  readonly spec: EphemeralContainer;
  readonly image: Image;
  readonly attempt: number;
  readonly annotations: Readonly<Record<string, string>>;
};

/** Resolves everything that the container refers to, and prepares the files that it mounts. */
export async function containerConfigOf(run: PodRun, launch: Launch): Promise<ContainerConfig> {
  const { spec, image, attempt, annotations } = launch;
  const { pod } = run.state;
  const self = selfOf(run);
  checkNonRoot(pod, spec, image);
  const env = await environmentOf(spec, { self, references: run.references, services: await linkedServices(run) });
  const resources = resourcesOf(spec.resources, pod.spec.resources);
  const nodeMemoryBytes = amountsOf(self.node.status?.capacity).get("memory") ?? 1;
  return {
    name: spec.name,
    attempt,
    image,
    imageName: spec.image ?? "",
    command: spec.command?.map((word) => expand(word, env)) ?? [],
    args: spec.args?.map((word) => expand(word, env)) ?? [],
    workingDir: spec.workingDir,
    env,
    mounts: run.volumes ? await mountsOf(run, run.volumes, launch, env) : [],
    logPath: logPathOf(spec.name, attempt),
    stdin: spec.stdin === true,
    stdinOnce: spec.stdinOnce === true,
    tty: spec.tty === true,
    resources,
    oomScoreAdjustment: oomScoreAdjustmentOf(pod, resources, nodeMemoryBytes),
    security: securityOf(pod, spec, image),
    targetContainerId: targetOf(run, spec),
    annotations,
  };
}

/** The API server's own Service is linked everywhere, unless the pod's namespace has one of that name. */
async function linkedServices({ context, state: { pod } }: PodRun): Promise<Service[]> {
  if (!context.runtime.features.executes) return [];
  // A static pod may be what the API server is waiting for, so it cannot wait for the API server.
  const services = await context.cluster.services(!isStatic(pod));
  const neighbours = pod.spec.enableServiceLinks === false ? [] : services.inNamespace(pod.metadata.namespace);
  return [services.get("default/kubernetes") ?? [], neighbours].flat();
}

function targetOf({ state }: PodRun, { targetContainerName }: EphemeralContainer): string | undefined {
  if (!targetContainerName) return undefined;
  const target = state.slots.find(({ spec }) => spec.name === targetContainerName)?.current;
  if (target?.state !== "running") throw new Error(`unable to find target container ${targetContainerName}`);
  return target.id;
}
