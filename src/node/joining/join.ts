import { X509Certificate } from "node:crypto";
import { hostname } from "node:os";
import { ApiError } from "../../api/errors.ts";
import { Nodes } from "../../api/types/core-v1.ts";
import { valueAt } from "../../api/values.ts";
import type { RawResponse } from "../../client/transport.ts";
import { UserError } from "../../environment/errors.ts";
import type { KeyPair } from "../../pki/credentials.ts";
import {
  bearerOf,
  certificatesIn,
  hashOfCa,
  type JoinToken,
  PUBLISHED_CA,
  PUBLISHED_CA_KEY,
  parseJoinToken,
} from "../../pki/join-token.ts";
import { findCondition } from "../../rules/conditions.ts";
import { type NodeName, parseNodeName } from "../../rules/node-name.ts";
import { type JoinContext, requestCertificate, withClient } from "./certificates.ts";
import { connectionOf, type Membership, readMembership, saveMembership } from "./membership.ts";

export type JoinOptions = {
  readonly dataDir: string;
  readonly server?: string;
  readonly token?: string;
  readonly nodeName?: string;
};

const CA_PATH = `/api/v1/namespaces/${PUBLISHED_CA.namespace}/configmaps/${PUBLISHED_CA.name}`;
/** No more than this is read from a server that has not proved itself. */
const MAX_UNTRUSTED_BYTES = 1024 * 1024;
const NEW_TOKEN = "Make a new one with `flotilla token create`";

export function nodeNameOr(given: string | undefined): NodeName {
  return parseNodeName(given ?? hostname().toLowerCase());
}

function checkedServer(text: string): string {
  if (URL.canParse(text) && new URL(text).protocol === "https:") return text;
  throw new UserError(`--server must be a URL such as https://10.0.0.1:6443, not "${text}".`);
}

async function authorityIn({ status, body }: RawResponse): Promise<string | undefined> {
  let bytes = Buffer.alloc(0);
  for await (const chunk of body) {
    bytes = Buffer.concat([bytes, chunk]);
    if (bytes.length > MAX_UNTRUSTED_BYTES) return undefined;
  }
  try {
    const text = status === 200 ? valueAt(JSON.parse(bytes.toString()), ["data", PUBLISHED_CA_KEY]) : undefined;
    return typeof text === "string" ? certificatesIn(text) : undefined;
  } catch {
    // Whatever does not answer in JSON is no API server, and has no authority to offer.
    return undefined;
  }
}

/** Nothing secret is sent, and nothing is believed until it matches the token. */
async function fetchAuthority(server: string, token: JoinToken, context: JoinContext): Promise<string> {
  const authority = await withClient({ server, insecureSkipVerify: true }, context, async (client) =>
    authorityIn(await client.raw({ method: "GET", path: CA_PATH })),
  );
  if (authority === undefined) {
    throw new UserError(`${server} does not publish its CA. Check --server, and run \`flotilla token create\` for it.`);
  }
  if (hashOfCa(authority) === token.caHash) return authority;
  throw new UserError(`${server} is not the cluster that made this token: its CA differs. Check --server and --token.`);
}

async function enrol(server: string, token: JoinToken, nodeName: NodeName, context: JoinContext): Promise<Membership> {
  const caCertificate = await fetchAuthority(server, token, context);
  try {
    const pair = await requestCertificate({ server, caCertificate, token: bearerOf(token) }, nodeName, context);
    return { server, caCertificate, nodeName, ...pair };
  } catch (cause) {
    if (!(cause instanceof ApiError && cause.code === 401)) throw cause;
    throw new UserError(`${server} does not accept the token: it has expired or been deleted. ${NEW_TOKEN}.`, {
      cause,
    });
  }
}

/** Two agents under one name would each run all of its pods. */
async function refuseNamesake(membership: Membership, context: JoinContext): Promise<void> {
  const { nodeName: name } = membership;
  const node = await withClient(connectionOf(membership), context, (client) => client.find(Nodes, { name }));
  if (findCondition(node?.status?.conditions, "Ready")?.status !== "True") return;
  throw new UserError(
    `The cluster has a Ready node named ${name} already. Pass another --node-name, or delete that Node.`,
  );
}

function hasExpired({ certificate }: KeyPair): boolean {
  return Date.parse(new X509Certificate(certificate).validTo) <= Date.now();
}

/** Resumes the membership in the data directory, which needs no server. Failing that, it joins with the token. */
export async function joinCluster(options: JoinOptions, context: JoinContext): Promise<Membership> {
  const { dataDir } = options;
  const token = options.token === undefined ? undefined : parseJoinToken(options.token);
  const kept = await readMembership(dataDir);
  const nodeName = nodeNameOr(options.nodeName ?? kept?.nodeName);
  if (kept && kept.nodeName !== nodeName) {
    throw new UserError(
      `${dataDir} belongs to the node ${kept.nodeName}. Leave out --node-name, or pass another --data-dir.`,
    );
  }
  const server = options.server === undefined ? kept?.server : checkedServer(options.server);
  const isSameCluster = kept !== undefined && (token === undefined || token.caHash === hashOfCa(kept.caCertificate));

  let membership: Membership;
  if (server && isSameCluster && !hasExpired(kept)) {
    membership = { ...kept, server };
  } else if (server && token) {
    membership = await enrol(server, token, nodeName, context);
    if (!isSameCluster) await refuseNamesake(membership, context);
  } else {
    const cause = kept ? "The node's certificate has expired" : `${dataDir} has not joined a cluster yet`;
    throw new UserError(`${cause}. Pass --server and a --token from \`flotilla token create\`, or a --kubeconfig.`);
  }
  await saveMembership(dataDir, membership);
  return membership;
}
