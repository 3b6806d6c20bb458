import { formatTime } from "../../src/api/time.ts";
import { Nodes, Pods } from "../../src/api/types/core-v1.ts";
import { startTestCluster } from "./cluster.ts";

/** A control plane with no agents, so that a test plays the nodes' part, and ways to do so that settle afterwards. */
export async function startHousekeeping(options = {}) {
  const cluster = await startTestCluster(options);
  const { client, clock } = cluster;
  const settled = async (work) => {
    const result = await work;
    await clock.settle();
    return result;
  };
  const ref = (name) => ({ namespace: "default", name });
  const merge = (type, name, body, subresource) =>
    settled(client.patch(type, ref(name), { type: "merge", body }, { subresource }));
  const create = (type, name, { metadata, ...fields } = {}) =>
    settled(client.create(type, { ...fields, metadata: { ...ref(name), ...metadata } }));

  /** Posts the node's status, which is also a heartbeat. */
  const report = (name, statuses = {}) => {
    const lastHeartbeatTime = formatTime(clock.nowMs());
    const conditions = Object.entries({ Ready: "True", ...statuses }).map(([type, status]) => ({
      type,
      status,
      lastHeartbeatTime,
    }));
    return merge(Nodes, name, { status: { conditions } }, "status");
  };

  return {
    ...cluster,
    merge,
    create,
    report,
    find: (type, name) => client.find(type, ref(name)),
    remove: (type, name, how) => settled(client.delete(type, ref(name), how)),
    async addNode(name, metadata = {}) {
      await create(Nodes, name, { metadata: { namespace: undefined, ...metadata } });
      return report(name);
    },
    /** A pod that is running and ready on its node. */
    async addPod(name, { ip = "10.1.0.1", ready = "True", metadata, ...spec } = {}) {
      await create(Pods, name, {
        metadata,
        spec: { nodeName: "a", containers: [{ name: "main", image: "app" }], ...spec },
      });
      const status = { phase: "Running", podIP: ip, podIPs: [{ ip }], conditions: [{ type: "Ready", status: ready }] };
      return merge(Pods, name, { status }, "status");
    },
    /** Lets time pass while only the named nodes send heartbeats. */
    async pass(seconds, alive = []) {
      for (let left = seconds; left > 0; left -= 30) {
        for (const name of alive) await report(name);
        await clock.advance(Math.min(left, 30) * 1000);
      }
    },
  };
}
