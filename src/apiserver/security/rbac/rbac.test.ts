import { expect, test } from "vitest";
import { grant, outcomeOf, userNamed } from "../../../../test/support/access.ts";
import { startTestCluster } from "../../../../test/support/cluster.ts";
import {
  LocalSubjectAccessReviews,
  SelfSubjectAccessReviews,
  SelfSubjectRulesReviews,
  SubjectAccessReviews,
} from "../../../api/types/authorization-v1.ts";
import { ConfigMaps } from "../../../api/types/core-v1.ts";
import { ClusterRoleBindings, ClusterRoles, RoleBindings, Roles } from "../../../api/types/rbac-v1.ts";
import { serviceAccountUser } from "../../identity.ts";
import { ensureStandardRoles } from "./standard.ts";

const namespace = "default";
const listMaps = { verbs: ["list"], apiGroups: [""], resources: ["configmaps"] };
const readSecrets = { verbs: ["get"], apiGroups: [""], resources: ["secrets"] };
const onRoles = (verbs, more = {}) => ({ verbs, apiGroups: [Roles.group], resources: ["*"], ...more });
const start = () => startTestCluster({ components: [] });

test("a binding grants its role in its namespace, and each change applies at once", async () => {
  const { client, clientAs } = await start();
  const list = (user, where) => outcomeOf(clientAs(user).list(ConfigMaps, { namespace: where }));
  const ann = userNamed("ann");
  const metadata = { namespace, name: "ann" };
  expect(await list(ann, namespace)).toMatch(/^403/);
  await grant(client, "ann", [listMaps], namespace);
  expect(await list(ann, namespace)).toBe("allowed");
  expect(await list(ann, "kube-system")).toMatch(/^403/);
  expect(await list(ann, undefined)).toMatch(/^403/);
  expect(await list(userNamed("bob", "ann"), namespace)).toMatch(/^403/);

  const subjects = [
    { kind: "ServiceAccount", name: "robot" },
    { kind: "Group", name: "team" },
  ];
  await client.modify(RoleBindings, metadata, (binding) => ({ ...binding, subjects }));
  expect(await list(ann, namespace)).toMatch(/^403/);
  expect(await list(serviceAccountUser(namespace, "robot"), namespace)).toBe("allowed");
  expect(await list(serviceAccountUser("kube-public", "robot"), namespace)).toMatch(/^403/);
  expect(await list(userNamed("bob", "team"), namespace)).toBe("allowed");

  await client.delete(Roles, metadata);
  expect(await list(userNamed("bob", "team"), namespace)).toMatch(
    /RBAC: role.rbac.authorization.k8s.io "ann" not found$/,
  );
});

test("nobody writes or binds a role beyond their own, unless given escalate or bind", async () => {
  const { client, clientAs } = await start();
  const write = onRoles(["create", "get", "update", "patch"]);
  await grant(client, "ann", [write, listMaps]);
  await grant(client, "bob", [write, onRoles(["escalate"]), onRoles(["bind"], { resourceNames: ["cluster-admin"] })]);
  const [ann, bob] = [clientAs(userNamed("ann")), clientAs(userNamed("bob"))];
  const role = (name, ...rules) => ({ metadata: { namespace, name }, rules });
  const binding = (name) => ({ metadata: { namespace, name }, roleRef: { kind: "ClusterRole", name } });
  const aggregationRule = { clusterRoleSelectors: [{}] };
  const many = Array.from({ length: 100 }, (_, index) => `${index}`);

  expect(await outcomeOf(ann.create(Roles, role("held", listMaps)))).toBe("allowed");
  expect(await outcomeOf(ann.create(Roles, role("more", listMaps, readSecrets)))).toMatch(
    /^403 .* not currently held:\n\{APIGroups:\[""\], Resources:\["secrets"\], Verbs:\["get"\]\}$/,
  );
  expect(await outcomeOf(ann.apply(Roles, role("more", readSecrets), { fieldManager: "ann" }))).toMatch(/^403/);
  expect(
    await outcomeOf(ann.modify(Roles, role("held").metadata, (old) => ({ ...old, rules: [readSecrets] }))),
  ).toMatch(/^403/);
  expect(await outcomeOf(ann.create(Roles, role("vast", { verbs: many, apiGroups: many, resources: many })))).toMatch(
    /^403/,
  );
  expect(await outcomeOf(ann.create(ClusterRoles, { metadata: { name: "all" }, aggregationRule }))).toMatch(
    /cluster-admin privileges/,
  );
  expect(await outcomeOf(ann.create(RoleBindings, binding("ann")))).toBe("allowed");
  expect(await outcomeOf(ann.create(RoleBindings, binding("cluster-admin")))).toMatch(/^403/);
  expect(await outcomeOf(ann.create(RoleBindings, binding("not-yet")))).toMatch(/^404/);

  expect(await outcomeOf(bob.create(Roles, role("more", readSecrets)))).toBe("allowed");
  expect(await outcomeOf(bob.create(RoleBindings, binding("cluster-admin")))).toBe("allowed");
  expect(await outcomeOf(bob.create(RoleBindings, binding("system:node")))).toMatch(/^403/);

  const finalizers = { type: "merge", body: { metadata: { finalizers: ["example.com/hold"] } } };
  expect(await outcomeOf(ann.patch(Roles, role("more").metadata, finalizers))).toBe("allowed");
});

