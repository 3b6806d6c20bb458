import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { UserError } from "../../environment/errors.ts";
import type { ClusterDescription } from "../open-cluster.ts";
import type { Teardown } from "../teardown.ts";

/** The options that `startCluster` and `startFleet` share. */
export type CommonOptions = {
  /** The default is a temporary directory, removed by `stop()`. */
  readonly dataDir?: string;
  /** The default, 0, picks a free one. */
  readonly port?: number;
  /** The default is `memory`. */
  readonly store?: "memory" | "embedded" | `etcd://${string}`;
  /** The default is `simulated`. */
  readonly runtime?: "simulated" | "process" | "containerd";
  /** Per cluster. The default is 1; 0 gives a control plane alone. */
  readonly nodes?: number;
  /** A virtual clock moves only by `clock.advance`, and needs simulated nodes. The default is `real`. */
  readonly clock?: "real" | "virtual";
  /** A manifest file or a directory of them, or a list of those, to apply before the start resolves. */
  readonly apply?: string | readonly string[];
  /** For containerd: the image that holds a pod's namespaces open. */
  readonly sandboxImage?: string;
  /** The least that is logged to standard error. The default is `warn`. */
  readonly logLevel?: "debug" | "info" | "warn" | "error";
};

const RUNTIMES = ["simulated", "process", "containerd"];
const COMMON_OPTIONS: readonly (keyof CommonOptions)[] = [
  "dataDir",
  "port",
  "store",
  "runtime",
  "nodes",
  "clock",
  "apply",
  "sandboxImage",
  "logLevel",
];

/** A misspelt option would otherwise give a cluster that is quietly not the one asked for. */
export function refuseUnknownOptions(options: object, ownOptions: readonly string[]): void {
  const known = [...COMMON_OPTIONS, ...ownOptions];
  const unknown = Object.keys(options).find((name) => !known.includes(name));
  if (unknown !== undefined) throw new UserError(`There is no option "${unknown}". There are: ${known.join(", ")}.`);
}

/** Fills in the defaults, and checks what plain JavaScript could get wrong. */
export async function resolveOptions(options: CommonOptions, teardown: Teardown): Promise<ClusterDescription> {
  const { port = 0, store = "memory", runtime = "simulated", nodes = 1, logLevel = "warn", sandboxImage } = options;
  const apply = typeof options.apply === "string" ? [options.apply] : options.apply;
  if (!RUNTIMES.includes(runtime))
    throw new UserError(`There is no runtime "${runtime}". Pass ${RUNTIMES.join(", ")}.`);
  if (!Number.isInteger(nodes) || nodes < 0) throw new UserError("`nodes` must be a whole number, 0 or more.");
  if (apply !== undefined && !Array.isArray(apply)) throw new UserError("`apply` must be a path, or a list of them.");
  const dataDir = options.dataDir ?? (await mkdtemp(join(tmpdir(), "flotilla-")));
  if (options.dataDir === undefined) teardown.add(() => rm(dataDir, { recursive: true, force: true }));
  return { dataDir, port, bind: "127.0.0.1", store, runtime, nodes, logLevel, apply, sandboxImage };
}
