import { expect, test } from "vitest";
import { deepFreeze } from "../../api/values.ts";
import { applyOverrides } from "./apply.ts";
import { overrideImage } from "./image.ts";

const DIGEST = `sha256:${"a".repeat(64)}`;
const EU = { metadata: { name: "eu", labels: {} }, spec: {} };
const WEB = deepFreeze({
  apiVersion: "apps/v1",
  kind: "Deployment",
  metadata: { namespace: "shop", name: "web", labels: { a: "1", b: "2" }, annotations: { "x/doc": "size: 1\n" } },
  spec: {
    template: {
      spec: {
        initContainers: [{ name: "init", image: "init:1" }],
        containers: [{ name: "app", image: "app:1", args: ["-v", "x", "-v"] }],
      },
    },
  },
});

const policy = (name, namespace, spec) => ({ kind: "OverridePolicy", metadata: { name, namespace }, spec });
const overridden = (overriders) => applyOverrides(WEB, EU, [policy("p", "shop", { overrideRules: [{ overriders }] })]);

test.each([
  ["app", "Registry", "replace", "r.test:5000", "r.test:5000/app"],
  ["team/app:1", "Registry", "add", "r.test", "r.test/team/app:1"],
  ["localhost/app", "Registry", "remove", "", "app"],
  ["r.test:5000/team/app:1", "Repository", "add", "-eu", "r.test:5000/team/app-eu:1"],
  ["r.test:5000/app", "Tag", "replace", "2", "r.test:5000/app:2"],
  ["app:1", "Tag", "add", "-slim", "app:1-slim"],
  [`app:1@${DIGEST}`, "Tag", "replace", "2", "app:2"],
  ["app:1", "Tag", "replace", DIGEST, `app@${DIGEST}`],
  [`app@${DIGEST}`, "Tag", "remove", "", "app"],
])("%s, with %s %s %s", (image, component, operator, value, expected) => {
  expect(overrideImage(image, { component, operator, value })).toBe(expected);
});

test("images change in containers, and elsewhere only by a predicate", () => {
  const tag = { component: "Tag", operator: "replace", value: "2" };
  const images = ({ spec: { template } }) => [template.spec.initContainers[0].image, template.spec.containers[0].image];
  expect(images(overridden({ imageOverrider: [tag] }))).toEqual(["init:1", "app:2"]);
  const predicate = { path: "/spec/template/spec/initContainers/0/image" };
  expect(images(overridden({ imageOverrider: [{ ...tag, predicate }] }))).toEqual(["init:2", "app:1"]);
});

test("words and keys are added and removed", () => {
  const result = overridden({
    commandOverrider: [{ containerName: "app", operator: "add", value: ["run"] }],
    argsOverrider: [{ containerName: "app", operator: "remove", value: ["-v"] }],
    labelsOverrider: [
      { operator: "replace", value: { a: "9", absent: "9" } },
      { operator: "remove", value: { b: "" } },
      { operator: "add", value: { c: "3" } },
    ],
  });
  expect(result.spec.template.spec.containers[0]).toMatchObject({ command: ["run"], args: ["x"] });
  expect(result.metadata.labels).toEqual({ a: "9", c: "3" });
});

test("a document in a string is patched, after the annotations are set", () => {
  const edit = [{ subPath: "/size", operator: "replace", value: 2 }];
  const result = overridden({
    fieldOverrider: [
      { fieldPath: "/metadata/annotations/x~1doc", yaml: edit },
      { fieldPath: "/metadata/annotations/json", json: edit },
    ],
    annotationsOverrider: [{ operator: "add", value: { json: '{"size": 1}' } }],
  });
  expect(result.metadata.annotations).toEqual({ "x/doc": "size: 2\n", json: '{"size":2}' });
});

test("cluster-wide policies go first, then broader selectors, then names", () => {
  const mark = (name, namespace, selector, targetCluster) =>
    policy(name, namespace, {
      resourceSelectors: selector && [{ apiVersion: "apps/v1", kind: "Deployment", ...selector }],
      targetCluster,
      overriders: { commandOverrider: [{ containerName: "app", operator: "add", value: [name] }] },
    });
  const ignored = [
    mark("foreign", "other"),
    mark("unnamed", "shop", { name: "db" }),
    mark("far", "shop", {}, { exclude: ["eu"] }),
  ];
  const applied = [
    mark("z", undefined, { name: "web" }),
    mark("x", "shop"),
    mark("y", "shop", {}),
    mark("b", "shop", { labelSelector: {} }),
    mark("a", "shop", { name: "web" }),
  ];
  const result = applyOverrides(WEB, EU, [...ignored, ...applied].reverse());
  expect(result.spec.template.spec.containers[0].command).toEqual(["z", "x", "y", "b", "a"]);
  expect(applyOverrides(WEB, EU, ignored)).toBe(WEB);
});

test.each([
  [{ path: "/spec/no/such", operator: "add", value: 1 }, "cannot add /spec/no/such"],
  [{ path: "/metadata/namespace", operator: "replace", value: "kube-system" }, "it may not change"],
  [{ path: "/metadata/labels/a", operator: "replace", value: 1 }, "labels and annotations must be"],
])("a failing override names its policy: %j", (patch, words) => {
  expect(() => overridden({ plaintext: [patch] })).toThrow(`OverridePolicy shop/p cannot be applied: ${words}`);
});
