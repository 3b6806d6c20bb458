import { ConfigMaps, PodTemplates } from "../../src/api/types/core-v1.ts";
import { AUTO_ROLLBACK, DRAIN_SURGE, RESTART_ON_CONFIG_CHANGE } from "../../src/rules/guards.ts";
import { ownerOf } from "./pods.ts";
import { NAMESPACE, User } from "./user.ts";

export const SETTINGS = { namespace: NAMESPACE, name: "settings" };

/** Opts every workload in to the guards, changes their configuration, and drains nodes. */
export class GuardedUser extends User {
  #drains;
  #edits = 0;

  constructor(cluster, drains) {
    super(cluster);
    this.#drains = drains;
  }

  get habits() {
    const usual = super.habits.filter((habit) => habit !== "cordon");
    return [...usual, "rollBadly", "rollBadly", "reconfigure", "reconfigure", "drain", "drain", "drain"];
  }

  async setUp() {
    await super.setUp();
    await this.cluster.client.create(ConfigMaps, { metadata: SETTINGS, data: { edition: "0" } });
  }

  /** Bad images are for the rollback to undo, and the drains uncordon their own nodes. */
  async tidyUp() {}

  draft(app) {
    const { metadata, spec } = super.draft(app);
    if (app.type.kind === "Job") return { metadata, spec };
    spec.template.spec.containers[0].envFrom = [{ configMapRef: { name: SETTINGS.name } }];
    const annotations = { ...metadata.annotations, [AUTO_ROLLBACK]: "true", [RESTART_ON_CONFIG_CHANGE]: "true" };
    return { metadata: { ...metadata, annotations }, spec };
  }

  /** There must be something to go back to. */
  canRecover({ metadata }) {
    return this.cluster.disk.list(PodTemplates).some((memory) => ownerOf(memory)?.uid === metadata.uid);
  }

  /** To a drain, the very count that it has set looks like no change. */
  mayScale({ metadata }, replicas) {
    return JSON.parse(metadata.annotations[DRAIN_SURGE] ?? "{}").replicas !== replicas;
  }

  async reconfigure() {
    const edition = String(++this.#edits);
    this.announce("change configuration", edition);
    await this.patch(ConfigMaps, { metadata: SETTINGS }, { data: { edition } });
  }

  async drain() {
    const { name } = this.dice.pick(this.cluster.machines);
    if (this.#drains.isBusy) return;
    this.announce("drain a node", name);
    this.#drains.begin(name);
  }
}
