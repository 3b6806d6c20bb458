/**
 * As much of SPDY/3.1 as Kubernetes uses: many byte streams, each opened with a few headers, on one connection.
 * Kubernetes does without flow control, so a stream that is not read holds up the whole connection.
 */
import { Duplex, PassThrough } from "node:stream";
import { HeaderCodec, type SpdyHeaders, uint32 } from "./spdy-headers.ts";

/** The first word of a control frame: its flag, the protocol's version and its type. A data frame has a stream's id. */
const CONTROL = { open: 0x8003_0001, accept: 0x8003_0002, reset: 0x8003_0003, ping: 0x8003_0006 } as const;
const FIRST_CONTROL_WORD = 0x8000_0000;
const FRAME_HEADER_BYTES = 8;
/** Before the headers of an opening frame come the stream's id, its parent's id and its priority. */
const OPENING_BYTES = 10;
const LAST_FRAME_FLAG = 1;
const CANCELLED = 5;
const MAX_DATA_BYTES = 1 << 20;
/** A peer that opens more is cut off. */
const MAX_STREAMS = 4096;
/** How long the peer has to hang up after we have. */
const LINGER_MS = 30_000;

type Frame = { readonly word: number; readonly isLast: boolean; readonly body: Buffer };

async function* framesOf(socket: AsyncIterable<Buffer>): AsyncGenerator<Frame> {
  let pending: Buffer = Buffer.alloc(0);
  for await (const chunk of socket) {
    pending = pending.length === 0 ? chunk : Buffer.concat([pending, chunk]);
    while (pending.length >= FRAME_HEADER_BYTES) {
      const end = FRAME_HEADER_BYTES + pending.readUIntBE(5, 3);
      if (pending.length < end) break;
      const isLast = (pending.readUInt8(4) & LAST_FRAME_FLAG) !== 0;
      yield { word: pending.readUInt32BE(0), isLast, body: pending.subarray(FRAME_HEADER_BYTES, end) };
      pending = pending.subarray(end);
    }
  }
}

type Send = (frame: Frame, onSent?: () => void) => void;

class SpdyStream extends Duplex {
  readonly #id: number;
  readonly #send: Send;
  #hasInputEnded = false;
  #isPeerGone = false;
  #mayHoldUp = true;
  #wake: () => void = () => {};

  constructor(id: number, send: Send) {
    super();
    this.#id = id;
    this.#send = send;
  }

