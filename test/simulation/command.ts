import { ApiError } from "../../src/api/errors.ts";
import { administrator } from "../../src/apiserver/identity.ts";
import { Client } from "../../src/client/client.ts";
import { ConnectionError } from "../../src/client/http-transport.ts";
import { sleep } from "../../src/environment/clock.ts";
import { UserError } from "../../src/environment/errors.ts";
import { Link } from "./link.ts";
import { Process } from "./process.ts";

const RERUN_AFTER_MS = 3000;

/** A command in a terminal, open to every fault. Whenever it fails or is killed, its user runs it again. */
export class Command {
  #world;
  #process;
  #link;
  #work;

  constructor(cluster, name) {
    this.#world = cluster.world;
    this.#process = new Process(cluster.world, name, (context) => this.#repeat(name, context));
    this.#link = new Link(cluster.world, this.#process, cluster);
  }

  get isBusy() {
    return this.#work !== undefined;
  }

  /** `work` gets a client and the options that every operation takes. */
  run(work) {
    this.#work = work;
    this.#process.kill();
    this.#process.start();
  }

  async #repeat(name, { clock, log, signal }) {
    const client = new Client(this.#link.transport(administrator(name), name, signal));
    while (this.isBusy && !signal.aborted) {
      try {
        await this.#work(client, { clock, signal, onProgress: log.info });
        if (!signal.aborted) this.#work = undefined;
      } catch (error) {
        if (![ApiError, UserError, ConnectionError].some((type) => error instanceof type)) throw error;
        log.info("failed", { error: error.message });
        this.#world.count("commands run again");
        await sleep(clock, RERUN_AFTER_MS, signal);
      }
    }
  }
}
