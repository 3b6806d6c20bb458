import { DaemonSets, Deployments, StatefulSets } from "../../src/api/types/apps-v1.ts";
import { Jobs } from "../../src/api/types/batch-v1.ts";

export function goodImage(version) {
  return `127.0.0.1:5000/app:${version}`;
}

/** Short, so that a partition can outlast it. */
const TOLERATIONS = ["not-ready", "unreachable"].map((taint) => ({
  key: `node.kubernetes.io/${taint}`,
  operator: "Exists",
  effect: "NoExecute",
  tolerationSeconds: 20,
}));

function template(dice, app, { annotations, ...spec } = {}) {
  const container = {
    name: "main",
    image: goodImage(0),
    resources: { requests: { cpu: dice.pick(["250m", "500m", "1"]) } },
    readinessProbe: { tcpSocket: { port: 80 }, initialDelaySeconds: dice.pick([0, 2, 6]) },
  };
  const stopTime = { "flotilla.dev/simulate-stop-time": dice.pick(["0s", "1s", "8s"]) };
  return {
    metadata: { labels: { app }, annotations: { ...stopTime, ...annotations } },
    spec: { containers: [container], tolerations: TOLERATIONS, ...spec },
  };
}

function longRunning(dice, app, podSpec = undefined) {
  return {
    selector: { matchLabels: { app } },
    template: template(dice, app, podSpec),
    minReadySeconds: dice.pick([0, 0, 3]),
    revisionHistoryLimit: dice.pick([1, 10]),
  };
}

function deployment(dice, app) {
  const rolling = (maxSurge, maxUnavailable) => ({ rollingUpdate: { maxSurge, maxUnavailable } });
  const strategies = [rolling(1, 0), rolling(0, 1), rolling(2, 1), rolling("25%", "25%"), { type: "Recreate" }];
  return { ...longRunning(dice, app), replicas: dice.between(1, 4), strategy: dice.pick(strategies) };
}

function statefulSet(dice, app) {
  const podManagementPolicy = dice.pick(["OrderedReady", "Parallel"]);
  return { ...longRunning(dice, app), replicas: dice.between(1, 3), serviceName: app, podManagementPolicy };
}

/** Its priority lets it preempt on a full node. */
function daemonSet(dice, app) {
  const maxSurge = dice.between(0, 1);
  return {
    ...longRunning(dice, app, { priorityClassName: "system-node-critical", tolerations: [] }),
    updateStrategy: { rollingUpdate: { maxSurge, maxUnavailable: 1 - maxSurge } },
  };
}

function job(dice, app) {
  const annotations = { "flotilla.dev/simulate-run-time": dice.pick(["1s", "10s", "30s"]) };
  return {
    template: template(dice, app, { annotations, restartPolicy: dice.pick(["Never", "OnFailure"]) }),
    completions: dice.between(1, 4),
    parallelism: dice.between(1, 3),
    completionMode: dice.pick(["NonIndexed", "Indexed"]),
    backoffLimit: 100,
  };
}

/** The few names come round again, so a workload often meets what its namesake left behind. */
export const APPS = [
  { name: "web", type: Deployments, spec: deployment },
  { name: "api", type: Deployments, spec: deployment },
  { name: "db", type: StatefulSets, spec: statefulSet },
  { name: "logs", type: DaemonSets, spec: daemonSet },
  { name: "batch", type: Jobs, spec: job },
];
