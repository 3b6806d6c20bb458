import type { Container, PodSecurityContext, PodTemplateSpec, SecurityContext } from "../../../api/types/core-v1.ts";
import { allContainers } from "../../kinds/pods/containers.ts";

export type Violation = { readonly reason: string; readonly detail: string };

/** One control of the Pod Security Standards. `minor` is the version of the standard, as in 1.`minor`. */
export type Check = (pod: PodTemplateSpec, minor: number) => Violation | undefined;

/** `"a", "b"` */
export function quoted(texts: readonly unknown[]): string {
  return texts.map((text) => `"${text}"`).join(", ");
}

/** `container "a"`, or `containers "a", "b"`. */
export function named(noun: string, names: readonly unknown[]): string {
  return `${noun}${names.length === 1 ? "" : "s"} ${quoted(names)}`;
}

/** The subject with its verb: `container "a" uses`, or `containers "a", "b" use`. */
export function uses(noun: string, names: readonly unknown[]): string {
  return `${named(noun, names)} ${names.length === 1 ? "uses" : "use"}`;
}

export function distinct(texts: readonly string[]): string[] {
  return [...new Set(texts)].sort();
}

export function containersWhere({ spec }: PodTemplateSpec, isGuilty: (container: Container) => unknown): string[] {
  return allContainers(spec)
    .filter(isGuilty)
    .map(({ name }) => name);
}

/** The containers in which `find` finds something, and all that it finds. */
export function findInContainers(
  pod: PodTemplateSpec,
  find: (container: Container) => readonly string[],
): { readonly names: string[]; readonly found: string[] } {
  return {
    names: containersWhere(pod, (container) => find(container).length > 0),
    found: distinct(allContainers(pod.spec).flatMap(find)),
  };
}

/** For a setting that both a pod and a container can have: who has it wrong, as `pod and container "a"`, and how. */
export function findInContexts(
  pod: PodTemplateSpec,
  find: (context: SecurityContext & PodSecurityContext) => readonly string[],
): { readonly who: string; readonly found: string[] } | undefined {
  const ofPod = find(pod.spec.securityContext ?? {});
  const { names, found } = findInContainers(pod, ({ securityContext = {} }) => find(securityContext));
  const culprits = [...(ofPod.length > 0 ? ["pod"] : []), ...(names.length > 0 ? [named("container", names)] : [])];
  return culprits.length === 0 ? undefined : { who: culprits.join(" and "), found: distinct([...ofPod, ...found]) };
}
