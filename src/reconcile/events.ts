import { isNotFound } from "../api/errors.ts";
import type { KubeObject } from "../api/object.ts";
import { formatTime } from "../api/time.ts";
import { Events } from "../api/types/core-v1.ts";
import type { Client } from "../client/client.ts";
import { BoundedMap } from "../environment/bounded-map.ts";
import type { Environment } from "../environment/environment.ts";
import { messageOf } from "../environment/errors.ts";

export type EventNote = {
  readonly type: "Normal" | "Warning";
  readonly reason: string;
  readonly message: string;
  /** The part of the object that is meant, such as `spec.containers{web}`. */
  readonly fieldPath?: string;
};

export type EventSource = { readonly component: string; readonly host?: string };

/** One Event and its repeats. `written` orders the writes, so that a repeat never overtakes the first. */
type Series = { readonly name: string; readonly firstMs: number; count: number; written: Promise<void> };
type Allowance = { readonly left: number; readonly atMs: number };

/** Events are a best effort: beyond this many unwritten ones, more are dropped. */
const MAX_UNWRITTEN = 1000;
const REMEMBERED = 4096;
/** What has not recurred is forgotten after one to two of these, which is about when its Event expires. */
const AGEING_MS = 1_800_000;
/** One object gets a burst of Events of each type, then one per interval. */
const BURST = 25;
const REFILL_MS = 300_000;
/** Leaves room for the suffix in a name of at most 253 characters. */
const LONGEST_NAME_PREFIX = 230;

/** Writes Events in the background, counting repeats instead of storing each. */
export class EventRecorder {
  readonly #client: Client;
  readonly #source: EventSource;
  readonly #environment: Environment;
  readonly #series = new BoundedMap<string, Series>(REMEMBERED);
  readonly #allowances = new BoundedMap<string, Allowance>(REMEMBERED);
  #unwritten = 0;
  #sequence = 0;
  #agedAtMs = 0;

  constructor(client: Client, source: EventSource, environment: Environment) {
    this.#client = client;
    this.#source = source;
    this.#environment = environment;
  }

  record(about: KubeObject, note: EventNote): void {
    const nowMs = this.#environment.clock.nowMs();
    this.#age(nowMs);
    const key = [about.metadata.uid, note.type, note.reason, note.fieldPath, note.message].join("\n");
    const series = this.#series.get(key) ?? this.#newSeries(about, nowMs);
    this.#series.set(key, series);
    const count = ++series.count;
    if (this.#unwritten >= MAX_UNWRITTEN || !this.#allow(`${about.metadata.uid} ${note.type}`, nowMs)) return;
    this.#unwritten++;
    series.written = series.written
      .then(() => this.#write(about, note, { ...series, count }, nowMs))
      .catch((error: unknown) => this.#environment.log.debug("dropped an Event", { error: messageOf(error) }))
      .finally(() => this.#unwritten--);
  }

  #age(nowMs: number): void {
    if (nowMs - this.#agedAtMs < AGEING_MS) return;
    this.#agedAtMs = nowMs;
    this.#series.age();
    this.#allowances.age();
  }

  #newSeries({ metadata }: KubeObject, nowMs: number): Series {
    // Names sort by time, which is the order in which kubectl shows Events of the same second.
    const sequence = (this.#sequence++ % 0x1000).toString(16).padStart(3, "0");
    const salt = this.#environment.random.uuid().slice(0, 3);
    const prefix = metadata.name.slice(0, LONGEST_NAME_PREFIX).replace(/[.-]+$/, "");
    const name = `${prefix}.${Math.floor(nowMs).toString(16)}${sequence}${salt}`;
    return { name, firstMs: nowMs, count: 0, written: Promise.resolve() };
  }

  #allow(key: string, nowMs: number): boolean {
    const { left, atMs } = this.#allowances.get(key) ?? { left: BURST, atMs: nowMs };
    const available = Math.min(left + (nowMs - atMs) / REFILL_MS, BURST);
    if (available < 1) return false;
    this.#allowances.set(key, { left: available - 1, atMs: nowMs });
    return true;
  }

  async #write(about: KubeObject, note: EventNote, series: Series, nowMs: number): Promise<void> {
    const { name, namespace, uid, resourceVersion } = about.metadata;
    const { type, reason, message, fieldPath } = note;
    const metadata = { name: series.name, namespace: namespace ?? "default" };
    const latest = { count: series.count, lastTimestamp: formatTime(nowMs) };
    if (series.count > 1) {
      try {
        await this.#client.patch(Events, metadata, { type: "merge", body: latest });
        return;
      } catch (error) {
        if (!isNotFound(error)) throw error;
      }
    }
    const { apiVersion, kind } = about;
    await this.#client.create(Events, {
      metadata,
      involvedObject: { apiVersion, kind, namespace, name, uid, resourceVersion, fieldPath },
      type,
      reason,
      message,
      source: this.#source,
      reportingComponent: this.#source.component,
      reportingInstance: this.#source.host,
      firstTimestamp: formatTime(series.firstMs),
      ...latest,
    });
  }
}
