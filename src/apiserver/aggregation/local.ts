/** Keeps an APIService for every group version that this server answers itself. */
import { type APIService, type APIServiceSpec, APIServices } from "../../api/types/apiregistration-v1.ts";
import { WorkQueue } from "../../reconcile/work-queue.ts";
import { withCondition } from "../../rules/conditions.ts";
import type { ServerContext, Transaction } from "../context.ts";
import type { Resource } from "../resource.ts";
import { apiServiceName, LOCAL_CONDITION } from "./api-services.ts";
import { workThrough } from "./background.ts";

const MANAGED_LABEL = "kube-aggregator.kubernetes.io/automanaged";
/** Left free, so that metrics-server's chart can create it and take over from the built-in metrics. */
const METRICS_API_SERVICE = "v1beta1.metrics.k8s.io";
const CUSTOM_PRIORITIES = [1000, 100] as const;

/** The group's priority, then the version's. */
const BUILTIN_PRIORITIES: Readonly<Record<string, readonly [number, number]>> = {
  "v1.": [18_000, 1],
  "v1.apps": [17_800, 15],
  "v1.events.k8s.io": [17_750, 15],
  "v1.authentication.k8s.io": [17_700, 15],
  "v1.authorization.k8s.io": [17_600, 15],
  "v1.autoscaling": [17_500, 15],
  "v2.autoscaling": [17_500, 30],
  "v1.batch": [17_400, 15],
  "v1.certificates.k8s.io": [17_300, 15],
  "v1.networking.k8s.io": [17_200, 15],
  "v1.policy": [17_100, 15],
  "v1.rbac.authorization.k8s.io": [17_000, 15],
  "v1.storage.k8s.io": [16_800, 15],
  "v1.admissionregistration.k8s.io": [16_700, 15],
  "v1.apiextensions.k8s.io": [16_700, 15],
  "v1.scheduling.k8s.io": [16_600, 15],
  "v1.coordination.k8s.io": [16_500, 15],
  "v1.node.k8s.io": [16_300, 15],
  "v1.discovery.k8s.io": [16_200, 15],
  "v1.resource.k8s.io": [16_200, 21],
  "v1.flowcontrol.apiserver.k8s.io": [16_100, 21],
};

function specFor({ type: { group, version } }: Resource): APIServiceSpec {
  const priorities = BUILTIN_PRIORITIES[apiServiceName({ group, version })] ?? CUSTOM_PRIORITIES;
  return { group, version, groupPriorityMinimum: priorities[0], versionPriority: priorities[1] };
}

/** One that somebody has pointed at a Service is theirs from then on. */
function isOurs(apiService: APIService | undefined): boolean {
  return apiService?.metadata.labels?.[MANAGED_LABEL] !== undefined && apiService.spec.service === undefined;
}

function synchronize({ registry, reader, clock }: ServerContext, transaction: Transaction): void {
  const served = new Map(
    registry
      .all()
      .filter(({ type }) => type.group !== APIServices.group)
      .map((resource) => [apiServiceName(resource.type), resource]),
  );
  served.delete(METRICS_API_SERVICE);
  for (const [name, resource] of served) {
    if (transaction.peek(APIServices, { name })) continue;
    transaction.put(APIServices, {
      metadata: { name, labels: { [MANAGED_LABEL]: resource.custom ? "true" : "onstart" } },
      spec: specFor(resource),
      status: { conditions: withCondition([], LOCAL_CONDITION, clock.nowMs()) },
    });
  }
  for (const { metadata } of reader.list(APIServices)) {
    const isObsolete = !served.has(metadata.name) && isOurs(transaction.peek(APIServices, metadata));
    if (isObsolete) transaction.remove(APIServices, metadata);
  }
}

/** Resolves when the server stops. All that is missing goes into one write. */
export function keepLocalApiServices(server: ServerContext): Promise<void> {
  const queue = new WorkQueue({ ...server, workers: 1 });
  const wake = (): void => queue.add("all");
  server.registry.onChange(wake);
  server.reader.onChange(APIServices, (current) => current === undefined && wake());
  wake();
  return workThrough(server, queue, "register local APIs", () =>
    server.transact((transaction) => synchronize(server, transaction)),
  );
}
