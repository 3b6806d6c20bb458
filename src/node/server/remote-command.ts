/** Serves `exec` and `attach`: joins a client's streams to a running program's. */
import type { Duplex, Readable, Writable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { messageOf } from "../../environment/errors.ts";
import { decodeSize, describeOutcome, encodeOutcome } from "../streaming/messages.ts";
import type { Outcome, Session, StreamChoice } from "../streaming/session.ts";
import { SpdyConnection } from "../streaming/spdy.ts";
import { COMMAND_PROTOCOL } from "../streaming/spdy-upgrade.ts";
import { acceptSpdy, acceptWebSocket, Channels, type Upgrade, wantsWebSocket } from "./handshake.ts";

type Caller = {
  readonly stdin?: Readable;
  readonly stdout?: Writable;
  readonly stderr?: Writable;
  readonly sizes?: Readable;
  /** Resolves when the caller has hung up. */
  readonly gone: Promise<unknown>;
  finish(outcome: Outcome): void;
};

const CHANNEL = { stdin: 0, stdout: 1, stderr: 2, outcome: 3, sizes: 4 } as const;
/** These report a failure as text, and success as nothing. */
const EARLY_PROTOCOLS = ["channel.k8s.io", "base64.channel.k8s.io", ""];
const WEBSOCKET_PROTOCOLS = ["v5.channel.k8s.io", COMMAND_PROTOCOL, "v4.base64.channel.k8s.io", ...EARLY_PROTOCOLS];
const STREAM_CREATION_TIMEOUT_MS = 30_000;

async function copy(from: Readable | undefined, to: Writable | undefined): Promise<void> {
  if (from !== undefined && to !== undefined) await pipeline(from, to);
}

async function run(caller: Caller, open: () => Promise<Session>): Promise<Outcome> {
  const session = await open();
  void caller.gone.then(() => session.close());
  caller.sizes?.on("data", (message) => {
    const size = decodeSize(String(message));
    if (size !== undefined) session.resize(size);
  });
  // A program may stop reading at any time. That is no failure, and the rest of the input is dropped.
  const dropInput = (): void => void caller.stdin?.unpipe().resume();
  if (session.stdin) caller.stdin?.pipe(session.stdin.on("error", dropInput).on("close", dropInput));
  await Promise.allSettled([copy(session.stdout, caller.stdout), copy(session.stderr, caller.stderr)]);
  return session.outcome;
}

function relay(caller: Caller, open: () => Promise<Session>): void {
  run(caller, open).then(caller.finish, (error: unknown) => caller.finish({ failure: messageOf(error) }));
}

function serveWebSocket(upgrade: Upgrade, choice: StreamChoice, open: () => Promise<Session>): void {
  acceptWebSocket(upgrade, WEBSOCKET_PROTOCOLS, (socket, protocol) => {
    const channels = new Channels(socket, protocol);
    const encode = EARLY_PROTOCOLS.includes(protocol) ? describeOutcome : encodeOutcome;
    // An empty message tells the client that the connection is up.
    channels.send(choice.stdout ? CHANNEL.stdout : CHANNEL.stderr, Buffer.alloc(0));
    const caller: Caller = {
      stdin: choice.stdin ? channels.input(CHANNEL.stdin) : undefined,
      stdout: channels.output(CHANNEL.stdout),
      stderr: channels.output(CHANNEL.stderr),
      sizes: channels.input(CHANNEL.sizes),
      gone: new Promise((resolve) => socket.once("close", resolve)),
      finish(outcome) {
        channels.send(CHANNEL.outcome, Buffer.from(encode(outcome)));
        channels.close();
      },
    };
    relay(caller, open);
  });
}

/** The client opens one stream for each thing that it has asked for, and the program starts once all are there. */
function serveSpdy(upgrade: Upgrade, choice: StreamChoice, open: () => Promise<Session>): void {
  acceptSpdy(upgrade, COMMAND_PROTOCOL);
  const { stdin, stdout, stderr, tty } = choice;
  const wanted = Object.entries({ error: true, stdin, stdout, stderr, resize: tty }).filter(([, isWanted]) => isWanted);
  const missing = new Set(wanted.map(([type]) => type));
  const streams = new Map<string, Duplex>();
  const timer = setTimeout(() => connection.close(), STREAM_CREATION_TIMEOUT_MS).unref();

  const connection = new SpdyConnection(upgrade.socket, (stream, headers) => {
    const type = headers.get("streamtype") ?? "";
    if (!missing.delete(type)) return void stream.destroy();
    // A stream that only we write must still be read, or its end would go unnoticed.
    streams.set(type, type === "stdin" || type === "resize" ? stream : stream.resume());
    if (missing.size > 0) return;
    clearTimeout(timer);
    const caller: Caller = {
      stdin: streams.get("stdin"),
      stdout: streams.get("stdout"),
      stderr: streams.get("stderr"),
      sizes: streams.get("resize"),
      gone: connection.closed,
      finish: (outcome) => streams.get("error")?.end(encodeOutcome(outcome), () => connection.close()),
    };
    relay(caller, open);
  });
}

export function serveCommand(upgrade: Upgrade, choice: StreamChoice, open: () => Promise<Session>): void {
  if (wantsWebSocket(upgrade)) serveWebSocket(upgrade, choice, open);
  else serveSpdy(upgrade, choice, open);
}
