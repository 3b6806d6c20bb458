import { scratchDirectory } from "../../support/cluster.ts";
import { startEtcdCluster } from "./etcd-cluster.ts";
import { startRelay } from "./relay.ts";
import { startServer } from "./server.ts";

/** Clients give up on a request after this long, and then cannot know whether it took effect. */
const CLIENT_PATIENCE_MS = 2000;
const START_ATTEMPTS = 5;

/** Three servers with a node each, started at once on three new etcd members, and the faults that can befall them. */
export async function startThreeServers() {
  const [etcd, directory] = await Promise.all([startEtcdCluster(), scratchDirectory()]);
  // Each server has relays of its own, and tries a different member first.
  const routesOf = (index) => Promise.all([0, 1, 2].map((step) => startRelay(etcd.clientPorts[(index + step) % 3])));
  const routes = await Promise.all([0, 1, 2].map(routesOf));
  const outputs = [];

  async function start(index, attempt = 1) {
    const store = `etcd://${routes[index].map(({ port }) => `127.0.0.1:${port}`)}`;
    const flags = ["--store", store, "--log-level", "info"];
    try {
      const server = await startServer(`${directory}/${index}`, flags, { timeoutMs: CLIENT_PATIENCE_MS });
      outputs.push(server.output);
      return server;
    } catch (error) {
      // Members that are short of CPU lose their leader by themselves. A server that meets that ends, and is run again.
      if (attempt === START_ATTEMPTS || !/etcd/.test(error.message)) throw error;
      return start(index, attempt + 1);
    }
  }
  const servers = await Promise.all([0, 1, 2].map((index) => start(index)));

  /** The index of the server that runs the controllers, by its own log; -1 if none does. */
  const leadingServer = () =>
    servers.findIndex(({ output }) =>
      output.stderr
        .match(/\w+ the lead lease="kube-controller-manager"/g)
        ?.at(-1)
        .startsWith("took"),
    );

  /** Each takes a victim's index and what to wait for while it lasts, and resolves when all is whole again. */
  const serverFaults = {
    async "server killed"(index, meanwhile) {
      await servers[index].kill();
      await meanwhile();
      servers[index] = await start(index);
    },
    async "server cut off"(index, meanwhile) {
      for (const route of routes[index]) route.hold();
      await meanwhile();
      for (const route of routes[index]) route.release();
    },
    async "server frozen"(index, meanwhile) {
      servers[index].child.kill("SIGSTOP");
      await meanwhile();
      servers[index].child.kill("SIGCONT");
    },
  };
  const memberFaults = {
    async "member killed"(index, meanwhile) {
      await etcd.kill(index);
      await meanwhile();
      await etcd.restart(index);
    },
    async "member cut off"(index, meanwhile) {
      etcd.isolate(index);
      await meanwhile();
      etcd.rejoin();
    },
  };
  const aimed = (faults, leader) => Object.values(faults).map((inflict) => ({ inflict, leader }));
  const faults = [...aimed(serverFaults, leadingServer), ...aimed(memberFaults, etcd.leader)];
  return { servers, faults, logs: () => outputs.map(({ stderr }) => stderr).join("") };
}
