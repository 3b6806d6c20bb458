import { createServer } from "node:net";
import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";
import { Client } from "../../../src/client/client.ts";
import { httpTransport } from "../../../src/client/http-transport.ts";
import { loadKubeconfig } from "../../../src/client/kubeconfig.ts";
import { runComponents } from "../../../src/cluster/components.ts";
import { systemClock } from "../../../src/environment/clock.ts";
import { childLifetime } from "../../../src/environment/lifetime.ts";
import { createLogger } from "../../../src/environment/log.ts";
import { systemRandom } from "../../../src/environment/random.ts";
import { Informers } from "../../../src/reconcile/informers.ts";
import { scratchDirectory } from "../../support/cluster.ts";
import { outputOf, startCommand } from "./command.ts";

const script = fileURLToPath(new URL("control-plane", import.meta.url));
const controlPlane = (...args) => outputOf(startCommand([script, ...args]), `control-plane ${args[0]}`);

function isFree(port) {
  return new Promise((resolve) => {
    const server = createServer().once("error", () => resolve(false));
    server.listen(port, "127.0.0.1", () => server.close(() => resolve(true)));
  });
}

/** Below the range that the kernel deals out, so that no outgoing connection takes one meanwhile. */
async function threeFreePorts() {
  for (let port = 21_000; ; port += 3) {
    if ((await Promise.all([port, port + 1, port + 2].map(isFree))).every(Boolean)) return port;
  }
}

/**
 * The real kube-apiserver and etcd, with these components of ours beside them, each under its own identity.
 * `withControllers` adds the real controller manager and scheduler.
 */
export async function startRealApiServer(components, { withControllers = false } = {}) {
  const directory = await scratchDirectory();
  onTestFinished(() => controlPlane("down", directory));
  const flags = withControllers ? [] : ["--api-only"];
  const kubeconfig = await controlPlane("up", directory, String(await threeFreePorts()), ...flags);
  const { connection } = await loadKubeconfig({ kubeconfig });
  const logs = [];
  const lifetime = childLifetime();
  const { signal } = lifetime;
  const environment = {
    clock: systemClock,
    random: systemRandom,
    log: createLogger((record) => logs.push(record), "warn"),
  };
  const connect = (name, headers) =>
    new Client(httpTransport({ ...connection, headers }, { name, clock: systemClock, signal }));
  const client = connect("test");
  const running = runComponents(components, {
    ...environment,
    signal,
    informers: new Informers({ ...environment, client, signal }),
    clientFor: (user, fieldManager) => connect(fieldManager, { "impersonate-user": user.name }),
  });
  onTestFinished(async () => {
    lifetime.abort();
    await running;
  });
  return { client, kubeconfig, signal, logs };
}
