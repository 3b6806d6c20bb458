import { vi } from "vitest";
import { WebSocket } from "ws";
import { Pods } from "../../src/api/types/core-v1.ts";
import { systemClock } from "../../src/environment/clock.ts";
import { startTestCluster } from "./cluster.ts";

/** Real processes take real time, so their tests wait for a result instead of moving a clock. */
export function eventually(attempt) {
  return vi.waitFor(attempt, { timeout: 30_000, interval: 20 });
}

/** A cluster with one node that runs host processes. */
export async function startProcessCluster(nodeOptions = {}) {
  const cluster = await startTestCluster({
    clock: systemClock,
    nodes: 1,
    nodeOptions: { runtime: "process", ...nodeOptions },
  });
  const { client, connection, http } = cluster;
  const path = (name, rest) => `/api/v1/namespaces/default/pods/${name}/${rest}`;

  /** Resolves with the pod once `read` gives something for it. */
  const when = (name, read) =>
    eventually(async () => {
      const pod = await client.get(Pods, { namespace: "default", name });
      if (!read(pod)) throw new Error(`${name} is still ${JSON.stringify(pod.status)}`);
      return pod;
    });

  /** Starts a pod that runs a shell script, and waits until it has left `Pending`, or is held there. */
  async function run(name, script, container = {}, spec = {}) {
    const containers = [{ name: "main", image: "host", command: ["sh", "-c", script], ...container }];
    await client.create(Pods, {
      metadata: { namespace: "default", name },
      spec: { restartPolicy: "Never", containers, ...spec },
    });
    return when(
      name,
      ({ status }) => status.phase !== "Pending" || /^Err/.test(status.containerStatuses?.[0].state.waiting?.reason),
    );
  }

  /** Opens a WebSocket on one of a pod's subresources. `channels` collects the text that arrives on each. */
  async function open(name, rest, protocol = "v5.channel.k8s.io") {
    const tls = { ca: connection.caCertificate, cert: connection.clientCertificate, key: connection.clientKey };
    const socket = new WebSocket(connection.server + path(name, rest), protocol, tls);
    const channels = ["", "", "", ""];
    socket.on("message", (message) => (channels[message[0]] += message.toString("latin1", 1)));
    const closed = new Promise((resolve) => socket.on("close", () => resolve(channels)));
    await new Promise((resolve, reject) => socket.on("open", resolve).on("error", reject));
    const send = (channel, text) => socket.send(Buffer.concat([Buffer.of(channel), Buffer.from(text)]));
    return { socket, channels, closed, send };
  }

  const exec = (name, script, flags = "stdout=1&stderr=1") =>
    open(name, `exec?${flags}&${new URLSearchParams(["sh", "-c", script].map((word) => ["command", word]))}`);
  const log = async (name, query = "") => (await http("GET", path(name, `log?${query}`))).text;
  return { ...cluster, when, run, open, exec, log };
}
