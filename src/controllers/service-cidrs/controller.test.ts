import { expect, test } from "vitest";
import { startTestCluster } from "../../../test/support/cluster.ts";
import { Services } from "../../api/types/core-v1.ts";
import { ServiceCIDRs } from "../../api/types/networking-v1.ts";
import { serviceCidrController } from "./controller.ts";

test("an added range gives addresses, and once deleted stays until the last is released", async () => {
  const { client, clock } = await startTestCluster({ components: [serviceCidrController] });
  const ref = { name: "extra" };
  const readiness = async () => (await client.find(ServiceCIDRs, ref))?.status.conditions[0].status;
  const expose = (name, clusterIP) =>
    client.create(Services, { metadata: { namespace: "default", name }, spec: { clusterIP, ports: [{ port: 80 }] } });

  await client.create(ServiceCIDRs, { metadata: ref, spec: { cidrs: ["192.0.2.0/24"] } });
  await clock.settle();
  expect(await readiness()).toBe("True");
  const service = await expose("a", "192.0.2.5");

  await client.delete(ServiceCIDRs, ref);
  await clock.advance(60_000);
  expect(await readiness()).toBe("False");
  await expect(expose("b", "192.0.2.6")).rejects.toThrow("not in the valid range");

  await client.delete(Services, service.metadata);
  await clock.settle();
  expect(await readiness()).toBeUndefined();
});
