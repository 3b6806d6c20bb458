import { keyOf } from "../../src/api/object.ts";
import { ControllerRevisions, ReplicaSets } from "../../src/api/types/apps-v1.ts";
import { Namespaces, Nodes, Pods, Services } from "../../src/api/types/core-v1.ts";
import { EndpointSlices } from "../../src/api/types/discovery-v1.ts";
import { conditionOf, imageOf, isActive, isAvailable, isFinished, ownerOf, workloadUidOf } from "./pods.ts";
import { WORKLOAD_TYPES } from "./rollouts.ts";

const DEPENDANT_TYPES = [Pods, ReplicaSets, ControllerRevisions, EndpointSlices];

export function nameOf(object) {
  return `${object.kind} ${keyOf(object)}`;
}

export function* workloadProblems(workload, disk) {
  const { kind, metadata, spec, status = {} } = workload;
  const pods = disk.list(Pods).filter((pod) => workloadUidOf(pod, disk) === metadata.uid);
  if (kind === "Job") {
    if (conditionOf(workload, "Complete")?.status !== "True") yield "is not complete";
    if (status.succeeded !== spec.completions) yield `counts ${status.succeeded} successes of ${spec.completions}`;
    if (pods.some((pod) => !isFinished(pod) || pod.metadata.finalizers?.length)) yield "has not let go of its pods";
    return;
  }
  const desired = spec.replicas ?? disk.list(Nodes).length;
  const active = pods.filter(isActive);
  const good = active.filter((pod) => isAvailable(pod) && imageOf(pod) === imageOf(workload));
  if (active.length !== desired || good.length !== desired) {
    yield `wants ${desired} pods and has ${active.length}, of which ${good.length} are updated and available`;
  }
  const available = status.availableReplicas ?? status.numberAvailable ?? 0;
  const updated = status.updatedReplicas ?? status.updatedNumberScheduled ?? 0;
  if (status.observedGeneration !== metadata.generation || available !== desired || updated !== desired) {
    yield `has a stale status: ${JSON.stringify(status)}`;
  }
}

function* serviceProblems({ metadata, spec }, disk) {
  const isSelected = (pod) => pod.metadata.labels?.app === spec.selector.app;
  const pods = disk.list(Pods).filter((pod) => pod.metadata.namespace === metadata.namespace && isSelected(pod));
  const slices = disk.list(EndpointSlices).filter((slice) => ownerOf(slice)?.uid === metadata.uid);
  const listed = slices.flatMap(({ endpoints }) => endpoints ?? []).filter(({ conditions }) => conditions.ready);
  const expected = pods.filter((pod) => isAvailable(pod)).map((pod) => pod.status.podIP);
  const actual = listed.map(({ addresses }) => addresses[0]);
  if (String(actual.sort()) !== String(expected.sort())) yield `leads to [${actual}], not [${expected}]`;
}

/** All the ways in which a cluster is not yet as its objects ask. */
export async function clusterProblems({ name, disk, machines }) {
  const problems = [];
  const report = (object, found) => problems.push(...Array.from(found, (text) => `${nameOf(object)} ${text}`));
  const workloads = WORKLOAD_TYPES.flatMap((type) => disk.list(type));
  const dependants = DEPENDANT_TYPES.flatMap((type) => disk.list(type));
  const services = disk.list(Services).filter(({ spec }) => spec.selector);
  const everything = [...workloads, ...dependants, ...services, ...disk.list(Namespaces)];
  const uids = new Set(everything.map(({ metadata }) => metadata.uid));

  for (const object of everything) if (object.metadata.deletionTimestamp) report(object, ["is still being deleted"]);
  for (const object of dependants) {
    const isTheServersOwn = keyOf(object) === "default/kubernetes";
    if (!isTheServersOwn && !uids.has(ownerOf(object)?.uid)) report(object, ["is an orphan"]);
  }
  for (const workload of workloads) report(workload, workloadProblems(workload, disk));
  for (const service of services) report(service, serviceProblems(service, disk));
  for (const node of disk.list(Nodes)) {
    if (conditionOf(node, "Ready")?.status !== "True" || node.spec.taints?.length) report(node, ["is not usable"]);
  }
  for (const machine of machines) {
    const running = new Map((await machine.runningPods()).map((pod) => [pod.uid, pod.name]));
    for (const pod of disk.list(Pods).filter((each) => each.spec.nodeName === machine.name && isAvailable(each))) {
      if (!running.delete(pod.metadata.uid)) report(pod, ["is ready, but nothing runs"]);
    }
    for (const podName of running.values()) problems.push(`${machine.name} runs ${podName}, which is not a ready pod`);
  }
  return problems.map((problem) => `${name}: ${problem}`);
}
