/** Finds the pod and the container that a request names. */
import type { Pod } from "../../api/types/core-v1.ts";
import type { NodeView, PodView } from "../node-view.ts";
import type { RuntimeContainer } from "../runtimes/runtime.ts";
import { Refusal } from "./refusal.ts";

const WAITING_PHRASES = new Map([
  ["ErrImagePull", "image can't be pulled"],
  ["ImagePullBackOff", "trying and failing to pull image"],
]);

export function podNamed(view: NodeView, namespace: string, name: string, uid?: string): PodView {
  const found = view.findPod({ namespace, name });
  if (found !== undefined && (uid === undefined || uid === found.uid || uid === found.pod.metadata.uid)) return found;
  throw new Refusal(404, `pod "${name}" does not exist`);
}

export function runningContainer({ containers }: PodView, name: string): RuntimeContainer {
  const container = containers.find((each) => each.name === name && each.state === "running");
  if (container === undefined) throw new Refusal(500, `container not found ("${name}")`);
  return container;
}

/** The id, as the pod's status gives it, of the run whose log is meant. */
function loggedId({ metadata, status = {} }: Pod, name: string, isPrevious: boolean): string {
  const subject = `container "${name}" in pod "${metadata.name}"`;
  const { containerStatuses = [], initContainerStatuses = [], ephemeralContainerStatuses = [] } = status;
  const found = [...containerStatuses, ...initContainerStatuses, ...ephemeralContainerStatuses].find(
    (each) => each.name === name,
  );
  if (found === undefined) throw new Refusal(400, `${subject} is not available`);

  const { running, terminated, waiting } = found.state ?? {};
  const previousId = found.lastState?.terminated?.containerID;
  const id = isPrevious ? previousId : (running && found.containerID) || terminated?.containerID || previousId;
  if (id) return id;
  if (isPrevious) throw new Refusal(400, `previous terminated ${subject} not found`);
  if (terminated) throw new Refusal(400, `${subject} is terminated`);
  const reason = waiting?.reason ?? "no logs yet";
  throw new Refusal(400, `${subject} is waiting to start: ${WAITING_PHRASES.get(reason) ?? reason}`);
}

export function loggedContainer({ pod, containers }: PodView, name: string, isPrevious: boolean): RuntimeContainer {
  const id = loggedId(pod, name, isPrevious);
  const container = containers.find((each) => id.endsWith(`://${each.id}`));
  if (container === undefined) throw new Refusal(400, `unable to retrieve container logs for ${id}`);
  return container;
}
