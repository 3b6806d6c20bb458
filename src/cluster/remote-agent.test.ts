import { statSync } from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import { scratchDirectory, startTestCluster } from "../../test/support/cluster.ts";
import { CertificateSigningRequests } from "../api/types/certificates-v1.ts";
import { Nodes, Secrets } from "../api/types/core-v1.ts";
import { systemClock } from "../environment/clock.ts";
import { connectionOf, readMembership, saveMembership } from "../node/joining/membership.ts";
import { createJoinToken } from "../operations/token.ts";
import { createAuthority, issueCertificate, needsRenewal } from "../pki/credentials.ts";
import { SERVING_CERTIFICATE_ANNOTATION } from "../rules/serving-certificate.ts";
import { startRemoteAgent } from "./remote-agent.ts";

const eventually = (attempt) => vi.waitFor(attempt, { timeout: 30_000, interval: 20 });

/** In real time, since the agent talks to the server through sockets. */
async function startJoinable() {
  const cluster = await startTestCluster({ clock: systemClock });
  const { server, caCertificate } = cluster.connection;
  const newToken = (request) => createJoinToken(cluster.client, { caCertificate, ...request });
  const defaults = {
    runtime: "simulated",
    keepPods: false,
    nodeIp: "127.0.0.1",
    port: 0,
    dataDir: await scratchDirectory(),
  };

  async function startAgent(options) {
    const agent = await startRemoteAgent({ ...defaults, ...options }, cluster, cluster.signal);
    onTestFinished(agent.stop);
    return agent;
  }
  const untilReady = (name) =>
    eventually(async () => {
      const { status } = await cluster.client.get(Nodes, { name });
      expect(status.conditions).toContainEqual(expect.objectContaining({ type: "Ready", status: "True" }));
    });
  return { ...cluster, url: server, agentDir: defaults.dataDir, newToken, startAgent, untilReady };
}

test("a node joins with a token, is served and confined, and needs no token again", async () => {
  const { url: server, agentDir, client, http, remoteClient, newToken, startAgent, untilReady } = await startJoinable();
  const { token, secretName } = await newToken();
  const agent = await startAgent({ server, token, nodeName: "far", nodeLabel: ["rack=7"] });
  await untilReady("far");
  expect((await client.get(Nodes, { name: "far" })).metadata.labels.rack).toBe("7");
  expect(statSync(`${agentDir}/membership.json`).mode & 0o777).toBe(0o600);
  await expect(remoteClient(connectionOf(await readMembership(agentDir))).list(Secrets)).rejects.toThrow(
    '"system:node:far" cannot',
  );
  const namesake = { server, token, nodeName: "far", dataDir: await scratchDirectory() };
  await expect(startAgent(namesake)).rejects.toThrow("has a Ready node named far already");

  const health = async () => (await http("GET", "/api/v1/nodes/far/proxy/healthz")).text;
  expect(await health()).toBe("ok");
  await client.delete(Secrets, { namespace: "kube-system", name: secretName });
  await agent.stop();
  await startAgent({});
  await eventually(async () => expect(await health()).toBe("ok"));

  const annotations = { [SERVING_CERTIFICATE_ANNOTATION]: (await createAuthority("another")).certificate };
  await client.patch(Nodes, { name: "far" }, { type: "merge", body: { metadata: { annotations } } });
  expect(await health()).toMatch(/certificate/);
});

test("a join that cannot work says why, and stores nothing", async () => {
  const { url: server, agentDir, client, newToken, startAgent } = await startJoinable();
  const unstored = await newToken({ dryRun: true });
  await expect(startAgent({ server, token: unstored.token })).rejects.toThrow("does not publish its CA");
  const expired = await newToken({ expiresAtMs: Date.now() - 1000 });
  const { token } = await newToken();
  const refusals = [
    [{}, "has not joined a cluster yet"],
    [{ server, token: token.slice(0, 23) }, "not of the form"],
    [{ server: server.replace("https", "http"), token }, "--server must be a URL"],
    [{ server, token: token.slice(0, 24) + "0".repeat(64) }, "is not the cluster that made this token"],
    [{ server, token: expired.token }, "does not accept the token"],
    [{ server, token, nodeName: "Not A Name" }, "cannot name a node"],
    [{ server, token, nodeLabel: ["rack=row 7"] }, "--node-label cannot use"],
    [{ server, token, nodeLabel: ["node-role.kubernetes.io/worker="] }, "kubectl label node"],
    [{ server, token, nodeIp: "somewhere" }, "--node-ip takes"],
    [{ server, token, port: Number(new URL(server).port) }, "pass another --port"],
  ];
  for (const [options, message] of refusals) await expect(startAgent(options)).rejects.toThrow(message);
  expect(await readMembership(agentDir)).toBeUndefined();
  expect((await client.list(CertificateSigningRequests)).items).toEqual([]);
});

test("a certificate near its end is renewed by the node itself", async () => {
  const { connection, credentials, agentDir, client, newToken, startAgent, untilReady } = await startJoinable();
  await newToken();
  const subject = { commonName: "system:node:far", organizations: ["system:nodes"] };
  const ageing = await issueCertificate(credentials.ca, { ...subject, usage: "client", lifetimeMs: 60_000 });
  await saveMembership(agentDir, {
    server: connection.server,
    caCertificate: connection.caCertificate,
    nodeName: "far",
    ...ageing,
  });
  await startAgent({});
  await eventually(async () => expect(needsRenewal(await readMembership(agentDir))).toBe(false));
  await untilReady("far");
  expect((await client.list(CertificateSigningRequests)).items).toMatchObject([
    { spec: { username: "system:node:far" } },
  ]);
});
