import { childLifetime } from "../../src/environment/lifetime.ts";

/** Something that can be killed and started again, and remembers nothing in between. */
export class Process {
  #world;
  #main;
  #lifetime;
  #fuse;

  /** `main` gets an Environment and a `signal`, which aborts when the process is killed. */
  constructor(world, name, main) {
    this.name = name;
    this.#world = world;
    this.#main = main;
    world.processes.push(this);
  }

  get isRunning() {
    return this.#lifetime?.signal.aborted === false;
  }

  start() {
    if (this.isRunning || this.#world.isOver) return;
    this.#lifetime = childLifetime();
    const { signal } = this.#lifetime;
    this.#world.note(`${this.name} starts`);
    const work = this.#main({ ...this.#world.environmentFor(this.name, signal), signal });
    const unlessKilled = (error) => (signal.aborted ? undefined : Promise.reject(error));
    this.#world.own(this.name, work.catch(unlessKilled));
  }

  kill() {
    this.#fuse = undefined;
    this.#lifetime?.abort();
  }

  crash(downMs) {
    if (!this.isRunning) return;
    this.#world.note(`${this.name} crashes for ${downMs} ms`);
    this.#world.count("crashes");
    this.kill();
    this.#world.clock.after(downMs, () => this.start());
  }

  /** Timers fire only when all work is done, so it takes this to crash between two writes of one plan. */
  crashAfter(writes, downMs) {
    this.#fuse = { writes, downMs };
  }

  defuse() {
    this.#fuse = undefined;
  }

  wrote() {
    if (this.#fuse && --this.#fuse.writes === 0) this.crash(this.#fuse.downMs);
  }
}
