import type { Component } from "../reconcile/component.ts";

/** Runs several loops as one component, under one identity. */
export function combine(identity: Omit<Component, "run">, loops: readonly Component[]): Component {
  return {
    ...identity,
    async run(context) {
      await Promise.all(loops.map((loop) => loop.run(context)));
    },
  };
}
