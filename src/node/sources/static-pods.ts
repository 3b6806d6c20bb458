import { createHash } from "node:crypto";
import { type FSWatcher, watch } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { stringifyJson } from "../../api/json.ts";
import { dnsLabelProblems, dnsSubdomainProblems } from "../../api/names.ts";
import { keyOf } from "../../api/object.ts";
import { builtinSchema } from "../../api/schema/builtin.ts";
import { conform } from "../../api/schema/conform.ts";
import { type Container, type Pod, type PodSpec, Pods } from "../../api/types/core-v1.ts";
import { parseYaml } from "../../api/yaml.ts";
import { messageOf } from "../../environment/errors.ts";
import { onAbort } from "../../environment/lifetime.ts";
import { WorkQueue } from "../../reconcile/work-queue.ts";
import type { NodeName } from "../../rules/node-name.ts";
import { SOURCE_ANNOTATION } from "../admission/preemption.ts";
import { namesIn } from "../host-files.ts";
import type { PodContext } from "../pods/context.ts";
import { projectionOf } from "../volumes/projection.ts";

/** A watch misses a directory that appears later, and a change behind a link. */
const RESCAN_MS = 20_000;
/** Lets an editor finish writing. */
const SETTLE_MS = 50;

/** Reads a manifest as a pod of this node, with a uid that changes only when the manifest does. */
export function parseStaticPod(text: string, nodeName: NodeName): Pod {
  const { value: pod } = conform(builtinSchema("v1", "Pod"), parseYaml(text));
  if (!Pods.is(pod)) throw new Error("it is not a v1 Pod");
  const { name = "", namespace = "default", labels, annotations } = pod.metadata;
  const [problem] = [...dnsSubdomainProblems(name), ...dnsLabelProblems(namespace), ...problemsOf(pod.spec)];
  if (problem) throw new Error(problem);
  const uid = createHash("sha256").update(nodeName).update(stringifyJson(pod)).digest("hex").slice(0, 32);
  const marks = { [SOURCE_ANNOTATION]: "file", "kubernetes.io/config.hash": uid };
  const { containers, initContainers, tolerations = [] } = pod.spec;
  return {
    apiVersion: "v1",
    kind: "Pod",
    metadata: { name: `${name}-${nodeName}`, namespace, uid, labels, annotations: { ...annotations, ...marks } },
    spec: {
      ...pod.spec,
      nodeName,
      containers: containers.map(withRequests),
      initContainers: initContainers?.map(withRequests),
      tolerations: [...tolerations, { operator: "Exists", effect: "NoExecute" }],
    },
  };
}

/** No API server has checked this spec. Names become paths, so they at least must be sound. */
function problemsOf(spec: PodSpec): string[] {
  if (!spec.containers?.length) return ["it has no containers"];
  const containers = [...(spec.initContainers ?? []), ...spec.containers];
  const volumes = spec.volumes ?? [];
  const problems = [...containers, ...volumes].flatMap(({ name }) => dnsLabelProblems(name));
  if (new Set(containers.map(({ name }) => name)).size < containers.length)
    problems.push("two containers share a name");
  if (spec.ephemeralContainers?.length) problems.push("a static pod may not have ephemeral containers");
  const variables = containers.flatMap(({ env = [] }) => env);
  const usesApi =
    Boolean(spec.serviceAccountName || spec.imagePullSecrets?.length) ||
    containers.some(({ envFrom }) => envFrom?.length) ||
    variables.some(({ valueFrom }) => valueFrom?.configMapKeyRef || valueFrom?.secretKeyRef) ||
    volumes.some((each) => each.persistentVolumeClaim || projectionOf(each)?.sources.some((one) => !one.downwardAPI));
  if (usesApi) problems.push("a static pod may not refer to a ServiceAccount, ConfigMap, Secret or claim");
  return problems;
}

/** A limit without a request is the request too. */
function withRequests(container: Container): Container {
  const { resources } = container;
  if (resources?.limits === undefined) return container;
  return { ...container, resources: { ...resources, requests: { ...resources.limits, ...resources.requests } } };
}

/** Reports the directory's pods now, and again whenever it may have changed. A broken file keeps its last good pod. */
export async function watchStaticPods(
  directory: string,
  { clock, log, nodeName, signal }: PodContext,
  onPods: (pods: readonly Pod[]) => void,
): Promise<void> {
  const queue = new WorkQueue({ clock, signal, workers: 1 });
  let files = new Map<string, { readonly pod?: Pod; readonly problem?: string }>();
  let watcher: FSWatcher | undefined;

  async function scan(): Promise<void> {
    const before = files;
    const names = (await namesIn(directory)).filter((name) => !name.startsWith(".")).sort();
    files = new Map();
    for (const name of names) {
      const file = join(directory, name);
      try {
        files.set(name, { pod: parseStaticPod(await readFile(file, "utf8"), nodeName) });
      } catch (error) {
        const problem = messageOf(error);
        if (problem !== before.get(name)?.problem) log.warn("cannot use a static pod's file", { file, error: problem });
        files.set(name, { pod: before.get(name)?.pod, problem });
      }
    }
    const pods = [...files.values()].flatMap(({ pod }) => pod ?? []);
    if (!signal.aborted) onPods([...new Map(pods.map((pod) => [keyOf(pod), pod])).values()]);
  }

  function renewWatch(): void {
    const note = (error: unknown): void => log.debug("cannot watch for static pods", { error: messageOf(error) });
    watcher?.close();
    try {
      watcher = watch(directory, () => queue.addAt("scan", clock.nowMs() + SETTLE_MS)).on("error", note);
    } catch (error) {
      note(error);
    }
  }

  async function watchAndScan(): Promise<void> {
    if (signal.aborted) return;
    renewWatch();
    queue.addAt("scan", clock.nowMs() + RESCAN_MS);
    await clock
      .track(scan())
      .catch((error: unknown) => log.warn("cannot read static pods", { error: messageOf(error) }));
  }

  onAbort(signal, () => watcher?.close());
  await watchAndScan();
  void queue.run(watchAndScan);
}
