import { startFlotilla, withServer } from "../servers.mjs";
import { timeSmallGets } from "../small-gets.mjs";
import { formatNumber, table } from "../table.mjs";
import { inParallel, seconds, until } from "../timing.mjs";
import { deployment, namespace } from "../workloads.mjs";

const NODES = 5000;
const DEPLOYMENTS = 1500;
const REPLICAS = 100;
const LIMIT_SECONDS = 3600;
const REPORT_MS = 30_000;
const PATH = "/apis/apps/v1/namespaces/ceiling/deployments";

/** Kubernetes' published limits, on simulated nodes. */
export function ceiling() {
  return withServer(startFlotilla("up", "--runtime", "simulated", "--nodes", String(NODES)), async (server) => {
    const { api } = server;
    const wentDown = new Set();
    await api.follow("/api/v1/nodes", ({ object: { metadata, status } }) => {
      if (status.conditions.find(({ type }) => type === "Ready").status !== "True") wentDown.add(metadata.name);
    });
    await namespace(api, "ceiling");
    const ready = new Map();
    await api.follow(PATH, ({ object: { metadata, status } }) => ready.set(metadata.name, status.readyReplicas ?? 0));
    const readyPods = () => [...ready.values()].reduce((sum, count) => sum + count, 0);

    const report = () => console.error(`${readyPods()} pods ready, ${formatNumber(server.memoryMb())} MB`);
    const reporting = setInterval(report, REPORT_MS);
    const finishGets = timeSmallGets(server.kubeconfig);
    const took = await seconds(async () => {
      await inParallel(DEPLOYMENTS, 8, (index) => api.send("POST", PATH, deployment(`d-${index}`, REPLICAS)));
      await until("every pod to be ready", () => readyPods() === DEPLOYMENTS * REPLICAS, LIMIT_SECONDS, 500);
    }).finally(() => clearInterval(reporting));
    const { getP99Ms } = await finishGets();
    const rows = [
      ["Start, until every node is Ready, s", server.startMs / 1000],
      ["Deployments to every pod Ready, s", took],
      ["Nodes that were ever NotReady", wentDown.size],
      ["Small GET meanwhile, p99, ms", getP99Ms],
      ["Peak memory, MB", server.peakMb()],
      ["CPU, s", server.cpuSeconds()],
    ];
    return table([`${formatNumber(NODES)} nodes, ${formatNumber(DEPLOYMENTS * REPLICAS)} pods`, "Flotilla"], rows);
  });
}
