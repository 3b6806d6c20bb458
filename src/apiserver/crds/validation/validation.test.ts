import { expect, test } from "vitest";
import { startTestCluster } from "../../../../test/support/cluster.ts";
import {
  anything,
  array,
  causesOf,
  integer,
  keyedBy,
  object,
  rules,
  startWithDefinition,
  text,
  widgetDefinition,
  widgets,
  widgetVersion,
} from "../../../../test/support/custom-resources.ts";
import { CustomResourceDefinitions } from "../../../api/types/apiextensions-v1.ts";

const RULE = ".x-kubernetes-validations[0]";
const EVERY_PAIR = rules("self.all(x, self.all(y, x <= y))");

const schemaCases = [
  [{}, ".type: Required"],
  [{ type: "array" }, ".items: Required"],
  [{ ...text, $ref: "#/a" }, ".$ref: Forbidden"],
  [{ ...text, pattern: "(?=a)" }, ".pattern: Invalid"],
  [{ ...text, anyOf: [text] }, ".anyOf[0].type: Forbidden"],
  [{ "x-kubernetes-int-or-string": true, anyOf: [integer, text] }],
  [{ ...integer, minimum: 2, default: 1 }, ".default: Invalid"],
  [object({ a: text }, { default: { b: 1 } }), ".default: Invalid"],
  [{ ...integer, default: 1, ...rules("self > 1") }, ".default: Invalid"],
  [array(object({ a: text }), keyedBy("a")), ".items.properties[a].default: Required"],
  [{ ...text, ...rules("self == 1") }, `${RULE}.rule: Invalid`],
  [{ ...text, ...rules("self") }, `${RULE}.rule: Invalid`],
  [{ ...text, ...rules({ rule: "true", fieldPath: ".a" }) }, `${RULE}.fieldPath: Invalid`],
  [{ ...text, ...rules({ rule: "true", optionalOldSelf: true }) }, `${RULE}.optionalOldSelf: Invalid`],
  [array({ ...integer, ...rules("self == oldSelf") }), `.items${RULE}.rule: Invalid`],
  [array(integer, { maxItems: 1000, ...EVERY_PAIR })],
  [array(integer, { maxItems: 2000, ...EVERY_PAIR }), `${RULE}.rule: Forbidden`],
];

const PLAIN_HTTP = { clientConfig: { url: "http://127.0.0.1" }, conversionReviewVersions: ["v1"] };

const definitionCases = [
  [{ conversion: { strategy: "Webhook", webhook: PLAIN_HTTP } }, "spec.conversion.webhookClientConfig.url: Invalid"],
  [{ group: "example" }, "spec.group: Invalid"],
  [{ group: "example.k8s.io" }, "metadata.annotations[api-approved.kubernetes.io]: Required"],
  [{ scope: "Global" }, "spec.scope: NotSupported"],
  [{ names: { plural: "widgets", kind: "A", listKind: "A" } }, "spec.names.listKind: Invalid"],
  [{ versions: [widgetVersion(text, { schema: {} })] }, "spec.versions[0].schema.openAPIV3Schema: Required"],
  [
    { versions: [widgetVersion(anything, { selectableFields: [{ jsonPath: ".spec" }] })] },
    "spec.selectableFields[0].jsonPath: Invalid",
  ],
  [
    { conversion: { strategy: "None", webhook: { conversionReviewVersions: ["v1"] } } },
    "spec.conversion.conversionReviewVersions: Forbidden",
  ],
];

test("refuses definitions that Kubernetes refuses", async () => {
  const { client } = await startTestCluster({ components: [] });
  const causes = (definition) => causesOf(client.create(CustomResourceDefinitions, definition, { dryRun: true }));
  for (const [schema, ...expected] of schemaCases) {
    expect(await causes(widgetDefinition([widgetVersion(schema)])), JSON.stringify(schema)).toEqual(
      expected.map((cause) => `spec.validation.openAPIV3Schema.properties[spec]${cause}`),
    );
  }
  for (const [spec, cause] of definitionCases) expect(await causes(widgetDefinition(undefined, spec))).toEqual([cause]);
});

