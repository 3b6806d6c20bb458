import type { Pod } from "../../api/types/core-v1.ts";
import type { Indexer } from "../../reconcile/indexes.ts";

export const byNode: Indexer<Pod> = ({ spec }) => (spec.nodeName ? [spec.nodeName] : []);
