import type { Component } from "../../reconcile/component.ts";

/** Runs a second loop, over keys of another kind, under the first one's identity. */
export function withSideLoop(main: Component, side: Component): Component {
  return {
    ...main,
    async run(context) {
      await Promise.all([main.run(context), side.run(context)]);
    },
  };
}
