import { ApiError, conflict, expired } from "../../src/api/errors.ts";
import { ConnectionError } from "../../src/client/http-transport.ts";
import { sleep } from "../../src/environment/clock.ts";
import { childLifetime, onAbort } from "../../src/environment/lifetime.ts";

export const EVERY_RESOURCE = "everything";

const READS = ["get", "list"];
const LONGEST_DELAY_MS = 2000;

const REFUSED = new ConnectionError("connection refused");
const RESET = new ConnectionError("connection reset");

/** The network between one process and one API server. All that can go wrong with a request goes wrong here. */
export class Link {
  /** The share of requests that meet each mishap. */
  rates = {};
  isCut = false;
  #world;
  #dice;
  #cluster;
  #watches = new Set();
  /** How late the events of each resource are. */
  #lagsMs = new Map();

  constructor(world, process, cluster) {
    this.name = `${process.name} to ${cluster.name}`;
    this.process = process;
    this.#world = world;
    this.#dice = world.dice.fork();
    this.#cluster = cluster;
    cluster.links.push(this);
  }

  /** `signal` is the life of the process that calls. */
  transport(user, manager, signal) {
    const connect = () => {
      const { server } = this.#cluster;
      if (signal.aborted || this.isCut || server === undefined) throw REFUSED;
      return { server, transport: server.transportFor(user, manager) };
    };
    return {
      call: (request) => this.#call(request, { user, connect, signal }),
      watch: (request, onEvent, until) => this.#watch(request, onEvent, until, { connect, signal }),
      raw: async (request) => {
        if (this.#strikes("refused")) throw REFUSED;
        return connect().transport.raw(request);
      },
    };
  }

  lag(plural, delayMs) {
    this.#lagsMs.set(plural, delayMs);
  }

  /** Events on their way are lost. With `isExpired`, watchers cannot resume and must list again. */
  dropWatches({ isExpired = false } = {}) {
    for (const end of this.#watches) end(isExpired ? expired("too old") : RESET);
  }

  mend() {
    this.rates = {};
    this.isCut = false;
    this.#lagsMs.clear();
  }

  #strikes(mishap) {
    if (!this.#dice.chance(this.rates[mishap] ?? 0)) return false;
    this.#world.count(`requests ${mishap}`);
    return true;
  }

  async #call(request, { user, connect, signal }) {
    const { verb, resource, name = "", subresource = "" } = request;
    const describe = () => `${verb} ${resource.plural} ${name} ${subresource} by ${user.name}`;
    const pause = () => sleep(this.#world.clock, this.#dice.between(1, LONGEST_DELAY_MS), signal);
    const isWrite = !READS.includes(verb);
    this.#world.countRequest(describe);

    if (this.#strikes("delayed")) await pause();
    if (this.#strikes("refused")) throw REFUSED;
    if (verb === "update" && this.#strikes("in conflict")) throw conflict(resource, name, "it has been modified");
    const { server, transport } = connect();
    const answer = await this.#cluster.onBehalfOf(user, request, () => transport.call(request));
    if (isWrite && !signal.aborted) this.process.wrote();
    if (this.#strikes("delayed")) await pause();
    if (connect().server !== server) throw RESET;
    if (isWrite && this.#strikes("done but unanswered")) {
      this.#world.note(`${this.name} loses the answer to ${describe()}`);
      throw this.#dice.pick([RESET, new ApiError(504, "Timeout", "timed out")]);
    }
    return answer;
  }

  async #watch(request, onEvent, until, { connect, signal }) {
    const { clock } = this.#world;
    const { transport } = connect();
    const lifetime = childLifetime(until);
    const late = [];
    const end = (error) => lifetime.abort(error);
    const deliverNext = () => {
      const cancel = clock.after(late[0].dueMs - clock.nowMs(), () => {
        while (late[0]?.dueMs <= clock.nowMs() && !lifetime.signal.aborted) onEvent(late.shift().event);
        if (late.length > 0 && !lifetime.signal.aborted) deliverNext();
      });
      onAbort(lifetime.signal, cancel);
    };
    const receive = (event) => {
      const lagMs = this.#lagsMs.get(request.resource.plural) || (this.#lagsMs.get(EVERY_RESOURCE) ?? 0);
      if (signal.aborted || lifetime.signal.aborted) return;
      if (lagMs === 0 && late.length === 0) return onEvent(event);
      this.#world.count("events delayed");
      if (late.push({ event, dueMs: clock.nowMs() + lagMs }) === 1) deliverNext();
    };
    this.#watches.add(end);
    try {
      await transport.watch(request, receive, lifetime.signal);
      if (!until.aborted) lifetime.signal.throwIfAborted();
    } finally {
      this.#watches.delete(end);
      lifetime.abort();
    }
  }
}
