import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { administrator } from "../apiserver/identity.ts";
import { Client } from "../client/client.ts";
import { copyingTransport } from "./copying-transport.ts";
import { openCluster } from "./open-cluster.ts";
import { Teardown } from "./teardown.ts";

export type ClusterOptions = {
  /** The default is a temporary directory, removed by `stop()`. */
  readonly dataDir?: string;
  /** The default, 0, picks a free one. */
  readonly port?: number;
  /** The default is `memory`. */
  readonly store?: "memory" | "embedded";
  /** The default is `simulated`. */
  readonly runtime?: "simulated" | "process" | "containerd";
  /** The default is 1; 0 gives a control plane alone. */
  readonly nodes?: number;
  /** Manifest files, or directories of them, to apply before the start resolves. */
  readonly apply?: readonly string[];
};

export type Cluster = {
  readonly kubeconfigPath: string;
  /** An administrator's client, which calls straight into the server. */
  readonly client: Client;
  stop(): Promise<void>;
};

/** Starts a cluster in this process, and resolves when it is usable. */
export function startCluster(options: ClusterOptions = {}): Promise<Cluster> {
  const { port = 0, store = "memory", runtime = "simulated", nodes = 1, apply } = options;
  const teardown = new Teardown();
  return teardown.guarding(async () => {
    const dataDir = options.dataDir ?? (await mkdtemp(join(tmpdir(), "flotilla-")));
    if (options.dataDir === undefined) teardown.add(() => rm(dataDir, { recursive: true, force: true }));
    const cluster = await openCluster({
      dataDir,
      port,
      bind: "127.0.0.1",
      store,
      runtime,
      nodes,
      apply,
      logLevel: "warn",
    });
    teardown.add(cluster.stop);
    const client = new Client(copyingTransport(cluster.server.transportFor(administrator("admin"), "flotilla")));
    return { kubeconfigPath: cluster.kubeconfigPath, client, stop: () => teardown.run() };
  });
}
