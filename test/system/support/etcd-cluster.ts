import { onTestFinished } from "vitest";
import { scratchDirectory } from "../../support/cluster.ts";
import { startCommand } from "./command.ts";
import { freePorts } from "./etcd.ts";
import { eventually } from "./host.ts";
import { startRelay } from "./relay.ts";

const urlOf = (port) => `http://127.0.0.1:${port}`;

/** Three etcd members on loopback, which reach each other only through relays. They end with the test. */
export async function startEtcdCluster() {
  const directory = await scratchDirectory();
  const ports = await freePorts(6);
  const [clientPorts, peerPorts] = [ports.slice(0, 3), ports.slice(3)];
  const relays = await Promise.all(peerPorts.map(startRelay));
  const membership = relays.map(({ port }, index) => `m${index}=${urlOf(port)}`).join(",");

  const launch = (index) =>
    startCommand([
      "etcd",
      `--name=m${index}`,
      `--data-dir=${directory}/m${index}`,
      `--listen-client-urls=${urlOf(clientPorts[index])}`,
      `--advertise-client-urls=${urlOf(clientPorts[index])}`,
      `--listen-peer-urls=${urlOf(peerPorts[index])}`,
      `--initial-advertise-peer-urls=${urlOf(relays[index].port)}`,
      `--initial-cluster=${membership}`,
    ]);
  const processes = [0, 1, 2].map(launch);

  async function kill(index) {
    processes[index].child.kill("SIGKILL");
    await processes[index].done;
  }
  onTestFinished(async () => void (await Promise.all([0, 1, 2].map(kill))));

  const untilServing = (index) =>
    eventually(() => {
      const { stderr } = processes[index].output;
      if (!stderr.includes("serving client traffic")) throw new Error(`etcd is not up: ${stderr}`);
    });
  await Promise.all([0, 1, 2].map(untilServing));

  return {
    clientPorts,
    kill,
    restart(index) {
      processes[index] = launch(index);
      return untilServing(index);
    },
    /** Cuts a member off from the others, but not from its clients. A member names its own peer URL in each request. */
    isolate(index) {
      for (const relay of relays) relay.hold((opening) => opening.includes(urlOf(relays[index].port)));
      relays[index].hold();
    },
    rejoin() {
      for (const relay of relays) relay.release();
    },
    /** The index of the member that leads. All three must be reachable. */
    leader: () =>
      eventually(async () => {
        const command = ["etcdctl", `--endpoints=${clientPorts.map(urlOf)}`, "endpoint", "status"];
        const { stdout } = await startCommand(command, { input: "" }).done;
        const line = stdout.split("\n").find((each) => each.split(", ")[4] === "true");
        if (line === undefined) throw new Error(`etcd has no leader: ${stdout}`);
        return clientPorts.findIndex((port) => line.startsWith(`${urlOf(port)},`));
      }),
  };
}
