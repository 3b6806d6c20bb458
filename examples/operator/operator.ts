// An ordinary operator, which knows nothing of Flotilla: it runs a Deployment for each Website, and reports in the
// Website's status whether all its pods are ready.
import {
  AppsV1Api,
  CustomObjectsApi,
  KubeConfig,
  type KubernetesObject,
  makeInformer,
  PatchStrategy,
  setHeaderOptions,
  type V1Deployment,
} from "@kubernetes/client-node";

export type Website = {
  apiVersion: string;
  kind: string;
  metadata: { name: string; uid: string; namespace?: string; generation?: number };
  spec: { image: string; replicas: number };
  status?: { ready: boolean; observedGeneration?: number };
};

export const WEBSITES = { group: "example.flotilla.dev", version: "v1", plural: "websites" };
const RETRY_MS = 1000;

function deploymentFor({ apiVersion, kind, metadata: { name, uid }, spec }: Website): V1Deployment {
  const labels = { website: name };
  return {
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata: { name, ownerReferences: [{ apiVersion, kind, name, uid, controller: true }] },
    spec: {
      replicas: spec.replicas,
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: { containers: [{ name: "web", image: spec.image }] } },
    },
  };
}

function isRolledOut({ metadata, spec, status }: V1Deployment): boolean {
  const counts = [status?.replicas, status?.updatedReplicas, status?.readyReplicas];
  return status?.observedGeneration === metadata?.generation && counts.every((count) => count === spec?.replicas);
}

export async function startOperator(kubeconfigPath: string): Promise<AsyncDisposable> {
  const config = new KubeConfig();
  config.loadFromFile(kubeconfigPath);
  const apps = config.makeApiClient(AppsV1Api);
  const custom = config.makeApiClient(CustomObjectsApi);
  const websitesPath = `/apis/${WEBSITES.group}/${WEBSITES.version}/${WEBSITES.plural}`;
  const websites = makeInformer<Website>(config, websitesPath, () => custom.listCustomObjectForAllNamespaces(WEBSITES));
  const deployments = makeInformer(config, "/apis/apps/v1/deployments", () => apps.listDeploymentForAllNamespaces());
  let isStopped = false;
  let queue = Promise.resolve();

  async function reconcile(name: string, namespace: string): Promise<void> {
    const website = websites.get(name, namespace);
    if (website === undefined || isStopped) return;
    const deployment = await apps.patchNamespacedDeployment(
      { name, namespace, body: deploymentFor(website), fieldManager: "website-operator", force: true },
      setHeaderOptions("Content-Type", PatchStrategy.ServerSideApply),
    );
    const status = { ready: isRolledOut(deployment), observedGeneration: website.metadata.generation };
    await custom.patchNamespacedCustomObjectStatus(
      { ...WEBSITES, name, namespace, body: { status } },
      setHeaderOptions("Content-Type", PatchStrategy.MergePatch),
    );
  }

  function later(retry: () => unknown): void {
    setTimeout(() => isStopped || retry(), RETRY_MS).unref();
  }

  /** A Deployment has its Website's name, so a change to either wakes the same work. */
  function enqueue(object: KubernetesObject): void {
    const { name = "", namespace = "" } = object.metadata ?? {};
    queue = queue.then(() => reconcile(name, namespace)).catch(() => later(() => enqueue(object)));
  }

  for (const informer of [websites, deployments]) {
    informer.on("change", enqueue);
    informer.on("error", () => later(() => informer.start()));
    await informer.start();
  }
  return {
    async [Symbol.asyncDispose]() {
      isStopped = true;
      await Promise.all([websites.stop(), deployments.stop(), queue]);
    },
  };
}
