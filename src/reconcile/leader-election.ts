import { isAlreadyExists, isConflict } from "../api/errors.ts";
import type { ObjectRef } from "../api/object.ts";
import { formatMicroTime } from "../api/time.ts";
import { type Lease, Leases } from "../api/types/coordination-v1.ts";
import type { Client } from "../client/client.ts";
import { type Cancel, sleep } from "../environment/clock.ts";
import type { Environment } from "../environment/environment.ts";
import { messageOf } from "../environment/errors.ts";
import { childLifetime } from "../environment/lifetime.ts";

export type Candidate = Environment & {
  readonly client: Client;
  readonly lease: ObjectRef;
  /** Unique among the candidates. */
  readonly identity: string;
  readonly signal: AbortSignal;
};

export type Term = {
  /** Aborts when the lead is lost or the candidate stops. */
  readonly signal: AbortSignal;
  /** Ask before each write: a process that was frozen finds its term over before any timer has told it so. */
  isCurrent(): boolean;
};

/** Others take over a Lease that they have seen unchanged for this long, by their own clocks. */
const LEASE_SECONDS = 15;
/** A leader that cannot renew stops after this long, which leaves 5 s for its last writes to land. */
const RENEW_DEADLINE_MS = 10_000;
const RETRY_MS = 2000;

/** Takes and renews one Lease. */
class Claimant {
  readonly #candidate: Candidate;
  #seen: { readonly resourceVersion: string | undefined; readonly atMs: number } | undefined;

  constructor(candidate: Candidate) {
    this.#candidate = candidate;
  }

  /** Resolves with the holder after the attempt, or undefined if that is not known. */
  async claim(): Promise<string | undefined> {
    const { client, lease: ref, identity, log } = this.#candidate;
    try {
      const lease = await client.find(Leases, ref);
      if (lease === undefined) await client.create(Leases, { metadata: ref, spec: this.#heldByUs({}) });
      else if (this.#isHeldByAnother(lease)) return lease.spec.holderIdentity;
      else await client.update(Leases, { ...lease, spec: this.#heldByUs(lease.spec) });
      return identity;
    } catch (error) {
      const level = isConflict(error) || isAlreadyExists(error) || this.#candidate.signal.aborted ? "debug" : "warn";
      log[level]("cannot claim the lead", { lease: ref.name, error: messageOf(error) });
      return undefined;
    }
  }

  /** Lets a successor start at once instead of waiting for the Lease to run out. */
  async release(): Promise<void> {
    const { client, lease: ref, identity, log } = this.#candidate;
    const vacate = (lease: Lease): Lease =>
      lease.spec.holderIdentity === identity ? { ...lease, spec: { ...lease.spec, holderIdentity: "" } } : lease;
    await client.modify(Leases, ref, vacate).catch((error: unknown) => {
      log.debug("cannot give up the lead", { lease: ref.name, error: messageOf(error) });
    });
  }

  #isHeldByAnother({ metadata: { resourceVersion }, spec }: Lease): boolean {
    const nowMs = this.#candidate.clock.nowMs();
    if (this.#seen === undefined || this.#seen.resourceVersion !== resourceVersion)
      this.#seen = { resourceVersion, atMs: nowMs };
    if (!spec.holderIdentity || spec.holderIdentity === this.#candidate.identity) return false;
    return nowMs - this.#seen.atMs < (spec.leaseDurationSeconds ?? LEASE_SECONDS) * 1000;
  }

  #heldByUs(spec: Lease["spec"]): Lease["spec"] {
    const { clock, identity } = this.#candidate;
    const now = formatMicroTime(clock.nowMs());
    const renewed = { ...spec, renewTime: now, leaseDurationSeconds: LEASE_SECONDS };
    if (spec.holderIdentity === identity) return renewed;
    return {
      ...renewed,
      holderIdentity: identity,
      acquireTime: now,
      leaseTransitions: (spec.leaseTransitions ?? -1) + 1,
    };
  }
}

/** Runs `lead` whenever this candidate holds the Lease, until its signal aborts. `lead` must end with its term. */
export async function whileLeading(candidate: Candidate, lead: (term: Term) => Promise<void>): Promise<void> {
  const { clock, identity, lease, log, signal } = candidate;
  const claimant = new Claimant(candidate);
  let term: AbortController | undefined;
  let leading: Promise<void> = Promise.resolve();
  let validUntilMs = 0;
  let cancelDeadline: Cancel = () => {};

  function endTerm(): void {
    if (term?.signal.aborted === false) log.warn("lost the lead", { lease: lease.name });
    term?.abort();
  }

  function beginTerm(): void {
    const current = childLifetime(signal);
    const isCurrent = (): boolean => !current.signal.aborted && clock.nowMs() < validUntilMs;
    term = current;
    log.info("took the lead", { lease: lease.name });
    leading = leading.then(() => lead({ signal: current.signal, isCurrent }));
  }

  while (!signal.aborted) {
    const askedAtMs = clock.nowMs();
    const holder = await claimant.claim();
    if (clock.nowMs() >= validUntilMs || (holder !== undefined && holder !== identity)) endTerm();
    if (holder === identity && clock.nowMs() < askedAtMs + RENEW_DEADLINE_MS) {
      validUntilMs = askedAtMs + RENEW_DEADLINE_MS;
      cancelDeadline();
      cancelDeadline = clock.after(validUntilMs - clock.nowMs(), endTerm);
      if (term === undefined || term.signal.aborted) beginTerm();
    }
    await sleep(clock, RETRY_MS, signal);
  }
  cancelDeadline();
  await leading;
  if (clock.nowMs() < validUntilMs) await claimant.release();
}
