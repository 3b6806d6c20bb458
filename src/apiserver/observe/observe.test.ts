import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratchDirectory, startTestCluster } from "../../../test/support/cluster.ts";
import { Events, Pods, Secrets } from "../../api/types/core-v1.ts";
import { formatRecord } from "../../environment/log.ts";

const SECRETS = "/api/v1/namespaces/default/secrets";
const VALUE = Buffer.from("do not repeat this").toString("base64");
const secret = { metadata: { name: "s" }, data: { value: VALUE } };

test("/metrics counts requests, under labels that clients cannot make up", async () => {
  const { http } = await startTestCluster({ components: [] });
  for (const path of [SECRETS, SECRETS, "/api/v1/invented"]) await http("POST", path, { body: secret });
  const lines = (await http("GET", "/metrics")).text.trimEnd().split("\n");
  const labels = 'group="",resource="secrets",subresource="",verb="POST"';
  expect(lines).toEqual(
    expect.arrayContaining([
      `apiserver_request_total{code="201",${labels}} 1`,
      `apiserver_request_total{code="409",${labels}} 1`,
      `apiserver_request_duration_seconds_bucket{${labels},le="+Inf"} 2`,
      'apiserver_storage_objects{resource="secrets"} 1',
    ]),
  );
  expect(lines.filter((line) => !/^(# (HELP|TYPE) \w+ .+|\w+(\{.*\})? [\d.e+-]+)$/.test(line))).toEqual([]);
  expect(lines.join()).not.toContain("invented");
});

test("the audit log says who did what, and neither it nor the log holds a secret", async () => {
  const auditLog = join(await scratchDirectory(), "audit.log");
  const { http, logs, stop } = await startTestCluster({ auditLog });
  await http("POST", SECRETS, { body: secret });
  await http("GET", `${SECRETS}/s`, { headers: { "impersonate-user": "guest" } });
  await http("GET", SECRETS, { token: VALUE });
  await stop();
  const text = await readFile(auditLog, "utf8");
  expect(text.trimEnd().split("\n").map(JSON.parse)).toMatchObject([
    { verb: "create", user: { username: "admin" }, objectRef: { resource: "secrets" }, responseStatus: { code: 201 } },
    {
      verb: "get",
      user: { username: "admin" },
      impersonatedUser: { username: "guest" },
      responseStatus: { code: 403 },
    },
    { user: {}, requestURI: SECRETS, responseStatus: { code: 401 } },
  ]);
  expect(text + logs.map(formatRecord)).not.toContain(VALUE);
});

test("a Secret that no process can take is named in the pod's status and events, but not quoted", async () => {
  const { client, clock } = await startTestCluster({ nodes: 1 });
  const metadata = { namespace: "default", name: "s" };
  await client.create(Secrets, { metadata, stringData: { PASSWORD: "do not repeat\0this" } });
  const containers = [{ name: "main", image: "127.0.0.1:5000/app:1", envFrom: [{ secretRef: { name: "s" } }] }];
  await client.create(Pods, { metadata, spec: { containers } });
  await clock.advance(1000);
  const told = JSON.stringify([await client.get(Pods, metadata), await client.list(Events)]);
  expect(told).toContain("the variable PASSWORD holds a NUL byte");
  expect(told).not.toContain("do not repeat");
});
