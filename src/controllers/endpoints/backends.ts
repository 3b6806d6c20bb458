import { hasLabels, type Labels } from "../../api/labels.ts";
import { keyOf } from "../../api/object.ts";
import {
  type EndpointPort,
  type ObjectReference,
  type Pod,
  Pods,
  type Service,
  type ServicePort,
  Services,
} from "../../api/types/core-v1.ts";
import { deepEqual } from "../../api/values.ts";
import type { Triggers } from "../../reconcile/controller.ts";
import type { Indexer } from "../../reconcile/indexes.ts";
import type { Informer } from "../../reconcile/informer.ts";
import { isPodFinished, isPodReady } from "../../rules/pod-status.ts";

const HEADLESS_LABEL = "service.kubernetes.io/headless";

/** Whether the Service's endpoints come from pods, rather than from its user. */
export function selectsPods({ spec }: Service): boolean {
  return spec.type !== "ExternalName" && Object.keys(spec.selector ?? {}).length > 0;
}

/** The Service's own labels, and one that lets proxies skip a headless Service. */
export function inheritedLabels({ metadata, spec }: Service): Labels {
  const { [HEADLESS_LABEL]: _ignored, ...labels } = metadata.labels ?? {};
  return spec.clusterIP === "None" ? { ...labels, [HEADLESS_LABEL]: "" } : labels;
}

export function familyOf(address: string): string {
  return address.includes(":") ? "IPv6" : "IPv4";
}

/** The primary family comes first. */
export function familiesOf({ spec }: Service): readonly string[] {
  return spec.ipFamilies ?? [familyOf(spec.clusterIP ?? "")];
}

export function addressOf({ status }: Pod, family: string): string | undefined {
  const addresses = status?.podIPs?.map(({ ip }) => ip) ?? [status?.podIP];
  return addresses.find((address) => address && familyOf(address) === family);
}

/** A pod has a DNS name under the Service that it names as its subdomain. */
export function hostnameOf({ spec }: Pod, service: Service): string | undefined {
  return spec.subdomain === service.metadata.name ? spec.hostname : undefined;
}

export function referenceTo({ metadata: { namespace, name, uid } }: Pod): ObjectReference {
  return { kind: "Pod", namespace, name, uid };
}

/** The Service's ports as this pod serves them. A named port that the pod lacks is left out. */
export function portsOf(pod: Pod, service: Service): EndpointPort[] {
  return (service.spec.ports ?? []).flatMap((servicePort) => {
    const { name, protocol, appProtocol } = servicePort;
    const port = targetPortOf(pod, servicePort);
    return port === undefined ? [] : [{ name, port, protocol, appProtocol }];
  });
}

function targetPortOf({ spec }: Pod, { port, targetPort = port, protocol }: ServicePort): number | undefined {
  if (typeof targetPort === "number") return targetPort;
  const sidecars = spec.initContainers?.filter(({ restartPolicy }) => restartPolicy === "Always") ?? [];
  const declared = [...spec.containers, ...sidecars].flatMap(({ ports }) => ports ?? []);
  return declared.find((each) => each.name === targetPort && each.protocol === protocol)?.containerPort;
}

function isBackend(pod: Pod | undefined): pod is Pod {
  return Boolean(pod?.status?.podIP) && pod !== undefined && !isPodFinished(pod);
}

/** The parts of a backend that can change and that its endpoint depends on. */
function essentialsOf(pod: Pod): unknown[] {
  return [pod.metadata.labels, pod.metadata.deletionTimestamp, pod.status?.podIPs, isPodReady(pod)];
}

function labelTerms(namespace: string | undefined, labels: Labels | undefined): string[] {
  return Object.entries(labels ?? {}).map(([key, value]) => `${namespace}/${key}=${value}`);
}

/** A selected pod has every label of the selector, so any one of them finds all the candidates. */
const byFirstSelectorTerm: Indexer<Service> = (service) =>
  selectsPods(service) ? labelTerms(service.metadata.namespace, service.spec.selector).slice(0, 1) : [];

const backendsByLabel: Indexer<Pod> = (pod) =>
  isBackend(pod) ? labelTerms(pod.metadata.namespace, pod.metadata.labels) : [];

export type Backends = {
  readonly services: Informer<Service>;
  readonly pods: Informer<Pod>;
  /** The selected pods that have an address and have not finished. */
  of(service: Service): Pod[];
  serviceKeysOf(pod: Pod): string[];
};

/** Wakes a Service's key when it changes, or one of its pods does in a way that matters. */
export function watchBackends(on: Triggers): Backends {
  const services = on.primary(Services);

  function serviceKeysOf({ metadata: { namespace, labels } }: Pod): string[] {
    const candidates = labelTerms(namespace, labels).flatMap((term) => services.index(byFirstSelectorTerm).get(term));
    return candidates.filter(({ spec }) => hasLabels(spec.selector ?? {}, labels)).map(keyOf);
  }

  const pods = on.related(Pods, (current, previous) => {
    if (isBackend(current) && isBackend(previous) && deepEqual(essentialsOf(current), essentialsOf(previous)))
      return [];
    return [current, previous].filter(isBackend).flatMap(serviceKeysOf);
  });

  function of(service: Service): Pod[] {
    const candidates = byFirstSelectorTerm(service).flatMap((term) => pods.index(backendsByLabel).get(term));
    return candidates.filter(({ metadata }) => hasLabels(service.spec.selector ?? {}, metadata.labels));
  }

  return { services, pods, of, serviceKeysOf };
}