const valueCases = [
  [integer, 1.5, ": TypeInvalid"],
  [{ ...integer, maximum: 2 ** 53 }, 2n ** 53n + 1n, ": Invalid"],
  [{ type: "number", multipleOf: 0.1 }, 0.3],
  [{ ...text, maxLength: 1 }, "😀"],
  [{ ...text, maxLength: 1 }, "ab", ": TooLong"],
  [{ ...text, pattern: "^(a+)+$" }, `${"a".repeat(100)}b`, ": Invalid"],
  [{ ...text, enum: ["a"] }, "b", ": NotSupported"],
  [{ ...text, format: "date" }, "2030-02-30", ": TypeInvalid"],
  [{ "x-kubernetes-int-or-string": true }, true, ": TypeInvalid"],
  [object({ a: text }, { required: ["a"] }), { a: null }, ".a: Required"],
  [array(text, { "x-kubernetes-list-type": "set" }), ["a", "b", "a"], "[2]: Duplicate"],
  [array(object({ k: { ...text, default: "a" } }), keyedBy("k")), [{}, { k: "a" }], "[1]: Duplicate"],
  [{ ...anything, "x-kubernetes-embedded-resource": true }, { apiVersion: "v1" }, ".kind: Required"],
];

test("checks values against their schemas", async () => {
  const schema = object(Object.fromEntries(valueCases.map(([each], index) => [`f${index}`, each])));
  const { client } = await startWithDefinition(widgetDefinition([widgetVersion(schema)]));
  for (const [index, [, value, ...expected]] of valueCases.entries()) {
    const write = client.create(
      widgets(),
      { metadata: { name: "a" }, spec: { [`f${index}`]: value } },
      { dryRun: true },
    );
    expect(await causesOf(write), `f${index}`).toEqual(expected.map((cause) => `spec.f${index}${cause}`));
  }
});

test("rules see typed values, their past, and say where and why they failed", async () => {
  const port = object({ name: text, number: { ...integer, ...rules("self == oldSelf") } }, { required: ["name"] });
  const schema = object(
    { "max-wait": { ...text, format: "duration" }, ports: array(port, { maxItems: 9, ...keyedBy("name") }) },
    rules({
      rule: "self.max__dash__wait < duration('1h')",
      messageExpression: "'%s is too long'.format([self.max__dash__wait])",
      fieldPath: "['max-wait']",
      reason: "FieldValueForbidden",
    }),
  );
  const { client } = await startWithDefinition(widgetDefinition([widgetVersion(schema)]));
  const metadata = { name: "a" };
  const change = (spec) => client.patch(widgets(), metadata, { type: "merge", body: { spec } });
  await client.create(widgets(), { metadata, spec: { "max-wait": "5m", ports: [{ name: "http", number: 80 }] } });

  await expect(change({ "max-wait": "2h" })).rejects.toThrow("spec.max-wait: Forbidden: 7200s is too long");
  const ports = [
    { name: "new", number: 1 },
    { name: "http", number: 81 },
  ];
  expect(await causesOf(change({ ports }))).toEqual(["spec.ports[1].number: Invalid"]);
  expect(await causesOf(change({ "max-wait": 1 }))).toEqual(["spec.max-wait: TypeInvalid", "<nil>: Invalid"]);
});

test("a tightened schema refuses only the values that change", async () => {
  const { client, redefine } = await startWithDefinition(widgetDefinition());
  const metadata = { name: "a" };
  await client.create(widgets(), { metadata, spec: { a: 1, b: 1, c: 1 } });
  const schema = object({ a: { ...integer, minimum: 5 }, b: { ...integer, ...rules("self > 5") }, c: integer });
  await redefine({ versions: [widgetVersion(schema)] });

  const change = (spec) => causesOf(client.patch(widgets(), metadata, { type: "merge", body: { spec } }));
  expect(await change({ c: 2 })).toEqual([]);
  expect(await change({ a: 2, b: 2 })).toEqual(["spec.a: Invalid", "spec.b: Invalid"]);
});
