import { setTimeout as sleep } from "node:timers/promises";
import { startFlotilla, startKubernetes, withServer } from "../servers.mjs";
import { timeSmallGets } from "../small-gets.mjs";
import { comparison, table } from "../table.mjs";
import { medians } from "../timing.mjs";
import { converge, fanOut, writes } from "../workloads.mjs";

const IDLE_MS = 5000;
const GROWTH = 10;

const FIGURES = {
  startMs: { label: "Cold start to usable, ms", target: 8 },
  idleMb: { label: "Idle memory, MB", target: 4 },
  creates: { label: "Pod creates a second, 32 writers", isRate: true, target: 4 },
  applies: { label: "Server-side applies a second", isRate: true, target: 4 },
  listMs: { label: "List all the pods, ms", target: 5 },
  watchEvents: { label: "Events a second to 200 watchers", isRate: true, target: 3 },
  podsPlaced: { label: "Pods bound a second, from Deployments", isRate: true, target: 8 },
  peakMb: { label: "Peak memory, MB", target: 3 },
  cpuSeconds: { label: "CPU for the whole run, s", target: 6 },
};

const startWithoutNodes = () => startFlotilla("up", "--nodes", "0");

function measure(start, { scale, timesGets = false }) {
  return withServer(start(), async (server) => {
    const { api, config, startMs } = server;
    // Started means usable.
    await api.get("/api/v1/namespaces/default/serviceaccounts/default");
    await sleep(IDLE_MS);
    const figures = { startMs, idleMb: server.memoryMb() };
    const idleCpuSeconds = server.cpuSeconds();
    const finishGets = timesGets ? timeSmallGets(server.kubeconfig) : undefined;
    for (const workload of [writes, fanOut, converge]) Object.assign(figures, await workload({ api, config, scale }));
    const gets = await finishGets?.();
    return { ...figures, ...gets, peakMb: server.peakMb(), cpuSeconds: server.cpuSeconds() - idleCpuSeconds };
  });
}

/** The same work for Flotilla and for Kubernetes, one after the other. */
export async function controlPlane({ rounds, scale, alone }) {
  const sides = alone ? [startWithoutNodes] : [startWithoutNodes, startKubernetes];
  const [flotilla, kubernetes] = await medians(rounds, ...sides.map((start) => () => measure(start, { scale })));
  return comparison(FIGURES, flotilla, kubernetes);
}

/** That work for Flotilla alone, and then ten times as much. */
export async function growth({ rounds }) {
  const atScale = (scale) => () => measure(startWithoutNodes, { scale, timesGets: true });
  const [small, large] = await medians(rounds, atScale(1), atScale(GROWTH));
  const { startMs, idleMb, ...underLoad } = FIGURES;
  const gets = { getP99Ms: { label: "Small GET meanwhile, p99, ms" }, slowestGetMs: { label: "Slowest such GET, ms" } };
  const rows = Object.entries({ ...underLoad, ...gets }).map(([name, { label }]) => [
    label,
    small[name],
    large[name],
    (large[name] / small[name]).toFixed(2),
  ]);
  return table(["", "100 nodes, 3,000 pods", "1,000 nodes, 30,000 pods", "Ratio"], rows);
}
