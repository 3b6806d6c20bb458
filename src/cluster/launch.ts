import { rm } from "node:fs/promises";
import { join } from "node:path";
import { ServiceAccounts } from "../api/types/core-v1.ts";
import type { HttpLimits } from "../apiserver/http/gate.ts";
import { administrator } from "../apiserver/identity.ts";
import { sharedApiServicePart } from "../apiserver/kinds/services/api-service.ts";
import { internManagedFields } from "../apiserver/managed-fields/intern.ts";
import { openAuditLog } from "../apiserver/observe/audit.ts";
import type { PartFactory } from "../apiserver/part.ts";
import { ApiServer } from "../apiserver/server.ts";
import { Client } from "../client/client.ts";
import type { Connection } from "../client/http-transport.ts";
import type { Environment } from "../environment/environment.ts";
import { writeAtomically } from "../environment/files.ts";
import { childLifetime } from "../environment/lifetime.ts";
import type { Credentials } from "../pki/credentials.ts";
import type { Component } from "../reconcile/component.ts";
import { Informers } from "../reconcile/informers.ts";
import type { StoreChoice } from "../store/choice.ts";
import { type DataDirectory, dataDirectoryError, openDataDirectory } from "../store/data-directory.ts";
import { forkStore } from "../store/fork.ts";
import { openStore, recordsFor } from "../store/open.ts";
import type { Records } from "../store/records.ts";
import type { SnapshotContent } from "../store/snapshot-format.ts";
import type { Store } from "../store/store.ts";
import { claimAddressRanges } from "./address-ranges.ts";
import { grantRules, runComponents } from "./components.ts";
import type { ControlPlane } from "./control-plane.ts";
import { runElectedComponents } from "./elected-components.ts";
import { loadCredentials } from "./keys.ts";
import { formatKubeconfig, type NamedConnection } from "./kubeconfig-file.ts";
import { addressControllers, planAddresses } from "./node-addresses.ts";
import { claimNodeNumbers } from "./node-numbers.ts";
import { checkNodes, type NodeOptions, prepareNodes } from "./nodes.ts";
import { ApiPort } from "./port.ts";
import { claimPurpose, type Purpose } from "./purpose.ts";
import { serve } from "./serving.ts";
import { snapshotPart } from "./snapshot-route.ts";
import { Teardown } from "./teardown.ts";

/** Complete and checked: the command line and the library each resolve their options into this. */
export type LaunchSettings = {
  /** The name of the kubeconfig's context. */
  readonly name: string;
  /** The default is a cluster. */
  readonly purpose?: Purpose;
  readonly environment: Environment;
  /** An absolute path. */
  readonly dataDir: string;
  readonly bind: string;
  readonly port: number;
  readonly store: StoreChoice;
  readonly nodes: NodeOptions;
  /** Starts in memory from this state, in place of opening `store`. */
  readonly forkOf?: SnapshotContent;
  readonly auditLog?: string;
  readonly limits?: Partial<HttpLimits>;
  readonly freezeObjects?: boolean;
  parts(credentials: Credentials): readonly PartFactory[];
  components(credentials: Credentials): readonly Component[];
  /** More contexts for the kubeconfig, such as a hub's members. Asked after `populate`. */
  otherContexts?(): readonly NamedConnection[];
  /** Runs once the API works and before anything acts on it. If it throws, the start is abandoned. */
  check?(client: Client): Promise<void>;
  /** Runs once the cluster is usable, and before its kubeconfig says so. */
  populate?(client: Client): Promise<void>;
};

export type LaunchedCluster = ControlPlane & {
  readonly server: ApiServer;
  readonly store: Store;
  readonly credentials: Credentials;
  /** An administrator, in this process. */
  readonly client: Client;
  /** The same administrator, over HTTPS. */
  readonly connection: Connection;
  readonly kubeconfigPath: string;
  stop(): Promise<void>;
};

const NODE_PORT_RANGE = { first: 30000, last: 32767 };
const USABLE_TIMEOUT_MS = 60_000;

/** Starts a cluster and resolves when it is usable. A start that fails leaves nothing running. */
export function launchCluster(settings: LaunchSettings): Promise<LaunchedCluster> {
  const teardown = new Teardown();
  return teardown.guarding(() => launch(settings, teardown));
}

