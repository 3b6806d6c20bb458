import { Duplex } from "node:stream";

/** One end of a connection that never leaves the process. */
class Endpoint extends Duplex {
  peer: Endpoint | undefined;
  /** Tells the peer that its last write has been taken. */
  #acknowledge: (() => void) | undefined;

  override _read(): void {
    const acknowledge = this.#acknowledge;
    this.#acknowledge = undefined;
    acknowledge?.();
  }

  override _write(chunk: Buffer, _: BufferEncoding, done: () => void): void {
    // As on a real socket, the reader never runs inside the writer's call.
    process.nextTick(() => {
      const { peer } = this;
      if (peer === undefined || peer.destroyed || chunk.length === 0) return done();
      peer.#acknowledge = done;
      if (peer.push(chunk)) peer._read();
    });
  }

  override _final(done: () => void): void {
    this.peer?.push(null);
    done();
  }

  /** The peer may still read what was sent, and then finds the connection closed. */
  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    const { peer } = this;
    this._read();
    process.nextTick(() => {
      if (peer === undefined || peer.readableEnded) peer?.destroy();
      else peer.once("end", () => peer.destroy()).push(null);
    });
    done(error);
  }
}

export function socketPair(): [Duplex, Duplex] {
  const [first, second] = [new Endpoint(), new Endpoint()];
  first.peer = second;
  second.peer = first;
  return [first, second];
}
