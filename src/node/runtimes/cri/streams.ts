/** A CRI runtime answers a request for a stream with a URL, good for one use, at which it speaks SPDY. */
import { text } from "node:stream/consumers";
import { decodeOutcome, encodeSize } from "../../streaming/messages.ts";
import type { Session, StreamChoice, Streams } from "../../streaming/session.ts";
import { COMMAND_PROTOCOL, dialSpdy, PORT_FORWARD_PROTOCOL } from "../../streaming/spdy-upgrade.ts";
import type { CriConnection } from "./connection.ts";
import { Cri } from "./protocol.ts";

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
    outcome: text(status).then(decodeOutcome, () => decodeOutcome("")),
    close: () => connection.close(),
  };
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
      problems.on("data", (message) => data.destroy(new Error(String(message))));
      return data.on("close", () => connection.close());
    },
  };
}
