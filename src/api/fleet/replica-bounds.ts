import { messageOf, UserError } from "../../environment/errors.ts";
import { parseJson } from "../json.ts";
import { dnsLabelProblems } from "../names.ts";
import { isRecord, own } from "../values.ts";

export type Bound = { readonly min?: number; readonly max?: number };

/** By cluster name. `*` stands for every cluster that has no entry of its own. */
export type ReplicaBounds = Readonly<Record<string, Bound>>;

const OTHERS = "*";
export const MOST_REPLICAS = 2 ** 31 - 1;

export function isReplicaCount(value: unknown): value is number {
  return typeof value === "number" && Number.isInteger(value) && value >= 0 && value <= MOST_REPLICAS;
}

export function boundFor(bounds: ReplicaBounds | undefined, cluster: string): Required<Bound> {
  const { min = 0, max = MOST_REPLICAS } = own(bounds, cluster) ?? own(bounds, OTHERS) ?? {};
  return { min, max };
}

function readBound(cluster: string, value: unknown): Bound {
  const subject = JSON.stringify(cluster);
  if (cluster !== OTHERS && dnsLabelProblems(cluster).length > 0) {
    throw new UserError(`${subject} is neither a cluster's name nor "*"`);
  }
  if (!isRecord(value)) throw new UserError(`the bounds of ${subject} must be an object with "min" or "max"`);
  const { min = 0, max = MOST_REPLICAS, ...others } = value;
  const [stray] = Object.keys(others);
  if (stray !== undefined) throw new UserError(`${subject} has ${JSON.stringify(stray)}; use "min" and "max"`);
  if (!isReplicaCount(min) || !isReplicaCount(max)) {
    throw new UserError(`the "min" and "max" of ${subject} must be whole numbers from 0 to ${MOST_REPLICAS}`);
  }
  if (min > max) throw new UserError(`the "min" of ${subject} is above its "max"`);
  return { min, max };
}

/** Takes the annotation's text, or the object that it stands for. Throws a UserError that says what is wrong. */
export function parseReplicaBounds(given: unknown): ReplicaBounds {
  let value = given;
  try {
    if (typeof given === "string") value = parseJson(given);
  } catch (cause) {
    throw new UserError(`must be JSON: ${messageOf(cause)}`, { cause });
  }
  if (!isRecord(value)) throw new UserError('must be an object such as {"eu": {"min": 2, "max": 6}, "*": {"max": 20}}');
  return Object.fromEntries(Object.entries(value).map(([cluster, bound]) => [cluster, readBound(cluster, bound)]));
}
