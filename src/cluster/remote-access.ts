import { Client } from "../client/client.ts";
import { httpTransport } from "../client/http-transport.ts";
import { type KubeconfigChoice, loadKubeconfig } from "../client/kubeconfig.ts";
import { childLifetime } from "../environment/lifetime.ts";
import { AGENT_NAME, type JoinContext } from "../node/joining/certificates.ts";
import { type JoinOptions, joinCluster, nodeNameOr } from "../node/joining/join.ts";
import { RenewingTransport } from "../node/joining/renewal.ts";
import type { NodeName } from "../rules/node-name.ts";
import type { Teardown } from "./teardown.ts";

export type AccessOptions = JoinOptions & KubeconfigChoice;

/** How an agent on another machine reaches its cluster. */
export type RemoteAccess = {
  readonly name: NodeName;
  readonly server: string;
  readonly caCertificate: string | undefined;
  readonly client: Client;
  /** Aborts at the teardown. */
  readonly signal: AbortSignal;
};

/** The context's signal only interrupts the joining. The client lasts until the teardown, as pods need it to stop. */
export async function openAccess(
  options: AccessOptions,
  context: JoinContext,
  teardown: Teardown,
): Promise<RemoteAccess> {
  const lifetime = childLifetime();
  const { signal } = lifetime;
  let renewing: Promise<void> | undefined;
  teardown.add(() => {
    lifetime.abort();
    return renewing;
  });

  if (options.kubeconfig !== undefined) {
    const { connection } = await loadKubeconfig(options);
    const client = new Client(httpTransport(connection, { name: AGENT_NAME, clock: context.clock, signal }));
    const { server, caCertificate } = connection;
    return { name: nodeNameOr(options.nodeName), server, caCertificate, client, signal };
  }
  const membership = await joinCluster(options, context);
  const transport = new RenewingTransport(options.dataDir, membership, { ...context, signal });
  renewing = transport.keepRenewed();
  const { nodeName: name, server, caCertificate } = membership;
  return { name, server, caCertificate, client: new Client(transport), signal };
}
