import { expect, test } from "vitest";
import { startTestCluster } from "../../../test/support/cluster.ts";
import { Events, Nodes, Services } from "../../api/types/core-v1.ts";

function balancer(name, spec = {}) {
  return { metadata: { namespace: "default", name }, spec: { type: "LoadBalancer", ports: [{ port: 80 }], ...spec } };
}

test("a port on the nodes' addresses goes to one Service at a time, and ignored fields are named", async () => {
  const { client, clock } = await startTestCluster({ nodes: 0 });
  await client.create(Nodes, {
    metadata: { name: "a", labels: { "flotilla.dev/runtime": "process" } },
    status: {
      conditions: [{ type: "Ready", status: "True" }],
      addresses: [{ type: "InternalIP", address: "127.0.0.9" }],
    },
  });
  const first = await client.create(Services, balancer("first", { externalTrafficPolicy: "Local" }));
  const second = await client.create(Services, balancer("second"));
  const addressOf = async ({ metadata }) => (await client.get(Services, metadata)).status.loadBalancer.ingress?.[0].ip;
  await clock.advance(1000);
  expect([await addressOf(first), await addressOf(second)]).toEqual(["127.0.0.9", undefined]);
  const { items } = await client.list(Events, { fieldSelector: "type=Warning,involvedObject.kind=Service" });
  expect(items.map(({ message }) => message)).toEqual([
    expect.stringContaining("healthCheckNodePort"),
    expect.stringContaining("the Service default/first has one of its ports"),
  ]);

  await client.delete(Services, first.metadata);
  await clock.advance(1000);
  expect(await addressOf(second)).toBe("127.0.0.9");
});
