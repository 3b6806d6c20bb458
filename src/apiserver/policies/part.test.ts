import { readFile } from "node:fs/promises";
import { expect, test } from "vitest";
import { scratchDirectory, startTestCluster } from "../../../test/support/cluster.ts";
import { ruleFor } from "../../../test/support/webhooks.ts";
import {
  ValidatingAdmissionPolicyBindings as Bindings,
  ValidatingAdmissionPolicies as Policies,
} from "../../api/types/admissionregistration-v1.ts";
import { ConfigMaps } from "../../api/types/core-v1.ts";
import { ClusterRoleBindings, ClusterRoles } from "../../api/types/rbac-v1.ts";
import { serviceCidrController } from "../../controllers/service-cidrs/controller.ts";

const matchConstraints = { resourceRules: [ruleFor("secrets")] };
const paramKind = { apiVersion: "v1", kind: "ConfigMap" };
const checking = (expression, fields) => ({ validations: [{ expression, ...fields }] });
const withParams = { paramKind, ...checking("object.metadata.name != params.data.banned") };
const lookingUp = (ref, parameterNotFoundAction = "Deny") => ({ paramRef: { ...ref, parameterNotFoundAction } });

async function start(policy, binding, options) {
  const cluster = await startTestCluster({ components: [], ...options });
  const { client, http } = cluster;
  for (const banned of ["a", "b"]) {
    const metadata = { namespace: "default", name: `ban-${banned}`, labels: { bans: "yes" } };
    await client.create(ConfigMaps, { metadata, data: { banned } });
  }
  await client.create(Policies, { metadata: { name: "p" }, spec: { matchConstraints, ...policy } });
  const spec = { policyName: "p", validationActions: ["Deny"], ...binding };
  await client.create(Bindings, { metadata: { name: "b" }, spec });
  const answer = await http("POST", "/api/v1/namespaces/default/secrets", { body: { metadata: { name: "b" } } });
  return { ...cluster, answer };
}

test.each([
  ["an expression", checking("false"), {}, 422, "with binding 'b' denied request: failed expression: false"],
  ["a reason", checking("false", { reason: "Forbidden", message: "no" }), {}, 403, "denied request: no"],
  ["a computed message", checking("false", { messageExpression: "'not ' + request.name" }), {}, 422, "not b"],
  ["the fixed message", checking("false", { messageExpression: "'a' + object.x", message: "m" }), {}, 422, ": m"],
  ["an error", checking("object.x == 1"), {}, 422, "resulted in error: no such key: x"],
  ["the namespace", checking("namespaceObject.metadata.name != 'default'"), {}, 422, "failed expression"],
  ["any of several params", withParams, lookingUp({ selector: { matchLabels: { bans: "yes" } } }), 422, "failed"],
  ["missing params", withParams, lookingUp({ name: "none" }), 422, "no params found"],
  ["an unknown paramKind", { ...withParams, paramKind: { apiVersion: "v1", kind: "No" } }, {}, 422, "paramKind"],
])("denies by %s", async (_, policy, binding, code, message) => {
  const { answer } = await start(policy, binding);
  expect(answer.body).toMatchObject({ code, message: expect.stringContaining(message) });
});

const variables = [
  { name: "unused", expression: "object.x" },
  { name: "size", expression: "object.metadata.name.size()" },
  { name: "twice", expression: "variables.size * 2" },
];
const nobody = "authorizer.serviceAccount('default', 'x')";

test.each([
  ["lazy variables", { variables, ...checking("variables.twice == 2") }, {}],
  ["an ignored error", { failurePolicy: "Ignore", ...checking("object.x == 1") }, {}],
  ["a false condition", { matchConditions: [{ name: "c", expression: "false" }], ...checking("false") }, {}],
  ["a narrower binding", checking("false"), { matchResources: { excludeResourceRules: [ruleFor("secrets")] } }],
  ["named params", withParams, lookingUp({ name: "ban-a" })],
  ["params that may be missing", withParams, lookingUp({ name: "none" }, "Allow")],
  ["the caller's rights", checking("authorizer.requestResource.check('delete').allowed()"), {}],
  ["another's rights", checking(`!${nobody}.group('').resource('pods').check('get').allowed()`), {}],
])("admits with %s", async (_, policy, binding) => {
  expect((await start(policy, binding)).answer.status).toBe(201);
});

