import { keyOf, keyOfRef } from "../../src/api/object.ts";
import { administrator } from "../../src/apiserver/identity.ts";
import { ApiServer } from "../../src/apiserver/server.ts";
import { Client } from "../../src/client/client.ts";
import { grantRules, runComponents } from "../../src/cluster/components.ts";
import { onAbort } from "../../src/environment/lifetime.ts";
import { Informers } from "../../src/reconcile/informers.ts";
import { LocalStore } from "../../src/store/local-store.ts";
import { Disk } from "./disk.ts";
import { Link } from "./link.ts";
import { Process } from "./process.ts";
import { World } from "./world.ts";

const SETTINGS = {
  serviceCidr: "10.96.0.0/16",
  nodePortRange: { first: 30000, last: 32767 },
  advertised: { address: "10.0.0.1", port: 6443 },
};

/** An API server and the processes around it, each of which can fail by itself. */
export class Cluster {
  disk = new Disk();
  /** Undefined while it is down. */
  server;
  links = [];
  machines = [];
  /** The caches of each group of components, by its name. */
  informers = new Map();
  /** The users who are at this moment deleting a pod, by its key. */
  #deleters = new Map();

  /** `image` is a disk to start from, which saves each seed from creating the standard roles again. */
  constructor(world, name, { parts, components = [], image }) {
    this.world = world;
    this.name = name;
    if (image) this.disk.copyFrom(image);
    this.disk.observers.push((current, previous, collection) => {
      const verb = current ? "writes" : "removes";
      world.note(`${name} ${verb} ${collection} ${keyOf(current ?? previous)}`, current);
      world.count("commits");
    });
    this.serverProcess = new Process(world, `${name}/server`, (context) => this.#serve(parts, components, context));
    this.serverProcess.start();
  }

  async #serve(parts, components, { signal, ...environment }) {
    const disk = this.disk.mount(signal, () => this.serverProcess.wrote());
    const store = new LocalStore(environment, disk);
    const server = new ApiServer({ environment, settings: SETTINGS, store, parts, signal });
    await server.bootstrap();
    await grantRules(components, server.context.client);
    if (signal.aborted) return;
    this.server = server;
    onAbort(signal, () => {
      this.server = undefined;
    });
    await server.run();
  }

  /** Runs components in one process, on shared caches. `componentsFor` is asked at each start. */
  run(name, componentsFor) {
    const process = new Process(this.world, `${this.name}/${name}`, (context) => {
      const clientFor = (user, manager) => new Client(link.transport(user, manager, context.signal));
      const informers = new Informers({ ...context, client: clientFor(administrator("system:apiserver"), name) });
      this.informers.set(name, informers);
      return runComponents(componentsFor(), { ...context, informers, clientFor });
    });
    const link = new Link(this.world, process, this);
    process.start();
    return process;
  }

  /** The administrator's client, which meets no fault. Undefined while the server is down. */
  get client() {
    return this.server && new Client(this.server.transportFor(administrator("admin"), "kubectl"));
  }

  /** A commit does not say who asked for it, and it matters who took a pod away. */
  async onBehalfOf(user, request, call) {
    const isDeletion = request.verb === "delete" || request.subresource === "eviction";
    if (!isDeletion || request.resource.plural !== "pods") return call();
    const key = keyOfRef(request);
    const deleter = { name: user.name };
    this.#deleters.set(key, [...(this.#deleters.get(key) ?? []), deleter]);
    try {
      return await call();
    } finally {
      this.#deleters.set(
        key,
        this.#deleters.get(key).filter((other) => other !== deleter),
      );
    }
  }

  deletersOf(pod) {
    return (this.#deleters.get(keyOf(pod)) ?? []).map(({ name }) => name);
  }
}

/** The disk of a server that has started once. */
export async function bootImage(parts, components) {
  const world = new World(0);
  const { disk } = new Cluster(world, "image", { parts, components });
  await world.clock.settle();
  world.end();
  if (world.failure) throw new Error(world.failure);
  return disk;
}
