// The package's public surface. Whatever is exported here keeps working in every later release.
export { ApiError } from "../api/errors.ts";
export type { Client } from "../client/client.ts";
export { type Cluster, type ClusterOptions, startCluster } from "./start-cluster.ts";
