import type { Container, Pod } from "../../../api/types/core-v1.ts";

type Asked = { readonly pod: Pod; readonly containers: readonly Container[] };

function hasAny(settings: object | undefined): boolean {
  return Object.keys(settings ?? {}).length > 0;
}

const UNSUPPORTED: readonly { readonly what: string; isAsked(asked: Asked): boolean }[] = [
  {
    what: "resource limits",
    isAsked: ({ pod, containers }) => [pod.spec, ...containers].some(({ resources }) => hasAny(resources?.limits)),
  },
  {
    what: "security contexts",
    isAsked: ({ pod, containers }) => [pod.spec, ...containers].some(({ securityContext }) => hasAny(securityContext)),
  },
  {
    what: "host ports",
    isAsked: ({ pod, containers }) =>
      !pod.spec.hostNetwork && containers.some(({ ports = [] }) => ports.some(({ hostPort }) => hostPort)),
  },
  {
    what: "host aliases and DNS settings",
    isAsked: ({ pod: { spec } }) => hasAny(spec.hostAliases) || hasAny(spec.dnsConfig),
  },
  { what: "runtime classes", isAsked: ({ pod }) => Boolean(pod.spec.runtimeClassName) },
];

/** What a pod asks for that a plain process cannot be given. */
export function ignoredByProcesses(pod: Pod): string[] {
  const asked = { pod, containers: [...(pod.spec.initContainers ?? []), ...pod.spec.containers] };
  return UNSUPPORTED.filter(({ isAsked }) => isAsked(asked)).map(
    ({ what }) => `The process runtime does not apply ${what}. Use --runtime containerd for them.`,
  );
}
