import { EVERY_RESOURCE } from "./link.ts";

const WATCHED = ["replicasets", "deployments", "statefulsets", "daemonsets", "jobs", "nodes"];
const MISHAPS = ["refused", "done but unanswered", "in conflict", "delayed"];

/** Mostly a moment, but at times longer than any grace period or time-out. */
function durationMs(dice) {
  return dice.between(100, dice.pick([3000, 20_000, 120_000]));
}

/** Each starts one fault, and returns what to write in the trace. `later` undoes it. */
const FAULTS = {
  crash({ dice, link }) {
    link.process.crash(durationMs(dice));
    return link.process.name;
  },
  "crash between writes"({ dice, link }) {
    link.process.crashAfter(dice.between(1, 12), durationMs(dice));
    return link.process.name;
  },
  "server crash"({ dice, cluster }) {
    cluster.serverProcess.crashAfter(dice.between(1, 12), durationMs(dice));
    return cluster.name;
  },
  reboot({ dice, cluster }) {
    const machine = dice.pick(cluster.machines);
    machine?.reboot(durationMs(dice));
    return machine?.process.name;
  },
  partition({ link, later }) {
    link.isCut = true;
    link.dropWatches();
    later(() => {
      link.isCut = false;
    });
    return link.name;
  },
  "dropped watches"({ dice, link }) {
    link.dropWatches({ isExpired: dice.chance(0.5) });
    return link.name;
  },
  "late watch"({ dice, link, later, watched }) {
    const plural = dice.pick([EVERY_RESOURCE, "pods", dice.pick(watched)]);
    const lagMs = dice.between(50, dice.pick([1000, 10_000, 45_000]));
    link.lag(plural, lagMs);
    later(() => link.lag(plural, 0));
    return `${link.name}, ${plural} by ${lagMs} ms`;
  },
  "bad connection"({ dice, link, later }) {
    link.rates = Object.fromEntries(MISHAPS.map((mishap) => [mishap, dice.pick([0, 0.1, 0.3])]));
    later(() => {
      link.rates = {};
    });
    return `${link.name}, ${JSON.stringify(link.rates)}`;
  },
  // A lost answer does little harm as long as the watch tells the same news.
  congestion: (target) => `${FAULTS["late watch"](target)}; ${FAULTS["bad connection"](target)}`,
};

/** Breaks things at random. Each seed favours a few kinds of fault, which finds more than an even mix does. */
export class Faults {
  #world;
  #clusters;
  #dice;
  #kinds;
  #watched;
  #memberLinks;

  /** On a hub, `watched` names its own resources, and `memberLinks` are its ways to its members. */
  constructor(world, clusters, { watched = [], memberLinks = [] } = {}) {
    this.#memberLinks = memberLinks;
    this.#world = world;
    this.#clusters = clusters;
    this.#dice = world.dice.fork();
    this.#watched = [...WATCHED, ...watched];
    this.#kinds = Array.from({ length: 6 }, () => this.#dice.pick(Object.keys(FAULTS)));
    this.#kinds.push("congestion", "congestion");
    if (memberLinks.length > 0) this.#kinds.push("partition", "partition");
  }

  strike() {
    const dice = this.#dice;
    const kind = dice.pick(this.#kinds);
    const cluster = dice.pick(this.#clusters);
    const link = this.#pickLink(cluster);
    const later = (undo) => this.#world.clock.after(durationMs(dice), undo);
    const target = FAULTS[kind]({ dice, cluster, link, later, watched: this.#watched });
    if (target === undefined) return;
    this.#world.note(`FAULT ${kind}: ${target}`);
    this.#world.count(`fault: ${kind}`);
  }

  /** Most decisions are the hub's and the control plane's, so they get more than their share. */
  #pickLink({ links, machines }) {
    const dice = this.#dice;
    if (this.#memberLinks.length > 0 && dice.chance(0.4)) return dice.pick(this.#memberLinks);
    const isNode = (link) => machines.some((machine) => machine.link === link);
    return dice.pick(dice.chance(0.6) ? links.filter((link) => !isNode(link)) : links);
  }

  stop() {
    this.#world.note("the faults stop");
    for (const link of this.#clusters.flatMap(({ links }) => links)) link.mend();
    for (const process of this.#world.processes) {
      process.defuse();
      process.start();
    }
  }
}
