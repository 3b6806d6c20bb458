import { expect, test } from "vitest";
import { cached, named, podTemplate, secondsAgo, workload } from "../../../test/support/workloads.ts";
import { Deployments, ReplicaSets } from "../../api/types/apps-v1.ts";
import { nextSizes } from "./sizes.ts";
import { DESIRED_REPLICAS, MAX_REPLICAS, versionsOf } from "./versions.ts";

const rolling = { type: "RollingUpdate", rollingUpdate: { maxSurge: 3, maxUnavailable: 2 } };
const recreate = { type: "Recreate" };

/** The sets were last sized for 10 replicas. The last one has the Deployment's template. */
function sizesAfter(spec, states, hasRunningPods = false) {
  const deployment = cached(Deployments, workload("web", { replicas: 10, strategy: rolling, ...spec }));
  const annotations = { [DESIRED_REPLICAS]: "10", [MAX_REPLICAS]: "13" };
  const sets = states.map(([replicas, availableReplicas, observedGeneration = 1], position) =>
    cached(ReplicaSets, {
      metadata: { ...named(`web-${position}`), annotations, creationTimestamp: secondsAgo(100 - position) },
      spec: { replicas, template: podTemplate("web", { image: `app:${states.length - position}` }) },
      status: { replicas, availableReplicas, observedGeneration },
    }),
  );
  const { ofSets } = nextSizes(versionsOf(deployment, sets), () => hasRunningPods);
  return sets.map((set) => ofSets.get(set) ?? set.spec.replicas);
}

test.each([
  [
    "rolls",
    {},
    [
      [10, 10],
      [0, 0],
    ],
    [8, 3],
  ],
  [
    "does not grow while an old set may still be making pods",
    {},
    [
      [8, 8, 0],
      [3, 0],
    ],
    [8, 3],
  ],
  [
    "scales up in proportion",
    { replicas: 15 },
    [
      [8, 8],
      [5, 0],
    ],
    [11, 7],
  ],
  [
    "scales down in proportion",
    { replicas: 5 },
    [
      [8, 8],
      [5, 0],
    ],
    [5, 3],
  ],
  [
    "gives a tie to the newer set",
    { replicas: 12 },
    [
      [6, 6],
      [6, 0],
    ],
    [7, 8],
  ],
  [
    "scales every set to zero, with no surge",
    { replicas: 0 },
    [
      [8, 8],
      [4, 0],
      [1, 0],
    ],
    [0, 0, 0],
  ],
  [
    "scales the only active set before rolling",
    { replicas: 12 },
    [
      [10, 10],
      [0, 0],
    ],
    [12, 0],
  ],
  [
    "stands still when paused",
    { paused: true },
    [
      [8, 8],
      [5, 5],
    ],
    [8, 5],
  ],
  [
    "scales when paused",
    { paused: true, replicas: 15 },
    [
      [8, 8],
      [5, 5],
    ],
    [11, 7],
  ],
  [
    "retires old pods when paused and fully replaced",
    { paused: true },
    [
      [2, 2],
      [10, 10],
    ],
    [0, 10],
  ],
  [
    "recreates by first stopping everything",
    { strategy: recreate },
    [
      [10, 10],
      [0, 0],
    ],
    [0, 0],
  ],
  [
    "recreates once everything has stopped",
    { strategy: recreate },
    [
      [0, 0],
      [0, 0],
    ],
    [0, 10],
  ],
  [
    "recreates even if resized with two sets active",
    { strategy: recreate, replicas: 4 },
    [
      [8, 8],
      [5, 0],
    ],
    [0, 5],
  ],
])("a Deployment %s", (_, spec, states, want) => {
  expect(sizesAfter(spec, states)).toEqual(want);
});

test("Recreate waits for terminating pods", () => {
  expect(
    sizesAfter(
      { strategy: recreate },
      [
        [0, 0],
        [0, 0],
      ],
      true,
    ),
  ).toEqual([0, 0]);
});
