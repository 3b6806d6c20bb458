import { resolve } from "node:path";
import type { KubeObject } from "../api/object.ts";
import { type Clock, systemClock } from "../environment/clock.ts";
import { type LogFormat, type LogLevel, stderrLogger } from "../environment/log.ts";
import { systemRandom } from "../environment/random.ts";
import { applyManifests, checkManifests } from "../operations/apply.ts";
import { readManifests } from "../operations/manifests.ts";
import { parseStoreChoice, type StoreOptions } from "../store/choice.ts";
import { type LaunchedCluster, type LaunchSettings, launchCluster } from "./launch.ts";
import type { NodeOptions } from "./nodes.ts";
import { type OptionalComponent, standardComponents, standardParts } from "./standard.ts";

/** A cluster as the command line and the library describe it, with their defaults filled in. */
export type ClusterDescription = StoreOptions &
  Omit<NodeOptions, "count"> & {
    readonly port: number;
    readonly bind: string;
    readonly nodes: number;
    readonly apply?: readonly string[];
    readonly disable?: readonly OptionalComponent[];
    readonly logLevel: LogLevel;
    readonly logFormat?: LogFormat;
    readonly auditLog?: string;
    readonly clock?: Clock;
    readonly forkOf?: LaunchSettings["forkOf"];
  };

export type OpenCluster = LaunchedCluster & { readonly applied: readonly KubeObject[] };

/** Starts a standard Kubernetes cluster, and applies its manifests. */
export async function openCluster(description: ClusterDescription): Promise<OpenCluster> {
  const { port, bind, disable, logLevel, clock = systemClock } = description;
  const store = parseStoreChoice(description);
  const dataDir = resolve(description.dataDir);
  const manifests = (await Promise.all((description.apply ?? []).map(readManifests))).flat();
  let applied: readonly KubeObject[] = [];
  const cluster = await launchCluster({
    name: "flotilla",
    environment: { clock, random: systemRandom, log: stderrLogger(logLevel, description.logFormat) },
    dataDir,
    nodes: { ...description, dataDir, count: description.nodes },
    bind,
    forkOf: description.forkOf,
    auditLog: description.auditLog,
    port,
    store,
    parts: standardParts,
    components: (credentials) => standardComponents(credentials, disable),
    check: (client) => checkManifests(client, manifests),
    async populate(client) {
      applied = await applyManifests(client, manifests);
    },
  });
  return { ...cluster, applied };
}
