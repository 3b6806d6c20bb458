import { Events, Pods } from "../../src/api/types/core-v1.ts";
import { nodeUser } from "../../src/apiserver/identity.ts";
import { createAgent } from "../../src/cluster/create-agent.ts";
import { childLifetime } from "../../src/environment/lifetime.ts";
import { RemoteSource } from "../../src/node/sources/remote-source.ts";
import { startTestCluster } from "./cluster.ts";

/** Annotations for the simulated runtime: `simulate({ "run-time": "5s" })`. */
export function simulate(settings) {
  return Object.fromEntries(Object.entries(settings).map(([name, value]) => [`flotilla.dev/simulate-${name}`, value]));
}

export function container(name, more = {}) {
  return { name, image: "127.0.0.1:5000/app:1", ...more };
}

export function conditionOf(object, type) {
  return object.status.conditions?.find((condition) => condition.type === type);
}

export function statusOf({ status }, name = "main") {
  const all = [status.initContainerStatuses, status.containerStatuses, status.ephemeralContainerStatuses];
  return all.flat().find((each) => each?.name === name);
}

/** A test cluster with one node, and short ways to work with pods that are bound to it in `default`. */
export async function startTestNode(options = {}) {
  const cluster = await startTestCluster({ nodes: 1, ...options });
  const { client, clock } = cluster;
  const ref = (name) => ({ namespace: "default", name });
  const find = async (name) => {
    await clock.settle?.();
    return client.find(Pods, ref(name));
  };
  return {
    ...cluster,
    ref,
    find,
    async after(delayMs, name) {
      await clock.advance(delayMs);
      return find(name);
    },
    async run(name, spec = {}, annotations = undefined) {
      const fullSpec = { nodeName: "node-1", containers: [container("main")], ...spec };
      await client.create(Pods, { metadata: { ...ref(name), annotations }, spec: fullSpec });
      return find(name);
    },
    async patch(name, body, subresource = undefined) {
      await client.patch(Pods, ref(name), { type: "strategic", body }, { subresource });
      return find(name);
    },
    async remove(name, gracePeriodSeconds = undefined) {
      await client.delete(Pods, ref(name), { gracePeriodSeconds });
      return find(name);
    },
    /** `Reason: message` for each of the agent's Events about the object. */
    async eventsOf(name) {
      const { items } = await client.list(Events, { fieldSelector: `involvedObject.name=${name},source=kubelet` });
      return items.map(({ reason, message }) => `${reason}: ${message}`);
    },
  };
}

/** A simulated agent that reads the API as one on another machine does. Stop it before the cluster. */
export async function startRemoteAgent(cluster, name, options = {}) {
  const { clock, random, log, dataDir } = cluster;
  const lifetime = childLifetime(cluster.signal);
  const client = cluster.clientFor(nodeUser(name), "kubelet");
  const source = new RemoteSource(name, { clock, random, log, client, signal: lifetime.signal });
  const place = { name, address: "240.9.0.1", rootDir: `${dataDir}/${name}` };
  const agent = await createAgent({
    clock,
    random,
    log,
    client,
    cluster: source,
    runtime: "simulated",
    ...place,
    ...options,
  });
  await agent.start();
  await clock.settle();
  return {
    agent,
    async stop() {
      lifetime.abort();
      await agent.stop({ keepPods: true });
    },
  };
}
