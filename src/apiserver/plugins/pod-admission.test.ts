import { expect, test } from "vitest";
import { container, podOf, startPodApi, warningsOf } from "../../../test/support/pod-api.ts";
import { LimitRanges, PersistentVolumeClaims, Pods, ServiceAccounts } from "../../api/types/core-v1.ts";
import { RuntimeClasses } from "../../api/types/node-v1.ts";
import { PriorityClasses } from "../../api/types/scheduling-v1.ts";

const namespace = "default";
const ENFORCE = "pod-security.kubernetes.io/enforce";

test("a pod gets its account's token and pull secrets, and patience with a failed node", async () => {
  const { client, tryPod } = await startPodApi();
  const { spec } = await tryPod({ tolerations: [{ key: "node.kubernetes.io/not-ready", operator: "Exists" }] });
  expect(spec.containers[0].volumeMounts).toEqual([
    { name: spec.volumes[0].name, readOnly: true, mountPath: "/var/run/secrets/kubernetes.io/serviceaccount" },
  ]);
  expect(spec.tolerations.map(({ tolerationSeconds }) => tolerationSeconds)).toEqual([undefined, 300]);

  await expect(tryPod({ serviceAccountName: "robot" })).rejects.toThrow('serviceaccount "robot" not found');
  const imagePullSecrets = [{ name: "registry" }];
  await client.create(ServiceAccounts, {
    metadata: { name: "robot", namespace },
    imagePullSecrets,
    automountServiceAccountToken: false,
  });
  const robot = await tryPod({ serviceAccountName: "robot" });
  expect([robot.spec.imagePullSecrets, robot.spec.volumes]).toEqual([imagePullSecrets, undefined]);
});

test("a pod's priority comes from its class, or from the one default class", async () => {
  const { client, tryPod } = await startPodApi();
  const addDefault = (name) => client.create(PriorityClasses, { metadata: { name }, value: 7, globalDefault: true });
  expect((await tryPod()).spec.priority).toBe(0);
  await addDefault("usual");
  expect((await tryPod()).spec).toMatchObject({ priority: 7, priorityClassName: "usual" });
  await expect(addDefault("second")).rejects.toThrow("already marked as default");
  await expect(tryPod({ priority: 8 })).rejects.toThrow("must not be provided");
  await expect(tryPod({ priorityClassName: "absent" })).rejects.toThrow("no PriorityClass with name absent");
});

test("a RuntimeClass adds its overhead and placement", async () => {
  const { client, tryPod } = await startPodApi();
  const scheduling = { nodeSelector: { runtime: "vm" }, tolerations: [{ operator: "Exists" }] };
  await client.create(RuntimeClasses, {
    metadata: { name: "vm" },
    handler: "vm",
    overhead: { podFixed: { cpu: "1" } },
    scheduling,
  });
  expect((await tryPod({ runtimeClassName: "vm" })).spec).toMatchObject({ overhead: { cpu: "1" }, ...scheduling });
  await expect(tryPod({ runtimeClassName: "vm", nodeSelector: { runtime: "other" } })).rejects.toThrow("conflict");
  await expect(tryPod({ overhead: { cpu: "1" } })).rejects.toThrow("without corresponding RuntimeClass");
});

