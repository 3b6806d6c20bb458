import { existsSync, rmSync } from "node:fs";
import { onTestFailed, onTestFinished, vi } from "vitest";
import { Deployments } from "../../../src/api/types/apps-v1.ts";
import { Client } from "../../../src/client/client.ts";
import { httpTransport } from "../../../src/client/http-transport.ts";
import { loadKubeconfig } from "../../../src/client/kubeconfig.ts";
import { systemClock } from "../../../src/environment/clock.ts";
import { childLifetime } from "../../../src/environment/lifetime.ts";
import { startCommand } from "./command.ts";
import { FLOTILLA } from "./host.ts";

/**
 * Starts `flotilla up` on loopback with simulated nodes, and kills it when the test ends. `through` is a command that
 * becomes the server, such as `nsenter`; `root` is then where the test sees that server's files.
 */
export function spawnServer(dataDir, flags = [], { through = [], root = "", timeoutMs = 30_000 } = {}) {
  const kubeconfig = `${root}${dataDir}/kubeconfig`;
  rmSync(kubeconfig, { force: true });
  const usual = ["--data-dir", dataDir, "--port", "0", "--runtime", "simulated"];
  const { child, output, done } = startCommand([...through, ...FLOTILLA, "up", ...usual, ...flags]);
  const lifetime = childLifetime();
  const isRunning = () => child.exitCode === null && child.signalCode === null;

  async function kill(signal = "SIGKILL") {
    child.kill(signal);
    await done;
    lifetime.abort();
  }
  onTestFinished(() => kill());
  // A client sees only a refused connection when the server has died by itself.
  onTestFailed(() => {
    if (child.signalCode === "SIGKILL" || child.exitCode === 0) return;
    console.error(`flotilla up ended with ${child.signalCode ?? child.exitCode}: ${output.stderr.slice(-2000)}`);
  });

  /** Resolves with an administrator's client once the cluster is usable, and throws if the server ends first. */
  async function ready() {
    await vi.waitUntil(() => !isRunning() || existsSync(kubeconfig), { timeout: 120_000, interval: 20 });
    if (!isRunning())
      throw new Error(`flotilla up ended with ${child.signalCode ?? child.exitCode}: ${(await done).stderr}`);
    const { connection } = await loadKubeconfig({ kubeconfig });
    const { signal } = lifetime;
    const client = new Client(httpTransport(connection, { name: "test", clock: systemClock, signal, timeoutMs }));
    return { client, connection, signal, clock: systemClock };
  }

  return { child, output, done, isRunning, kill, ready };
}

export async function startServer(dataDir, flags = [], options = {}) {
  const server = spawnServer(dataDir, flags, options);
  return { ...server, ...(await server.ready()) };
}

export const WEB = { namespace: "default", name: "web" };

/** `spec` is added to the Deployment's, and `pod` to that of its pods. */
export function webDeployment({ version = 1, container = {}, pod = {}, ...spec }) {
  const labels = { app: "web" };
  const containers = [{ name: "web", image: `127.0.0.1:5000/web:${version}`, ...container }];
  const template = { metadata: { labels }, spec: { containers, ...pod } };
  return { metadata: WEB, spec: { selector: { matchLabels: labels }, template, ...spec } };
}

export async function availableReplicas(client) {
  return (await client.get(Deployments, WEB)).status?.availableReplicas;
}
