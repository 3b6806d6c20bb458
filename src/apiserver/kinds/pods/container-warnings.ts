import { Quantity } from "../../../api/quantity.ts";
import type { Container, ContainerPort, PodSpec } from "../../../api/types/core-v1.ts";
import { flatEach } from "../validation/fields.ts";

type HostSide = Pick<ContainerPort, "hostIP" | "hostPort">;
type PlacedPort = HostSide & { readonly path: string };

/** Nearly always `m` written for `M`. */
export function fractionalBytes(path: string, amount: string | undefined): readonly string[] {
  if (amount === undefined || Quantity.parse(amount).isInteger()) return [];
  return [`${path}: fractional byte value "${amount}" is invalid, must be an integer`];
}

export function containerWarnings(path: string, container: Container): readonly string[] {
  const { limits, requests } = container.resources ?? {};
  return [
    ...fractionalBytes(`${path}.resources.limits[memory]`, limits?.memory),
    ...fractionalBytes(`${path}.resources.requests[memory]`, requests?.memory),
    ...fractionalBytes(`${path}.resources.limits[ephemeral-storage]`, limits?.["ephemeral-storage"]),
    ...fractionalBytes(`${path}.resources.requests[ephemeral-storage]`, requests?.["ephemeral-storage"]),
    ...hiddenVariables(`${path}.env`, container),
  ];
}

/** Defining a variable again is deliberate when the new value builds on the old, or the old one has been used. */
function hiddenVariables(path: string, { env }: Container): readonly string[] {
  if (env === undefined || new Set(env.map(({ name }) => name)).size === env.length) return [];
  const unused = new Set<string>();
  return flatEach(path, env, (itemPath, { name, value = "" }) => {
    const isHidden = unused.has(name) && (value === `$(${name})` || !value.includes(`$(${name})`));
    for (const [, used = ""] of value.matchAll(/\$\(([^()]*)\)/g)) unused.delete(used);
    unused.add(name);
    return isHidden
      ? [`${itemPath}: hides previous definition of "${name}", which may be dropped when using apply`]
      : [];
  });
}

/** A pod's containers share one network, so their ports are compared with each other. */
export function portWarnings(path: string, spec: PodSpec): readonly string[] {
  const firstByNumber = new Map<string, PlacedPort>();
  const firstByName = new Map<string, string>();
  const ofPort = (portPath: string, port: ContainerPort): string[] => {
    const { name, containerPort, protocol, hostIP, hostPort } = port;
    const warnings = hostIP && !hostPort ? [`${portPath}: hostIP set without hostPort`] : [];
    const twin = firstByNumber.get(`${containerPort}/${protocol}`);
    const clash = twin && clashOf(port, twin);
    if (twin === undefined) firstByNumber.set(`${containerPort}/${protocol}`, { hostIP, hostPort, path: portPath });
    else if (clash) warnings.push(`${portPath}: ${clash} port definition with ${twin.path}`);
    const namesake = name && firstByName.get(name);
    if (namesake)
      warnings.push(
        `${portPath}: duplicate port name "${name}" with ${namesake}, services and probes that select ports by name will use ${namesake}`,
      );
    else if (name) firstByName.set(name, portPath);
    return warnings;
  };
  const ofContainer = (containerPath: string, { ports }: Container): readonly string[] =>
    flatEach(`${containerPath}.ports`, ports, ofPort);
  return [
    ...flatEach(`${path}.initContainers`, spec.initContainers, ofContainer),
    ...flatEach(`${path}.containers`, spec.containers, ofContainer),
  ];
}

function clashOf(a: HostSide, b: HostSide): string | undefined {
  if (a.hostIP === b.hostIP && a.hostPort === b.hostPort) return "duplicate";
  if (!a.hostPort || !b.hostPort) return "overlapping";
  return a.hostPort === b.hostPort && !(a.hostIP && b.hostIP) ? "dangerously ambiguous" : undefined;
}