async function launch(settings: LaunchSettings, teardown: Teardown): Promise<LaunchedCluster> {
  const { environment, dataDir } = settings;
  const kubeconfigPath = join(dataDir, "kubeconfig");

  // First come the steps that can be refused, so that a refusal leaves the data as it was.
  await checkNodes(settings.nodes);
  const records = await recordsFor(settings.store, internManagedFields);
  const directory = await openDataDirectory(dataDir);
  teardown.add(directory.release);
  const port = await ApiPort.reserve(settings.bind, settings.port);
  teardown.add(() => port.close());
  const audit = settings.auditLog === undefined ? undefined : await openAuditLog(settings.auditLog);
  if (audit) teardown.add(audit.close);
  const { store, credentials } = await openStorage(settings, directory, records, teardown);
  const ranges = await claimAddressRanges(store, settings.nodes);
  teardown.add(ranges.release);
  const isShared = settings.store.type === "etcd";
  const firstIndex = isShared ? await claimNodeNumbers(store, dataDir, settings.nodes.count) : 0;
  await rm(kubeconfigPath, { force: true });

  const chosen = settings.components(credentials);
  const awaitUntainted = chosen.some(({ name }) => name === "node-controller");
  const components = awaitUntainted ? [...chosen, ...addressControllers(ranges, port.number)] : chosen;
  const nodeOptions = { ...settings.nodes, firstIndex, awaitUntainted };
  const addresses = planAddresses(ranges, nodeOptions, port);
  const nodes = await prepareNodes(nodeOptions, environment, credentials, addresses);
  const serverLifetime = childLifetime();
  teardown.add(() => serverLifetime.abort());
  const advertised = { address: addresses.advertisedAddress, port: port.number };
  const server = new ApiServer({
    environment,
    settings: {
      serviceCidr: ranges.serviceCidr,
      nodePortRange: NODE_PORT_RANGE,
      advertised,
      ownComponents: programsOf(chosen),
    },
    store,
    parts: [
      ...settings.parts(credentials),
      ...nodes.serverParts,
      snapshotPart(store, records),
      ...(isShared ? [sharedApiServicePart] : []),
      ...(audit ? [audit.part] : []),
    ],
    limits: settings.limits,
    signal: serverLifetime.signal,
    freezeObjects: settings.freezeObjects,
  });
  const client = new Client(server.transportFor(administrator("admin"), "flotilla"));
  await server.bootstrap();
  await grantRules(components, server.context.client);
  await settings.check?.(client);
  const serving = await serve(server, port, credentials);
  teardown.add(serving.close);
  const writeKubeconfig = (): Promise<void> => {
    const contexts = [{ name: settings.name, connection: serving.connection() }, ...(settings.otherContexts?.() ?? [])];
    return writeAtomically(kubeconfigPath, formatKubeconfig(contexts), { durable: false });
  };
  const serverWork = Promise.all([server.run(), serving.keepRenewed(writeKubeconfig)]);
  teardown.add(() => {
    serverLifetime.abort();
    return serverWork;
  });

  const lifetime = childLifetime();
  const { signal } = lifetime;
  const controlPlane: ControlPlane = {
    ...environment,
    dataDir,
    port: port.number,
    signal,
    informers: new Informers({ ...environment, client: server.context.client, signal }),
    clientFor: (user, fieldManager) => new Client(server.transportFor(user, fieldManager)),
    listenOn: (address) => port.listenOn(address),
  };
  const componentWork = isShared
    ? runElectedComponents(components, server, controlPlane)
    : runComponents(components, controlPlane);
  teardown.add(() => {
    lifetime.abort();
    return componentWork;
  });

  const runningNodes = await nodes.start(controlPlane);
  teardown.add(runningNodes.stop);
  await awaitDefaultAccount(controlPlane, components);
  const warn = (text: string): void => environment.log.warn(text);
  await settings.populate?.(new Client(server.transportFor(administrator("admin"), "flotilla", warn)));
  await writeKubeconfig().catch((error: unknown) => {
    throw dataDirectoryError(dataDir, error);
  });
  teardown.add(() => rm(kubeconfigPath, { force: true }));
  return {
    ...controlPlane,
    server,
    store,
    credentials,
    client,
    get connection() {
      return serving.connection();
    },
    kubeconfigPath,
    stop: () => teardown.run(),
  };
}

/** The programs of Kubernetes whose work these components do. */
function programsOf(components: readonly Component[]): string[] {
  return [
    ...new Set(components.map(({ user }) => (user === "system:kube-scheduler" ? "scheduler" : "controller-manager"))),
  ];
}

async function openStorage(
  { dataDir, environment, store: choice, forkOf, purpose = "cluster" }: LaunchSettings,
  directory: DataDirectory,
  records: Records,
  teardown: Teardown,
): Promise<{ store: Store; credentials: Credentials }> {
  try {
    const store = forkOf ? forkStore(forkOf, environment) : await openStore(choice, directory, records, environment);
    teardown.add(() => store.close());
    await claimPurpose(store, purpose);
    const [credentials] = await Promise.all([loadCredentials(store), records.reencrypt(store), directory.stamp()]);
    return { store, credentials };
  } catch (error) {
    throw dataDirectoryError(dataDir, error);
  }
}

/** No pod can be created without this account. If our controller does not run, making it is someone else's job. */
async function awaitDefaultAccount({ informers }: ControlPlane, components: readonly Component[]): Promise<void> {
  if (!components.some(({ name }) => name === "service-account-controller")) return;
  const accounts = informers.of(ServiceAccounts);
  const exists = await accounts.until(() => accounts.get("default/default") !== undefined, USABLE_TIMEOUT_MS);
  if (!exists) throw new Error("the default ServiceAccount was not created");
}
