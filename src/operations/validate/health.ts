import { formatAge } from "../../api/duration.ts";
import { ApiError } from "../../api/errors.ts";
import { parseTimeMs } from "../../api/time.ts";
import { Leases } from "../../api/types/coordination-v1.ts";
import { readText } from "../../client/wire.ts";
import { messageOf } from "../../environment/errors.ts";
import { childLifetime } from "../../environment/lifetime.ts";
import type { Operation } from "../operation.ts";

const ANSWER_WITHIN_MS = 5000;
const LONGEST_QUOTE = 300;
const ELECTED_COMPONENTS = ["kube-controller-manager", "kube-scheduler"];
/** A leader counts as gone once its lease has run out this many times over, which allows for clocks that disagree. */
const LEASE_TERMS_ALLOWED = 2;

/** Asks a health endpoint, and says what is wrong if anything is. */
export async function probe({ client, clock, signal }: Operation, path: string): Promise<string | undefined> {
  const attempt = childLifetime(signal);
  const cancel = clock.after(ANSWER_WITHIN_MS, () => attempt.abort());
  try {
    const response = await clock.track(client.raw({ method: "GET", path, signal: attempt.signal }));
    const text = await clock.track(readText(response));
    return response.status === 200 ? undefined : `answered ${response.status}: ${gistOf(text)}`;
  } catch (error) {
    return attempt.signal.aborted ? `did not answer in ${ANSWER_WITHIN_MS / 1000}s` : `failed: ${messageOf(error)}`;
  } finally {
    cancel();
    attempt.abort();
  }
}

/** The checks that failed, which Kubernetes marks with `[-]`, or the message of a Status, or else the start. */
function gistOf(text: string): string {
  const failed = text.split("\n").filter((line) => line.startsWith("[-]"));
  const message = /"message": ?"((?:[^"\\]|\\.)*)"/.exec(text)?.[1]?.replaceAll('\\"', '"');
  return (failed.map((line) => line.slice(3)).join("; ") || message || text.trim()).slice(0, LONGEST_QUOTE);
}

export async function controlPlaneProblems(operation: Operation): Promise<string[]> {
  const unready = await probe(operation, "/readyz");
  if (unready !== undefined) return [`the API server's /readyz ${unready}`];
  return (await Promise.all(ELECTED_COMPONENTS.map((name) => leaderProblems(operation, name)))).flat();
}

/** Without a Lease there is no election to judge: the component is built in, or runs alone. */
async function leaderProblems({ client, clock }: Operation, name: string): Promise<string[]> {
  try {
    const lease = await client.find(Leases, { namespace: "kube-system", name });
    const renewedAtMs = parseTimeMs(lease?.spec.renewTime);
    if (renewedAtMs === undefined) return [];
    const silentMs = clock.nowMs() - renewedAtMs;
    const isLate = silentMs > LEASE_TERMS_ALLOWED * (lease?.spec.leaseDurationSeconds ?? 0) * 1000;
    return isLate ? [`${name} has not renewed its Lease for ${formatAge(silentMs)}`] : [];
  } catch (error) {
    const isHidden = error instanceof ApiError && error.code === 403;
    return isHidden ? [] : [`the Lease of ${name} cannot be read: ${messageOf(error)}`];
  }
}

const RETRY_MS = 1000;
const PARALLEL_PROBES = 32;

/** What each node's `/healthz` last said. One that passed is not asked again, and one that failed at most once a second. */
export class NodeProbes {
  readonly #operation: Operation;
  readonly #answers = new Map<string, { readonly atMs: number; readonly problem: string | undefined }>();

  constructor(operation: Operation) {
    this.#operation = operation;
  }

  problemOf(name: string): string | undefined {
    const answer = this.#answers.get(name);
    return answer ? answer.problem : "there was no time left to ask its /healthz";
  }

  async refresh(names: readonly string[], deadlineMs: number): Promise<void> {
    const { clock } = this.#operation;
    const askedAtMs = (name: string): number => this.#answers.get(name)?.atMs ?? 0;
    const due = names
      .filter((name) => this.problemOf(name) !== undefined && askedAtMs(name) + RETRY_MS <= clock.nowMs())
      .sort((a, b) => askedAtMs(b) - askedAtMs(a));
    // Many silent nodes must not stretch the wait far past its deadline.
    const lastStartMs = Math.max(deadlineMs, clock.nowMs() + ANSWER_WITHIN_MS);
    const work = async (): Promise<void> => {
      for (let name = due.pop(); name !== undefined && clock.nowMs() < lastStartMs; name = due.pop()) {
        const failure = await probe(this.#operation, `/api/v1/nodes/${encodeURIComponent(name)}/proxy/healthz`);
        this.#answers.set(name, { atMs: clock.nowMs(), problem: failure && `its /healthz ${failure}` });
      }
    };
    await Promise.all(Array.from({ length: PARALLEL_PROBES }, work));
  }
}
