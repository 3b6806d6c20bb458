// Runs on a throwaway host only (see real-pods.mjs). Starts one side with a node, and prints its figures as JSON.
import { spawn } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { startFlotilla, startKubernetes, supportScript } from "../servers.mjs";
import { median, seconds, until } from "../timing.mjs";

const SAMPLES = 15;
const REGISTRY = "127.0.0.1:5000";
const PODS = "/api/v1/namespaces/default/pods";
const [side, address] = process.argv.slice(2);

const isReady = ({ status }) => status?.conditions?.some(({ type, status }) => type === "Ready" && status === "True");

async function startWithKubelet() {
  const server = await startKubernetes();
  const { api, dir, config } = server;
  // This control plane allocates no pod ranges.
  await api.send("POST", "/api/v1/nodes", { metadata: { name: "node-1" }, spec: { podCIDR: "10.244.0.0/24" } });
  // The kubelet finds the administrator's kubeconfig in this directory, and so has no use for a token.
  spawn(supportScript("kubelet"), [dir, address, config.server, "unused"], { stdio: "ignore" });
  const takesPods = (node) => isReady(node) && !node.spec.taints?.length;
  await until("the node", async () => takesPods(await api.get("/api/v1/nodes/node-1")), 120, 200);
  return server;
}

const server = await (side === "flotilla"
  ? startFlotilla("up", "--sandbox-image", `${REGISTRY}/pause:1`)
  : startWithKubelet());
const { api, startMs } = server;
const states = new Map();
await api.follow(PODS, ({ type, object }) => {
  const state = isReady(object) ? "ready" : "waiting";
  states.set(object.metadata.name, type === "DELETED" ? "gone" : state);
});

async function msUntil(name, state, request) {
  const took = await seconds(async () => {
    await request();
    await until(`${name} to be ${state}`, () => states.get(name) === state, 60, 2);
  });
  return took * 1000;
}

const samples = [];
for (let index = 0; index <= SAMPLES; index++) {
  // No polling loop should always be met at the same phase.
  await sleep((index * 370) % 1000);
  const name = `bench-${index}`;
  const pod = { metadata: { name }, spec: { containers: [{ name: "web", image: `${REGISTRY}/web:1` }] } };
  const readyMs = await msUntil(name, "ready", () => api.send("POST", PODS, pod));
  const goneMs = await msUntil(name, "gone", () => api.send("DELETE", `${PODS}/${name}`));
  // The first pod pulls the images.
  if (index > 0) samples.push({ readyMs, goneMs });
}
const medianOf = (name) => median(samples.map((sample) => sample[name]));
await server.stop();
console.log(JSON.stringify({ startMs, readyMs: medianOf("readyMs"), goneMs: medianOf("goneMs") }));
process.exit();