test("roles and bindings are validated", async () => {
  const { client } = await start();
  const fieldsOf = (request) => request.then(undefined, (error) => error.details.causes.map(({ field }) => field));
  const metadata = { namespace, name: "a" };
  const rules = [{ verbs: [] }, { verbs: ["get"], nonResourceURLs: ["/"] }];
  expect(await fieldsOf(client.create(Roles, { metadata, rules }))).toEqual([
    "rules[0].verbs",
    "rules[0].apiGroups",
    "rules[0].resources",
    "rules[1].nonResourceURLs",
  ]);
  const binding = { roleRef: { kind: "Role", name: "a" }, subjects: [{ kind: "ServiceAccount", name: "a" }] };
  expect(await fieldsOf(client.create(ClusterRoleBindings, { metadata: { name: "a" }, ...binding }))).toEqual([
    "roleRef.kind",
    "subjects[0].namespace",
  ]);
  await client.create(RoleBindings, { metadata, ...binding });
  const repoint = { type: "merge", body: { roleRef: { name: "b" } } };
  expect(await fieldsOf(client.patch(RoleBindings, metadata, repoint))).toEqual(["roleRef"]);
});

test("reviews answer as the authorizer would", async () => {
  const { client, clientAs } = await start();
  await grant(client, "ann", [listMaps], namespace);
  const ann = clientAs(userNamed("ann"));
  const resourceAttributes = { verb: "list", resource: "configmaps", namespace };
  const ask = async (who, type, spec, metadata = {}) => (await who.create(type, { metadata, spec })).status;

  expect(await ask(client, SubjectAccessReviews, { user: "ann", resourceAttributes })).toEqual({
    allowed: true,
    reason: 'RBAC: allowed by RoleBinding "ann/default" of Role "ann" to User "ann"',
  });
  expect(await ask(client, SubjectAccessReviews, { user: "bob", resourceAttributes })).toEqual({ allowed: false });
  expect(await ask(ann, SelfSubjectAccessReviews, { resourceAttributes })).toMatchObject({ allowed: true });
  const metrics = { nonResourceAttributes: { verb: "get", path: "/metrics" } };
  expect(await ask(ann, SelfSubjectAccessReviews, metrics)).toEqual({ allowed: false });
  expect((await ask(ann, SelfSubjectRulesReviews, { namespace })).resourceRules).toContainEqual(listMaps);
  const elsewhere = { namespace: "kube-system" };
  expect((await ask(ann, SelfSubjectRulesReviews, elsewhere)).resourceRules).not.toContainEqual(listMaps);
  expect(
    await outcomeOf(ask(client, LocalSubjectAccessReviews, { user: "ann", resourceAttributes }, elsewhere)),
  ).toMatch(/^422 .*must match metadata.namespace/);
});

test("a start puts back what the standard roles lack, and otherwise writes nothing", async () => {
  const { client, server } = await start();
  const revision = async () => (await client.list(ClusterRoles)).resourceVersion;
  const untouched = await revision();
  await ensureStandardRoles(server.context);
  expect(await revision()).toBe(untouched);

  const [edited, kept, repointed] = [
    { name: "system:kube-dns" },
    { name: "system:heapster" },
    { name: "cluster-admin" },
  ];
  const { rules } = await client.get(ClusterRoles, edited);
  const annotations = { "rbac.authorization.kubernetes.io/autoupdate": "false" };
  await client.patch(ClusterRoles, edited, { type: "merge", body: { rules: [listMaps] } });
  await client.patch(ClusterRoles, kept, { type: "merge", body: { metadata: { annotations }, rules: [listMaps] } });
  await client.patch(ClusterRoleBindings, edited, {
    type: "merge",
    body: { subjects: [{ kind: "User", name: "ann" }] },
  });
  await client.delete(ClusterRoleBindings, repointed);
  await client.create(ClusterRoleBindings, {
    metadata: repointed,
    roleRef: { kind: "ClusterRole", name: "view" },
    subjects: [{ kind: "User", name: "ann" }],
  });
  await ensureStandardRoles(server.context);

  const resourcesOf = (list) => list.flatMap((rule) => rule.resources);
  expect(resourcesOf((await client.get(ClusterRoles, edited)).rules)).toEqual(resourcesOf([listMaps, ...rules]));
  expect((await client.get(ClusterRoles, kept)).rules).toEqual([listMaps]);
  expect((await client.get(ClusterRoleBindings, edited)).subjects.map(({ name }) => name)).toEqual(["ann", "kube-dns"]);
  expect(await client.get(ClusterRoleBindings, repointed)).toMatchObject({
    roleRef: repointed,
    subjects: [{ name: "system:masters" }],
  });
});
