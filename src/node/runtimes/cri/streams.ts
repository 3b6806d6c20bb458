/** A CRI runtime answers a request for a stream with a URL, good for one use, at which it speaks SPDY. */
import { Duplex } from "node:stream";
import { text } from "node:stream/consumers";
import { decodeOutcome, encodeSize } from "../../streaming/messages.ts";
import type { Outcome, Session, StreamChoice, Streams } from "../../streaming/session.ts";
import { COMMAND_PROTOCOL, dialSpdy, PORT_FORWARD_PROTOCOL } from "../../streaming/spdy-upgrade.ts";
import type { CriConnection } from "./connection.ts";
import { Cri } from "./protocol.ts";

/**
 * The outcome comes after all the output. The stream's end is not waited for: it comes only with the runtime's
 * hanging up, which input that the program has left unread can delay.
 */
function outcomeIn(status: Duplex): Promise<Outcome> {
  let message = "";
  return new Promise((resolve) => {
    status.setEncoding("utf8").on("data", (piece) => {
      message += piece;
      if (message.trimEnd().endsWith("}")) resolve(decodeOutcome(message));
    });
    status.on("close", () => resolve(decodeOutcome(message)));
  });
}

async function openSession(url: string, choice: StreamChoice): Promise<Session> {
  const connection = await dialSpdy(url, COMMAND_PROTOCOL);
  const openIf = (isChosen: boolean, streamtype: string): ReturnType<typeof connection.open> | undefined =>
    isChosen ? connection.open({ streamtype }) : undefined;
  const [status, stdin, stdout, stderr, sizes] = await Promise.all([
    connection.open({ streamtype: "error" }),
    openIf(choice.stdin, "stdin"),
    openIf(choice.stdout, "stdout"),
    openIf(choice.stderr, "stderr"),
    openIf(choice.tty, "resize"),
  ]);
  return {
    stdin,
    stdout,
    stderr,
    resize: (size) => sizes?.write(encodeSize(size)),
    outcome: outcomeIn(status).finally(() => connection.abort()),
    close: () => connection.abort(),
  };
}

/** The runtime ends the data before it says why, so the end is held back until that is known. */
function forwardedConnection(data: Duplex, problems: Duplex): Duplex {
  const connection = new Duplex({
    read: () => data.resume(),
    write: (chunk, _, done) => data.write(chunk, () => done()),
    final: (done) => data.end(() => done()),
  });
  data.on("data", (chunk) => connection.push(chunk) || data.pause());
  Promise.all([text(problems), new Promise((resolve) => data.once("end", resolve))]).then(
    ([problem]) => (problem ? connection.destroy(new Error(problem)) : connection.push(null)),
    (error) => connection.destroy(error),
  );
  return connection;
}

export function criStreams(cri: CriConnection): Streams {
  return {
    async exec(id, command, choice) {
      return openSession((await cri.call(Cri.exec, { id, command, ...choice })).url, choice);
    },
    async attach(id, choice) {
      return openSession((await cri.call(Cri.attach, { id, ...choice })).url, choice);
    },
    async connect(id, port) {
      const connection = await dialSpdy((await cri.call(Cri.portForward, { id })).url, PORT_FORWARD_PROTOCOL);
      const pair = { port: String(port), requestid: "0" };
      const [problems, data] = await Promise.all([
        connection.open({ ...pair, streamtype: "error" }),
        connection.open({ ...pair, streamtype: "data" }),
      ]);
      return forwardedConnection(data, problems).on("close", () => connection.abort());
    },
  };
}
