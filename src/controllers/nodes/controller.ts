import type { Component } from "../../reconcile/component.ts";
import { taintEviction } from "./eviction.ts";
import { nodeHealth } from "./health.ts";
import { nodeOutages } from "./outages.ts";
import { podReadiness } from "./pod-readiness.ts";

/** Four loops under one identity. They share no state: each reads what the one before it wrote to the API. */
export const nodeController: Component = {
  name: "node-controller",
  async run(context) {
    await Promise.all([nodeHealth, podReadiness, nodeOutages, taintEviction].map((loop) => loop.run(context)));
  },
};
