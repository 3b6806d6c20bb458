import { once } from "node:events";
import { connect, createServer } from "node:net";
import { onTestFinished } from "vitest";

/**
 * Passes TCP connections on to a loopback port. `hold` stops them as a partition does: nothing is refused, and what was
 * sent meanwhile arrives after `release`.
 */
export async function startRelay(targetPort) {
  const links = new Set();
  let isHeld = (_opening) => false;

  function update({ opening, ends }) {
    for (const end of ends) {
      if (isHeld(opening)) end.pause();
      else end.resume();
    }
  }

  const server = createServer({ noDelay: true }, (client) => {
    const target = connect({ port: targetPort, host: "127.0.0.1", noDelay: true });
    const link = { opening: "", ends: [client, target] };
    for (const [from, to] of [link.ends, link.ends.toReversed()]) {
      from.on("data", (bytes) => to.write(bytes));
      from.on("error", () => to.destroy()).on("close", () => to.end());
    }
    client.once("data", (bytes) => update(Object.assign(link, { opening: bytes.toString("latin1") })));
    client.on("close", () => links.delete(link));
    links.add(link);
    update(link);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close();
    for (const { ends } of links) for (const end of ends) end.destroy();
  });

  /** `chooses` gets the first bytes that a connection's client sent. */
  function hold(chooses = (_opening) => true) {
    isHeld = chooses;
    links.forEach(update);
  }
  return { port: server.address().port, hold, release: () => hold(() => false) };
}
