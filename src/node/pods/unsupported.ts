import type { Pod } from "../../api/types/core-v1.ts";
import type { Runtime } from "../runtimes/runtime.ts";

/** A sentence for each thing that the pod asks for and will run without. */
export function ignoredIn(pod: Pod, runtime: Runtime): string[] {
  const sentences = runtime.ignoredIn(pod);
  if (!runtime.features.executes) return sentences;
  const { containers, initContainers = [], resourceClaims, securityContext } = pod.spec;
  const limited = [...initContainers, ...containers].flatMap(({ resources }) => Object.keys(resources?.limits ?? {}));
  const own = [
    resourceClaims?.length && "Resource claims are ignored: this node prepares no devices.",
    limited.some((name) => name.startsWith("hugepages-")) && "Huge pages are counted, but no limit is set on them.",
    securityContext?.supplementalGroupsPolicy === "Strict" &&
      "supplementalGroupsPolicy: Strict is ignored: the groups that the image gives its user are kept.",
  ];
  return [...sentences, ...own.flatMap((sentence) => sentence || [])];
}
