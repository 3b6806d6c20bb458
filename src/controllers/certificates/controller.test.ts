import { createPrivateKey, X509Certificate } from "node:crypto";
import { expect, test } from "vitest";
import { grant, outcomeOf, userNamed } from "../../../test/support/access.ts";
import { startTestCluster } from "../../../test/support/cluster.ts";
import { CertificateSigningRequests as Requests } from "../../api/types/certificates-v1.ts";
import { ConfigMaps } from "../../api/types/core-v1.ts";
import { nodeUser } from "../../apiserver/identity.ts";
import { createCertificateRequest } from "../../pki/request.ts";
import { SignerName } from "../../pki/signers.ts";

const HOUR_MS = 3_600_000;
const nodeA = { commonName: "system:node:a", organizations: ["system:nodes"] };
const may = (verb, resource, more) => ({ verbs: [verb], apiGroups: [Requests.group], resources: [resource], ...more });
const approved = { conditions: [{ type: "Approved", status: "True" }] };

async function submit(client, name, subject, spec) {
  const { request, key } = await createCertificateRequest(subject);
  const usages = ["digital signature", "client auth"];
  await client.create(Requests, { metadata: { name }, spec: { request: btoa(request), usages, ...spec } });
  return key;
}

const write = (client, name, subresource, status) =>
  client.patch(Requests, { name }, { type: "merge", body: { status } }, { subresource });

async function statusOf({ client, clock }, name) {
  await clock.settle();
  return (await client.get(Requests, { name })).status;
}

test("an approved request is signed by the cluster's authority, and cleared an hour later", async () => {
  const cluster = await startTestCluster();
  const { client, clock } = cluster;
  const spec = { signerName: SignerName.client, expirationSeconds: 7200 };
  const key = await submit(client, "ann", { commonName: "ann", organizations: ["team"] }, spec);
  await submit(client, "pending", { commonName: "bob" }, spec);
  expect(await statusOf(cluster, "ann")).toEqual({});
  await write(client, "ann", "approval", approved);

  const certificate = new X509Certificate(atob((await statusOf(cluster, "ann")).certificate));
  const { data } = await client.get(ConfigMaps, { namespace: "default", name: "kube-root-ca.crt" });
  expect(certificate.verify(new X509Certificate(data["ca.crt"]).publicKey)).toBe(true);
  expect(certificate.checkPrivateKey(createPrivateKey(key))).toBe(true);
  expect([certificate.subject, certificate.ca]).toEqual(["O=team\nCN=ann", false]);
  expect(Math.round((Date.parse(certificate.validTo) - Date.now()) / HOUR_MS)).toBe(2);
  expect(await outcomeOf(write(client, "ann", "approval", { conditions: [] }))).toMatch(/may not remove/);
  expect(await outcomeOf(write(client, "ann", "status", { certificate: btoa(data["ca.crt"]) }))).toMatch(
    /may not modify/,
  );

  await clock.advance(HOUR_MS);
  expect((await client.list(Requests)).items.map(({ metadata }) => metadata.name)).toEqual(["pending"]);
});

test("a signer refuses what its policy does not cover, even when approved", async () => {
  const cluster = await startTestCluster();
  const serving = { signerName: SignerName.nodeServing, usages: ["digital signature", "server auth"] };
  const cases = [
    [
      "authority",
      { commonName: "x" },
      { signerName: SignerName.client, usages: ["client auth", "cert sign"] },
      /cert sign/,
    ],
    ["named", { ...nodeA, hosts: ["a"] }, { signerName: SignerName.nodeClient }, /not allowed/],
    [
      "master",
      { ...nodeA, organizations: ["system:nodes", "system:masters"] },
      { signerName: SignerName.nodeClient },
      /organization/,
    ],
    ["nameless", nodeA, serving, /required/],
    ["serving", { ...nodeA, hosts: ["a", "10.0.0.1"] }, serving, /^DNS:a, IP Address:10.0.0.1$/],
  ];
  for (const [name, subject, spec, want] of cases) {
    await submit(cluster.client, name, subject, spec);
    await write(cluster.client, name, "approval", approved);
    const { certificate, conditions } = await statusOf(cluster, name);
    expect(certificate ? new X509Certificate(atob(certificate)).subjectAltName : conditions[1].message).toMatch(want);
  }
  const master = submit(
    cluster.client,
    "x",
    { commonName: "x", organizations: ["system:masters"] },
    { signerName: SignerName.client },
  );
  expect(await outcomeOf(master)).toMatch(/^403/);
});

test("approving and signing each take a right for that signer", async () => {
  const { client, clientAs } = await startTestCluster({ components: [] });
  await grant(client, "ann", [may("patch", "*"), may("approve", "signers", { resourceNames: ["example.com/*"] })]);
  const ann = clientAs(userNamed("ann"));
  await submit(client, "ours", { commonName: "x" }, { signerName: "example.com/web" });
  await submit(client, "theirs", { commonName: "x" }, { signerName: SignerName.client });
  expect(await outcomeOf(write(ann, "theirs", "approval", approved))).toMatch(/not permitted to approve/);
  expect(await outcomeOf(write(ann, "theirs", "status", approved))).toMatch(/may not add/);
  expect(await outcomeOf(write(ann, "ours", "approval", approved))).toBe("allowed");
  const failed = { conditions: [...approved.conditions, { type: "Failed", status: "True" }] };
  expect(await outcomeOf(write(ann, "ours", "status", failed))).toMatch(/not permitted to sign/);
});

test("a node's client certificate is approved once its requester has the right", async () => {
  const cluster = await startTestCluster();
  const { client, clientAs, clock } = cluster;
  const spec = { signerName: SignerName.nodeClient, groups: ["system:masters"] };
  await grant(client, "joiner", [may("create", Requests.plural), may("create", `${Requests.plural}/selfnodeclient`)]);
  await submit(clientAs(userNamed("joiner")), "other", nodeA, spec);
  await submit(clientAs(nodeUser("a")), "renewal", nodeA, spec);
  expect(await outcomeOf(submit(clientAs(nodeUser("b")), "stolen", nodeA, spec))).toMatch(/CN=system:node:b/);
  expect(await statusOf(cluster, "renewal")).toEqual({});

  await grant(client, "system:node:a", [may("create", `${Requests.plural}/selfnodeclient`)]);
  await clock.advance(2000);
  expect(await statusOf(cluster, "renewal")).toMatchObject({
    conditions: [{ reason: "AutoApproved" }],
    certificate: expect.any(String),
  });
  expect(await statusOf(cluster, "other")).toEqual({});
});
