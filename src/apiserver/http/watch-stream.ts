import type { Writable } from "node:stream";
import type { Encoded } from "../../api/encoded.ts";
import { stringifyJson } from "../../api/json.ts";
import { statusOf } from "../../api/status.ts";
import { messageOf } from "../../environment/errors.ts";
import type { Call } from "../pipeline/call.ts";
import { type ChangeType, prepareWatch, type Watch, type WatchSink } from "../pipeline/watch.ts";
import { linesOf, type UnsentEvent } from "./event-lines.ts";
import { FlushRounds } from "./flush-rounds.ts";
import type { BodyWriter, HttpRequest, HttpResponse } from "./message.ts";
import { type Format, notAcceptable } from "./negotiate.ts";
import { asApiError } from "./render.ts";
import { viewOfObject } from "./views.ts";

/** A client that falls this far behind, by either measure, is hung up on. It resumes from the last event it read. */
export const MAX_UNSENT_EVENTS = 10_000;
export const MAX_UNSENT_BYTES = 64 * 1024 * 1024;
const BOOKMARK_INTERVAL_MS = 60_000;
const DEFAULT_TIMEOUT_SECONDS = 45 * 60;
const LONGEST_TIMEOUT_SECONDS = 24 * 3600;
/** How long an ended watch waits for its client to read what is left. */
const LINGER_MS = 30_000;
const WRITE_BYTES = 64 * 1024;

/** One for the process, since its servers share the processor. */
const flushRounds = new FlushRounds();

/** Writes a watch as one JSON event per line, no faster than the client reads. Its timers are the socket's: real. */
class WatchStream implements WatchSink {
  readonly #call: Call;
  readonly #format: Format;
  readonly #out: Writable;
  #unsent: UnsentEvent[] = [];
  #next = 0;
  /** How many of the unsent events tell the state at the start. They come first, and do not count as falling behind. */
  #initialEvents = 0;
  #bytesBehind = 0;
  #hasStarted = false;
  #isFlushDue = false;
  #isEnding = false;

  constructor(call: Call, format: Format, out: Writable) {
    this.#call = call;
    this.#format = format;
    this.#out = out;
  }

