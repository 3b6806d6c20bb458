import { hasLabels } from "../api/labels.ts";
import { type KubeObject, keyOf } from "../api/object.ts";
import { Deployments } from "../api/types/apps-v1.ts";
import { Nodes, Pods, type Service, Services } from "../api/types/core-v1.ts";
import { EndpointSlices } from "../api/types/discovery-v1.ts";
import type { Informers } from "../reconcile/informers.ts";
import { isPodReady } from "../rules/pod-status.ts";

export type ServiceLink = { readonly service: string; readonly url: string; readonly isServing: boolean };

const PATIENCE_MS = 30_000;

/** How many pods the Deployments behind a Service ask for. */
function replicasBehind(service: Service, informers: Informers): number {
  return informers
    .of(Deployments)
    .inNamespace(service.metadata.namespace)
    .filter(({ spec }) => hasLabels(service.spec.selector ?? {}, spec.template.metadata?.labels))
    .reduce((sum, { spec }) => sum + (spec.replicas ?? 1), 0);
}

function readyEndpoints({ metadata }: Service, informers: Informers): number {
  return informers
    .of(EndpointSlices)
    .inNamespace(metadata.namespace)
    .filter((slice) => slice.metadata.labels?.["kubernetes.io/service-name"] === metadata.name)
    .flatMap((slice) => slice.endpoints ?? [])
    .filter(({ conditions, targetRef }) => {
      // Just after a restart, a slice may still list a pod that its node has already reported as down.
      const pod = informers.of(Pods).get(`${metadata.namespace}/${targetRef?.name}`);
      return conditions?.ready && (pod === undefined || isPodReady(pod));
    }).length;
}

function nodeAddress(informers: Informers): string {
  const addresses = informers
    .of(Nodes)
    .list()
    .flatMap((node) => node.status?.addresses ?? []);
  const address = addresses.find(({ type }) => type === "InternalIP")?.address;
  return address === undefined || address.startsWith("127.") ? "127.0.0.1" : address;
}

/** The node ports of the Services among these objects, once all their pods answer or patience has run out. */
export async function awaitServiceLinks(objects: readonly KubeObject[], informers: Informers): Promise<ServiceLink[]> {
  const links = objects.filter(Services.is).map(async (service) => {
    const nodePort = service.spec.ports?.find(({ protocol }) => protocol === "TCP")?.nodePort;
    if (nodePort === undefined) return [];
    await informers.of(Deployments).synced;
    const isWhole = (): boolean =>
      readyEndpoints(service, informers) >= Math.max(replicasBehind(service, informers), 1);
    const isServing = await informers.of(EndpointSlices).until(isWhole, PATIENCE_MS);
    return [{ service: keyOf(service), url: `http://${nodeAddress(informers)}:${nodePort}`, isServing }];
  });
  return (await Promise.all(links)).flat();
}
