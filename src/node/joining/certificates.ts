import { CertificateSigningRequests } from "../../api/types/certificates-v1.ts";
import { Client } from "../../client/client.ts";
import { type Connection, httpTransport } from "../../client/http-transport.ts";
import type { Environment } from "../../environment/environment.ts";
import { UserError } from "../../environment/errors.ts";
import { childLifetime } from "../../environment/lifetime.ts";
import type { KeyPair } from "../../pki/credentials.ts";
import { createCertificateRequest } from "../../pki/request.ts";
import { SignerName } from "../../pki/signers.ts";
import { Informer } from "../../reconcile/informer.ts";
import type { NodeName } from "../../rules/node-name.ts";

export type JoinContext = Environment & { readonly signal: AbortSignal };

/** The user agent, and so the field manager, under which Kubernetes' tools expect a node's writes. */
export const AGENT_NAME = "kubelet";
/** Approval is automatic as a rule. This leaves time for an administrator where it is not. */
const APPROVAL_PATIENCE_MS = 120_000;

/** Runs `use` with a client whose sockets and watches end with it. */
export async function withClient<T>(
  connection: Connection,
  context: JoinContext,
  use: (client: Client, context: JoinContext) => Promise<T>,
): Promise<T> {
  const lifetime = childLifetime(context.signal);
  const { signal } = lifetime;
  const client = new Client(httpTransport(connection, { name: AGENT_NAME, clock: context.clock, signal }));
  try {
    return await use(client, { ...context, signal });
  } finally {
    lifetime.abort();
  }
}

/** Has the cluster sign a new key for the node. The key never leaves this machine. */
export function requestCertificate(connection: Connection, name: NodeName, outer: JoinContext): Promise<KeyPair> {
  return withClient(connection, outer, async (client, context) => {
    const subject = { commonName: `system:node:${name}`, organizations: ["system:nodes"] };
    const { request, key } = await context.clock.track(createCertificateRequest(subject));
    const spec = {
      request: btoa(request),
      signerName: SignerName.nodeClient,
      usages: ["digital signature", "client auth"],
    };
    const { metadata } = await client.create(CertificateSigningRequests, {
      metadata: { generateName: "node-csr-" },
      spec,
    });

    const query = { fieldSelector: `metadata.name=${metadata.name}` };
    const requests = new Informer(CertificateSigningRequests, { ...context, client, query });
    const certificate = (): string | undefined => requests.get(metadata.name)?.status?.certificate;
    const refusal = (): string | undefined => {
      const conditions = requests.get(metadata.name)?.status?.conditions;
      const ending = conditions?.find(({ type }) => type === "Denied" || type === "Failed");
      return ending && `was refused (${ending.message ?? ending.reason})`;
    };
    await requests.until(() => Boolean(certificate() ?? refusal()), APPROVAL_PATIENCE_MS);
    const issued = certificate();
    if (issued) return { certificate: atob(issued), key };
    throw new UserError(
      `The node's certificate request ${metadata.name} ${refusal() ?? "has not been signed"}. ` +
        "See `kubectl get csr`, and check that the cluster's controllers are running.",
    );
  });
}