test("warns without denying", async () => {
  const { answer } = await start(checking("false", { message: "m" }), { validationActions: ["Warn"] });
  expect(answer.status).toBe(201);
  expect(answer.headers.warning).toContain("Validation failed for ValidatingAdmissionPolicy 'p' with binding 'b': m");
});

test("a policy's status names the expressions that do not fit the kinds that it matches", async () => {
  const expressions = [
    "object.type == 'a'",
    "object.typo == 'a'",
    "params.data.banned == 1",
    "variables.data.a == 'a'",
  ];
  const policy = {
    paramKind,
    variables: [{ name: "data", expression: "oldObject.data" }],
    validations: expressions.map((expression) => ({ expression })),
  };
  // Policies are checked only by a server that runs controllers.
  const { client, clock } = await start(policy, {}, { components: [serviceCidrController] });
  await clock.settle();
  const warned = (index, text) => ({
    fieldRef: `spec.validations[${index}].expression`,
    warning: expect.stringMatching(`^/v1, Kind=Secret: .*${text}`),
  });
  expect((await client.get(Policies, { name: "p" })).status).toEqual({
    observedGeneration: 1,
    typeChecking: {
      expressionWarnings: [warned(1, "undefined field 'typo'"), warned(2, "string, int"), warned(3, "bytes, string")],
    },
  });
});

test("the namespace has a type, so its labels serve as a message and a misspelt field is refused", async () => {
  const messageExpression = "namespaceObject.metadata.labels['kubernetes.io/metadata.name']";
  const { answer, client } = await start(checking("false", { messageExpression }), {});
  expect(answer.body.message).toMatch(/denied request: default$/);
  const spec = { matchConstraints, ...checking("has(namespaceObject.labels)") };
  await expect(client.create(Policies, { metadata: { name: "q" }, spec })).rejects.toThrow("undefined field 'labels'");
});

test("an audited failure and the policy's annotations go into the audit log", async () => {
  const auditLog = `${await scratchDirectory()}/audit.log`;
  const auditAnnotations = [{ key: "name", valueExpression: "request.name" }];
  const policy = { ...checking("false"), auditAnnotations };
  const { answer, stop } = await start(policy, { validationActions: ["Audit"] }, { auditLog });
  expect(answer.status).toBe(201);
  await stop();
  expect(JSON.parse(await readFile(auditLog, "utf8")).annotations).toEqual({
    "p/name": "b",
    "validation.policy.admission.k8s.io/validation_failure": expect.stringContaining('"policy":"p","binding":"b"'),
  });
});

test("nobody can point a policy at params that they may not read", async () => {
  const { client, clientAs } = await start(withParams, lookingUp({ name: "ban-a" }));
  const metadata = { name: "author" };
  await client.create(ClusterRoles, {
    metadata,
    rules: [{ apiGroups: [Policies.group], resources: ["*"], verbs: ["*"] }],
  });
  await client.create(ClusterRoleBindings, {
    metadata,
    roleRef: { kind: "ClusterRole", name: "author" },
    subjects: [{ kind: "User", name: "ann" }],
  });
  const ann = clientAs("ann");
  const spec = { policyName: "p", validationActions: ["Deny"], ...lookingUp({ name: "ban-b" }) };
  await expect(ann.create(Bindings, { metadata, spec })).rejects.toThrow("spec.paramRef: Forbidden");
  await expect(ann.create(Policies, { metadata, spec: { matchConstraints, ...withParams } })).rejects.toThrow(
    "spec.paramKind: Forbidden",
  );
});