  /** Resolves when there is room for more. */
  async receive({ body, isLast }: Frame): Promise<void> {
    if (this.#hasInputEnded || this.destroyed) return;
    const hasRoom = body.length === 0 || this.push(body);
    if (isLast) this.endInput();
    else if (!hasRoom && this.#mayHoldUp) await new Promise<void>((resolve) => (this.#wake = resolve));
  }

  /** Once the socket has closed, the last few frames are taken whether or not anyone reads them. */
  stopHoldingUp(): void {
    this.#mayHoldUp = false;
    this.#wake();
  }

  endInput(): void {
    if (!this.#hasInputEnded) this.push(null);
    this.#hasInputEnded = true;
    this.#wake();
  }

  /** The peer has dropped the stream. What it sent before that can still be read. */
  abandon(): void {
    this.#isPeerGone = true;
    this.endInput();
    if (this.readableEnded) this.destroy();
    else this.once("end", () => this.destroy());
  }

  override _read(): void {
    this.#wake();
  }

  override _write(chunk: Buffer, encoding: BufferEncoding, done: () => void): void {
    const rest = chunk.subarray(MAX_DATA_BYTES);
    const next = rest.length === 0 ? done : (): void => this._write(rest, encoding, done);
    this.#send({ word: this.#id, isLast: false, body: chunk.subarray(0, MAX_DATA_BYTES) }, next);
  }

  override _final(done: () => void): void {
    this.#send({ word: this.#id, isLast: true, body: Buffer.alloc(0) }, done);
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    const isOver = this.#isPeerGone || (this.#hasInputEnded && this.writableFinished);
    const body = Buffer.concat([uint32(this.#id), uint32(CANCELLED)]);
    if (!isOver) this.#send({ word: CONTROL.reset, isLast: false, body });
    this.#wake();
    done(error);
  }
}

export type StreamListener = (stream: Duplex, headers: SpdyHeaders) => void;

export class SpdyConnection {
  /** Resolves when the connection is over, with the reason if the peer broke the protocol. */
  readonly closed: Promise<unknown>;
  readonly #socket: Duplex;
  readonly #onStream: StreamListener | undefined;
  readonly #headers = new HeaderCodec();
  readonly #streams = new Map<number, SpdyStream>();
  readonly #awaitingAcceptance = new Map<number, (isAccepted: boolean) => void>();
  #nextId = 1;

  /** With `onStream` this is the server's end, which accepts streams. Without, it is the client's, which opens them. */
  constructor(socket: Duplex, onStream?: StreamListener) {
    this.#socket = socket;
    this.#onStream = onStream;
    // A socket drops what it has received when a write fails, and that may be the peer's last words.
    const received = socket.on("error", () => socket.destroy()).pipe(new PassThrough());
    socket.once("close", () => {
      received.end();
      for (const stream of this.#streams.values()) stream.stopHoldingUp();
    });
    this.closed = this.#readFrames(received);
  }

  async open(headers: Readonly<Record<string, string>>): Promise<Duplex> {
    const id = this.#nextId;
    this.#nextId += 2;
    const stream = this.#add(id);
    const block = this.#headers.encode(new Map(Object.entries(headers)));
    const body = Buffer.concat([uint32(id), Buffer.alloc(OPENING_BYTES - 4), block]);
    this.#send({ word: CONTROL.open, isLast: false, body });
    const isAccepted = await new Promise((resolve) => this.#awaitingAcceptance.set(id, resolve));
    this.#awaitingAcceptance.delete(id);
    if (!isAccepted) throw new Error("the other end refused a stream");
    return stream;
  }

  /** Hangs up once everything written has been sent. */
  close(): void {
    for (const stream of this.#streams.values()) stream.endInput();
    this.#socket.end(() => setTimeout(() => this.#socket.destroy(), LINGER_MS).unref());
  }

  /** Hangs up at once. What has arrived can still be read. */
  abort(): void {
    this.#socket.destroy();
  }

  /** `onSent` waits for a turn of the event loop, so that a busy writer cannot keep the socket from being read. */
  readonly #send: Send = ({ word, isLast, body }, onSent) => {
    const flagsAndLength = uint32(((isLast ? LAST_FRAME_FLAG : 0) << 24) | body.length);
    if (this.#socket.writable)
      this.#socket.write(Buffer.concat([uint32(word), flagsAndLength, body]), () => onSent && setImmediate(onSent));
    else onSent?.();
  };

  #add(id: number): SpdyStream {
    if (this.#streams.size >= MAX_STREAMS || this.#streams.has(id)) throw new Error("too many SPDY streams");
    const stream = new SpdyStream(id, this.#send);
    this.#streams.set(id, stream);
    // A peer that misuses one stream loses that stream, which its user sees as `close`.
    stream.on("error", () => stream.destroy());
    return stream.once("close", () => this.#streams.delete(id));
  }

  async #readFrames(received: PassThrough): Promise<unknown> {
    try {
      for await (const frame of framesOf(received)) await this.#handle(frame);
      return undefined;
    } catch (error) {
      return error;
    } finally {
      this.#socket.destroy();
      this.#headers.close();
      for (const settle of this.#awaitingAcceptance.values()) settle(false);
      for (const stream of this.#streams.values()) stream.abandon();
    }
  }

  async #handle(frame: Frame): Promise<void> {
    const { word, body, isLast } = frame;
    if (word < FIRST_CONTROL_WORD) {
      await this.#streams.get(word)?.receive(frame);
    } else if (word === CONTROL.open && this.#onStream !== undefined) {
      const headers = await this.#headers.decode(body.subarray(OPENING_BYTES));
      const id = body.readUInt32BE(0);
      const stream = this.#add(id);
      const answer = Buffer.concat([uint32(id), this.#headers.encode(new Map())]);
      this.#send({ word: CONTROL.accept, isLast: false, body: answer });
      if (isLast) stream.endInput();
      this.#onStream(stream, headers);
    } else if (word === CONTROL.accept) {
      this.#awaitingAcceptance.get(body.readUInt32BE(0))?.(true);
    } else if (word === CONTROL.reset) {
      this.#awaitingAcceptance.get(body.readUInt32BE(0))?.(false);
      this.#streams.get(body.readUInt32BE(0))?.abandon();
    } else if (word === CONTROL.ping) {
      this.#send(frame); // We send no pings, so this one is the peer's and wants an echo.
    }
  }
}
