import { nodeUser } from "../../src/apiserver/identity.ts";
import { Client } from "../../src/client/client.ts";
import { untilAborted } from "../../src/environment/lifetime.ts";
import { NodeAgent } from "../../src/node/agent.ts";
import { SIMULATED_MACHINE } from "../../src/node/registration/machine.ts";
import { SimulatedRuntime } from "../../src/node/runtimes/simulated/simulated-runtime.ts";
import { RemoteSource } from "../../src/node/sources/remote-source.ts";
import { Link } from "./link.ts";
import { Process } from "./process.ts";

export const BAD_IMAGE = "127.0.0.1:5000/app:missing";
/** The size of the node that joins when the faults stop, so that everything can fit. */
export const SPARE_CPUS = 64;

/** Its containers outlive the agent, as containerd's do. */
class LastingRuntime extends SimulatedRuntime {
  onStart;

  async startContainer(id) {
    const report = await super.startContainer(id);
    await this.onStart();
    return report;
  }

  async close() {}
}

/** The runtime as one agent sees it: once that agent is dead, nothing that it asks for happens. */
function reachableUntil(signal, runtime) {
  return new Proxy(runtime, {
    get(target, name) {
      if (typeof target[name] !== "function") return target[name];
      return (...values) => (signal.aborted ? new Promise(() => {}) : target[name](...values));
    },
  });
}

/** A node: the real agent, reaching the API as one on another machine does, over a simulated runtime. */
export class Machine {
  #cluster;
  #runtime;

  constructor(cluster, cpus) {
    const number = cluster.machines.push(this);
    this.name = `node-${number}`;
    this.#cluster = cluster;
    this.#runtime = this.#newRuntime();
    const machine = { ...SIMULATED_MACHINE, capacity: { ...SIMULATED_MACHINE.capacity, cpu: String(cpus) } };
    const identity = { name: this.name, address: `10.0.1.${number}`, podCidr: `10.244.${number}.0/24`, machine };
    this.process = new Process(cluster.world, `${cluster.name}/${this.name}`, (context) =>
      this.#run(identity, context),
    );
    this.link = new Link(cluster.world, this.process, cluster);
    this.process.start();
  }

  async #run(identity, { signal, ...environment }) {
    const client = new Client(this.link.transport(nodeUser(this.name), "kubelet", signal));
    const agent = new NodeAgent({
      ...environment,
      ...identity,
      rootDir: "/nonexistent",
      client,
      cluster: new RemoteSource(this.name, { ...environment, client, signal }),
      runtime: reachableUntil(signal, this.#runtime),
      isQuiet: true,
    });
    await agent.start();
    await untilAborted(signal);
    await agent.stop({ keepPods: true });
  }

  #newRuntime() {
    const runtime = new LastingRuntime(this.#cluster.world.clock, [], new Set([BAD_IMAGE]));
    runtime.onStart = () => this.#checkNamesakes();
    return runtime;
  }

  /** A power cut: the containers die too. */
  reboot(downMs) {
    this.process.crash(downMs);
    this.#runtime = this.#newRuntime();
  }

  /** `{ uid, namespace, name }` of each pod with a running container, whatever the API believes. */
  async runningPods() {
    const reports = await this.#runtime.list();
    const running = new Set(reports.filter(({ state }) => state === "running").map(({ podUid }) => podUid));
    return reports.filter(({ type, pod }) => type === "sandbox" && running.has(pod.uid)).map(({ pod }) => pod);
  }

  /** The API cannot hold two pods of one name, so a StatefulSet's promise has to be checked on the machines. */
  async #checkNamesakes() {
    const { machines, world } = this.#cluster;
    const pods = (await Promise.all(machines.map((machine) => machine.runningPods()))).flat();
    const names = pods.map(({ namespace, name }) => `${namespace}/${name}`);
    const twin = names.find((name, position) => names.indexOf(name) !== position);
    world.count("checks of ordinals");
    if (twin) world.fail(`two live pods are called ${twin}`);
  }
}