test("a LimitRange completes and bounds containers, pods and claims", async () => {
  const { client, tryPod } = await startPodApi();
  const limits = [
    {
      type: "Container",
      min: { cpu: "100m" },
      max: { cpu: "2" },
      default: { cpu: "1" },
      maxLimitRequestRatio: { cpu: "4" },
    },
    { type: "Pod", max: { cpu: "2" } },
    { type: "PersistentVolumeClaim", max: { storage: "1Gi" } },
  ];
  await client.create(LimitRanges, { metadata: { name: "bounds", namespace }, spec: { limits } });
  expect((await tryPod()).spec.containers[0].resources).toEqual({ limits: { cpu: "1" }, requests: { cpu: "1" } });
  const refusals = [
    [[container({ resources: { limits: { cpu: "3" } } })], "maximum cpu usage per Container is 2, but limit is 3"],
    [[container({ resources: { requests: { cpu: "200m" } } })], "provided ratio is 5.000000"],
    [["a", "b", "c"].map((name) => container({ name })), "maximum cpu usage per Pod is 2, but limit is 3"],
  ];
  for (const [containers, message] of refusals) await expect(tryPod({ containers })).rejects.toThrow(message);
  const spec = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "2Gi" } } };
  await expect(client.create(PersistentVolumeClaims, { metadata: { name: "big", namespace }, spec })).rejects.toThrow(
    "but request is 2Gi",
  );
});

test("Pod Security holds a pod to its namespace's level and version", async () => {
  const { addNamespace, tryPod } = await startPodApi();
  await addNamespace("baseline", { [ENFORCE]: "baseline" });
  await addNamespace("older", { [ENFORCE]: "baseline", [`${ENFORCE}-version`]: "v1.28" });
  await addNamespace("restricted", { [ENFORCE]: "restricted" });
  await expect(addNamespace("typo", { [ENFORCE]: "strict" })).rejects.toMatchObject({ code: 422 });

  const secured = (securityContext) => ({ containers: [container({ securityContext })] });
  const hardened = {
    allowPrivilegeEscalation: false,
    capabilities: { drop: ["ALL"] },
    runAsNonRoot: true,
    seccompProfile: { type: "RuntimeDefault" },
  };
  const keepalive = { securityContext: { sysctls: [{ name: "net.ipv4.tcp_keepalive_time", value: "1" }] } };
  const cases = [
    ["baseline", keepalive, "accepted"],
    ["older", keepalive, "forbidden sysctls"],
    ["baseline", { hostPID: true }, "host namespaces (hostPID=true)"],
    ["baseline", { volumes: [{ name: "root", hostPath: { path: "/" } }] }, 'hostPath volumes (volume "root")'],
    ["baseline", secured({ privileged: true }), "privileged"],
    ["baseline", secured({ capabilities: { add: ["NET_RAW"] } }), "non-default capabilities"],
    ["restricted", secured(hardened), "accepted"],
    ["restricted", secured({ ...hardened, runAsUser: 0 }), "runAsUser=0"],
    ["restricted", secured({ ...hardened, seccompProfile: undefined }), "seccompProfile"],
    ["restricted", {}, "allowPrivilegeEscalation != false"],
  ];
  for (const [name, spec, want] of cases) {
    const outcome = await tryPod(spec, { namespace: name }).then(
      () => "accepted",
      (error) => error.message,
    );
    expect.soft(outcome).toContain(want);
  }
});

test("raising the level warns of existing pods and new templates, and refuses a privileged debugger", async () => {
  const { client, http, merge } = await startPodApi();
  const pod = await client.create(Pods, podOf({ hostPID: true }));
  const headers = { "content-type": "application/merge-patch+json" };
  const raised = await http("PATCH", "/api/v1/namespaces/default", {
    headers,
    body: { metadata: { labels: { [ENFORCE]: "baseline" } } },
  });
  expect(warningsOf(raised)).toContain("web: host namespaces");

  const body = { metadata: { name: "web" }, template: { spec: podOf({ hostPID: true }).spec } };
  expect(warningsOf(await http("POST", "/api/v1/namespaces/default/podtemplates", { body }))).toContain(
    'would violate PodSecurity "baseline:latest"',
  );

  await merge(Pods, pod, { metadata: { labels: { still: "editable" } } });
  const ephemeralContainers = [container({ name: "debug", securityContext: { privileged: true } })];
  await expect(
    merge(Pods, pod, { spec: { ephemeralContainers } }, { subresource: "ephemeralcontainers" }),
  ).rejects.toThrow("privileged");
});
