/** The flow-control objects of a new cluster. They are stored for the tools that read them, but no request is queued. */
import type {
  FlowSchemaSpec,
  PolicyRulesWithSubjects,
  PriorityLevelConfigurationSpec,
  Subject,
} from "../../../api/types/flowcontrol-v1.ts";

/** Marks the objects that the server itself makes. */
export const AUTO_UPDATE_ANNOTATION = "apf.kubernetes.io/autoupdate-spec";

type Rules = Omit<PolicyRulesWithSubjects, "subjects">;

function queued(shares: number, lendablePercent: number, queues: number, handSize = 6): PriorityLevelConfigurationSpec {
  const limitResponse = { type: "Queue", queuing: { queues, handSize, queueLengthLimit: 50 } };
  return { type: "Limited", limited: { nominalConcurrencyShares: shares, lendablePercent, limitResponse } };
}

export const PRIORITY_LEVELS: Readonly<Record<string, PriorityLevelConfigurationSpec>> = {
  exempt: { type: "Exempt", exempt: { nominalConcurrencyShares: 0, lendablePercent: 0 } },
  "catch-all": {
    type: "Limited",
    limited: { nominalConcurrencyShares: 5, lendablePercent: 0, limitResponse: { type: "Reject" } },
  },
  "global-default": queued(20, 50, 128),
  "leader-election": queued(10, 0, 16, 4),
  "node-high": queued(40, 25, 64),
  system: queued(30, 33, 64),
  "workload-high": queued(40, 50, 128),
  "workload-low": queued(100, 90, 128),
};

const group = (name: string): Subject => ({ kind: "Group", group: { name } });
const user = (name: string): Subject => ({ kind: "User", user: { name } });

const ANY = ["*"];
const EVERYONE = [group("system:unauthenticated"), group("system:authenticated")];
const NODES = [group("system:nodes")];
const CONTROLLER_MANAGER = user("system:kube-controller-manager");
const SCHEDULER = user("system:kube-scheduler");
const SYSTEM_ACCOUNTS: Subject = { kind: "ServiceAccount", serviceAccount: { namespace: "kube-system", name: "*" } };

const LEASES = { apiGroups: ["coordination.k8s.io"], resources: ["leases"], namespaces: ANY };
const EVERYTHING: Rules = {
  resourceRules: [{ verbs: ANY, apiGroups: ANY, resources: ANY, clusterScope: true, namespaces: ANY }],
  nonResourceRules: [{ verbs: ANY, nonResourceURLs: ANY }],
};
const PROBES: Rules = { nonResourceRules: [{ verbs: ["get"], nonResourceURLs: ["/healthz", "/readyz", "/livez"] }] };
const ELECTIONS: Rules = { resourceRules: [{ ...LEASES, verbs: ["get", "create", "update"] }] };
const HEARTBEATS: Rules = {
  resourceRules: [
    { verbs: ANY, apiGroups: [""], resources: ["nodes", "nodes/status"], clusterScope: true, namespaces: ANY },
    { ...LEASES, verbs: ANY },
  ],
};

function flow(
  matchingPrecedence: number,
  level: string,
  by: string | undefined,
  subjects: readonly Subject[],
  rules = EVERYTHING,
): FlowSchemaSpec {
  return {
    matchingPrecedence,
    priorityLevelConfiguration: { name: level },
    distinguisherMethod: by === undefined ? undefined : { type: by },
    rules: [{ subjects, ...rules }],
  };
}

export const FLOW_SCHEMAS: Readonly<Record<string, FlowSchemaSpec>> = {
  exempt: flow(1, "exempt", undefined, [group("system:masters")]),
  probes: flow(2, "exempt", undefined, EVERYONE, PROBES),
  "system-leader-election": flow(
    100,
    "leader-election",
    "ByUser",
    [CONTROLLER_MANAGER, SCHEDULER, SYSTEM_ACCOUNTS],
    ELECTIONS,
  ),
  "system-node-high": flow(400, "node-high", "ByUser", NODES, HEARTBEATS),
  "system-nodes": flow(500, "system", "ByUser", NODES),
  "kube-controller-manager": flow(800, "workload-high", "ByNamespace", [CONTROLLER_MANAGER]),
  "kube-scheduler": flow(800, "workload-high", "ByNamespace", [SCHEDULER]),
  "kube-system-service-accounts": flow(900, "workload-high", "ByNamespace", [SYSTEM_ACCOUNTS]),
  "service-accounts": flow(9000, "workload-low", "ByUser", [group("system:serviceaccounts")]),
  "global-default": flow(9900, "global-default", "ByUser", EVERYONE),
  "catch-all": flow(10000, "catch-all", "ByUser", EVERYONE),
};

/** The schemas and levels of these names may not be changed. */
export const MANDATORY: readonly string[] = ["exempt", "catch-all"];
