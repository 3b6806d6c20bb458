import { combine } from "../combine.ts";
import { taintEviction } from "./eviction.ts";
import { nodeHealth } from "./health.ts";
import { nodeOutages } from "./outages.ts";
import { podReadiness } from "./pod-readiness.ts";

/** The loops share no state: each reads what the one before it wrote to the API. */
export const nodeController = combine({ name: "node-controller" }, [
  nodeHealth,
  podReadiness,
  nodeOutages,
  taintEviction,
]);
