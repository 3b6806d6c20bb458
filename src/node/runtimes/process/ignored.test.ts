import { expect, test } from "vitest";
import { ignoredByProcesses } from "./ignored.ts";

test.each([
  [{ securityContext: {} }, []],
  [{ securityContext: { runAsUser: 1 } }, ["security contexts"]],
  [{ runtimeClassName: "sandboxed" }, ["runtime classes"]],
])("a pod with %j is told what a process does without", (spec, ignored) => {
  const pod = { spec: { containers: [{ name: "app", image: "host" }], ...spec } };
  expect(ignoredByProcesses(pod)).toEqual(ignored.map((what) => expect.stringContaining(what)));
});