  run(start: (sink: WatchSink) => Watch): void {
    const { timeoutSeconds, allowWatchBookmarks } = this.#call.request.options;
    const watch = start(this);
    // With a conversion webhook, the objects that exist arrive later than this, and `caughtUp` follows them.
    const { resourceVersion, sendInitialEvents } = this.#call.request.options;
    this.#hasStarted ||= !(sendInitialEvents ?? !Number(resourceVersion));
    const sendProgress = (): void => {
      const revision = watch.progress();
      if (allowWatchBookmarks && revision !== undefined) this.#bookmark(revision, undefined);
    };
    const seconds = timeoutSeconds && timeoutSeconds > 0 ? timeoutSeconds : DEFAULT_TIMEOUT_SECONDS;
    const bookmarks = setInterval(sendProgress, BOOKMARK_INTERVAL_MS).unref();
    const deadline = setTimeout(() => {
      sendProgress();
      watch.stop();
    }, Math.min(seconds, LONGEST_TIMEOUT_SECONDS) * 1000).unref();
    this.#out.on("drain", () => this.#flush());
    this.#out.on("close", () => {
      clearInterval(bookmarks);
      clearTimeout(deadline);
      watch.stop();
    });
  }

  change(type: ChangeType, encoded: Encoded): void {
    const { view } = this.#format;
    const { resource, server } = this.#call;
    if (view === undefined) this.#send(type, encoded);
    else this.#sendValue(type, viewOfObject(encoded.object, { view, resource, nowMs: server.clock.nowMs() }));
  }

  caughtUp(revision: number): void {
    this.#hasStarted = true;
    const { sendInitialEvents, allowWatchBookmarks } = this.#call.request.options;
    if (sendInitialEvents && allowWatchBookmarks) this.#bookmark(revision, { "k8s.io/initial-events-end": "true" });
  }

  end(error?: unknown): void {
    if (this.#out.destroyed) return;
    if (error !== undefined) this.#sendValue("ERROR", statusOf(asApiError(error, this.#call.server.log)));
    this.#isEnding = true;
    const linger = setTimeout(() => this.#out.destroy(), LINGER_MS).unref();
    this.#out.on("close", () => clearTimeout(linger));
    this.#flush();
  }

  get #unsentCount(): number {
    return this.#unsent.length - this.#next;
  }

  #bookmark(revision: number, annotations: Readonly<Record<string, string>> | undefined): void {
    const { view } = this.#format;
    const { kind, apiVersion } = view ?? this.#call.resource.type;
    this.#sendValue("BOOKMARK", { kind, apiVersion, metadata: { resourceVersion: String(revision), annotations } });
  }

  #sendValue(type: UnsentEvent["type"], value: unknown): void {
    this.#send(type, { json: Buffer.from(stringifyJson(value)) });
  }

  #send(type: UnsentEvent["type"], content: UnsentEvent["content"]): void {
    if (this.#isEnding) return;
    this.#unsent.push({ type, content });
    if (this.#hasStarted) this.#bytesBehind += content.json.length;
    else this.#initialEvents++;
    const eventsBehind = this.#unsentCount - this.#initialEvents;
    if (eventsBehind > MAX_UNSENT_EVENTS || this.#bytesBehind > MAX_UNSENT_BYTES) {
      this.#isEnding = true;
      this.#unsent = [];
      this.#out.destroy();
    } else if (!this.#isFlushDue) {
      this.#isFlushDue = true;
      flushRounds.add(() => this.#takeTurn());
    }
  }

  #takeTurn(): number {
    const waiting = this.#unsentCount;
    this.#isFlushDue = false;
    this.#flush();
    return waiting - this.#unsentCount;
  }

  /** A fault in one watch must not keep the others from their turns. */
  #flush(): void {
    try {
      this.#writeOut();
    } catch (error) {
      this.#call.server.log.error("cannot write a watch's events", { error: messageOf(error) });
      this.#out.destroy();
    }
  }

  #writeOut(): void {
    const out = this.#out;
    if (out.destroyed || out.writableEnded) return;
    while (this.#unsentCount > 0 && !out.writableNeedDrain) out.write(this.#takeBytes());
    const isEmpty = this.#unsentCount === 0;
    // Sent events are let go once they are half of the queue, which keeps the copying linear.
    if (this.#next * 2 >= this.#unsent.length) {
      this.#unsent = this.#unsent.slice(this.#next);
      this.#next = 0;
    }
    if (isEmpty && this.#isEnding) out.end();
  }

  #takeBytes(): Buffer {
    const first = this.#next;
    let bytes = 0;
    for (let event = this.#unsent[first]; event && bytes < WRITE_BYTES; event = this.#unsent[++this.#next]) {
      const { length } = event.content.json;
      bytes += length;
      if (this.#initialEvents > 0) this.#initialEvents--;
      else this.#bytesBehind -= length;
    }
    return linesOf(this.#unsent.slice(first, this.#next));
  }
}

export async function watchResponse(request: HttpRequest, call: Call, format: Format): Promise<HttpResponse> {
  if (format.isYaml || format.view?.kind === "PartialObjectMetadataList") {
    throw notAcceptable("a watch sends single objects, as application/json");
  }
  const start = await prepareWatch(call);
  const body: BodyWriter = (out) => new WatchStream(call, format, out).run(start);
  if (request.upgrade && request.headers.upgrade?.toLowerCase() === "websocket") {
    const { watchOverWebSocket } = await import("./watch-socket.ts");
    watchOverWebSocket(request, request.upgrade, body);
    return { status: "upgraded" };
  }
  return { status: 200, headers: { "content-type": "application/json" }, body };
}
