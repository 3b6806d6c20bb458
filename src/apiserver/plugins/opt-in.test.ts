import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratchDirectory, startTestCluster } from "../../../test/support/cluster.ts";
import { container, podOf, startPodApi } from "../../../test/support/pod-api.ts";
import { Namespaces, ServiceAccounts } from "../../api/types/core-v1.ts";

test("an account that enforces mountable secrets lets a pod use only those that it lists", async () => {
  const { client, tryPod } = await startPodApi();
  const annotations = { "kubernetes.io/enforce-mountable-secrets": "true" };
  const listed = [{ name: "listed" }];
  const metadata = { namespace: "default", name: "strict", annotations };
  await client.create(ServiceAccounts, { metadata, secrets: listed, imagePullSecrets: listed });
  const uses = [
    (name) => ({ volumes: [{ name: "v", secret: { secretName: name } }] }),
    (name) => ({ containers: [container({ envFrom: [{ secretRef: { name } }] })] }),
    (name) => ({
      initContainers: [container({ name: "i", env: [{ name: "A", valueFrom: { secretKeyRef: { name, key: "a" } } }] })],
    }),
    (name) => ({ imagePullSecrets: [{ name }] }),
  ];
  for (const use of uses) {
    await tryPod({ serviceAccountName: "strict", ...use("listed") });
    await tryPod(use("other"));
    await expect(tryPod({ serviceAccountName: "strict", ...use("other") })).rejects.toThrow(
      'secret "other" is not allowed',
    );
  }
});

test("Pod Security's audit mode admits a pod without a warning, and tells the audit log", async () => {
  const auditLog = join(await scratchDirectory(), "audit.log");
  const { client, clock, http, stop } = await startTestCluster({ auditLog });
  await client.create(Namespaces, {
    metadata: { name: "a", labels: { "pod-security.kubernetes.io/audit": "baseline" } },
  });
  await clock.settle();
  const body = podOf({ hostPID: true }, { namespace: "a" });
  const { status, headers } = await http("POST", "/api/v1/namespaces/a/pods", { body });
  expect([status, headers.warning]).toEqual([201, undefined]);
  await stop();
  const { annotations } = JSON.parse(await readFile(auditLog, "utf8"));
  expect(annotations["pod-security.kubernetes.io/audit-violations"]).toContain("hostPID");
});
