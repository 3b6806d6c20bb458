import { get, type RequestOptions } from "node:https";
import type { Duplex } from "node:stream";
import { badRequest, notFound, tooLarge, unavailable } from "../../api/errors.ts";
import { parseJson } from "../../api/json.ts";
import { type Node, Nodes } from "../../api/types/core-v1.ts";
import { issueCertificate, type KeyPair, needsRenewal } from "../../pki/credentials.ts";
import { SERVING_CERTIFICATE_ANNOTATION } from "../../rules/serving-certificate.ts";
import type { Reader } from "../context.ts";
import type { ForwardTarget } from "../http/forward.ts";
import { isLinkLocal, originOf } from "./addresses.ts";
import { runtimeOf } from "./flotilla-nodes.ts";

/** The user that the API server is to a node's server. */
export const KUBELET_CLIENT_USER = "kube-apiserver-kubelet-client";

/** The nodes that run in this process. Each method gives undefined for any other node. */
export interface LocalNodeAccess {
  has(nodeName: string): boolean;
  /** A connection on which the node speaks plain HTTP. */
  connect(nodeName: string): Promise<Duplex | undefined>;
  summary(nodeName: string): Promise<unknown> | undefined;
}

export type NodeAccess = {
  /** The cluster's CA, which signs the certificate that the server shows to nodes. */
  readonly ca: KeyPair;
  readonly localNodes?: LocalNodeAccess;
};

const DEFAULT_KUBELET_PORT = 10_250;
const PREFERRED_ADDRESSES = ["InternalIP", "ExternalIP", "InternalDNS", "ExternalDNS", "Hostname"];
const SUMMARY_TIMEOUT_MS = 5000;
const MAX_SUMMARY_BYTES = 16 * 1024 * 1024;

export function addressOf(node: Node): string {
  const addresses = node.status?.addresses ?? [];
  const [best] = PREFERRED_ADDRESSES.flatMap((preferred) => addresses.filter(({ type }) => type === preferred));
  if (best === undefined) throw unavailable(`node "${node.metadata.name}" has no address`);
  return best.address;
}

export function kubeletPortOf(node: Node): number {
  return node.status?.daemonEndpoints?.kubeletEndpoint?.Port || DEFAULT_KUBELET_PORT;
}

/** A kubelet signs its own serving certificate and tells nobody, so there is nothing to check that against. */
function trustIn({ metadata }: Node): RequestOptions {
  const ca = metadata.annotations?.[SERVING_CERTIFICATE_ANNOTATION];
  // The authority is this node's alone, so its signature says all that the certificate's names could.
  return ca ? { ca, checkServerIdentity: () => undefined } : { rejectUnauthorized: false };
}

/** Reaches the server of any node: in this process, a Flotilla agent elsewhere, or a kubelet. */
export class NodeDialer {
  readonly #access: NodeAccess;
  readonly #reader: Reader;
  #identity: KeyPair | undefined;

  constructor(access: NodeAccess, reader: Reader) {
    this.#access = access;
    this.#reader = reader;
  }

  isLocal(nodeName: string): boolean {
    return this.#access.localNodes?.has(nodeName) ?? false;
  }

  node(name: string): Node {
    const node = this.#reader.get(Nodes, { name });
    if (node === undefined) throw notFound(Nodes, name);
    return node;
  }

  async target(nodeName: string, path: string): Promise<ForwardTarget> {
    const socket = await this.#access.localNodes?.connect(nodeName);
    if (socket !== undefined)
      return { origin: "http://localhost", path, connection: { createConnection: () => socket } };
    const node = this.node(nodeName);
    if (runtimeOf(node) !== undefined && !node.status?.daemonEndpoints?.kubeletEndpoint?.Port) {
      throw unavailable(`node "${nodeName}" runs inside another server, and can be reached only through that one`);
    }
    const address = addressOf(node);
    if (isLinkLocal(address)) throw badRequest("address not allowed");
    if (this.#identity === undefined || needsRenewal(this.#identity)) {
      this.#identity = await issueCertificate(this.#access.ca, { commonName: KUBELET_CLIENT_USER, usage: "client" });
    }
    const connection = { cert: this.#identity.certificate, key: this.#identity.key, ...trustIn(node) };
    return { origin: originOf("https", address, kubeletPortOf(node)), path, connection };
  }

  /** The node's CPU and memory figures, as `/stats/summary` gives them. */
  summary(nodeName: string): Promise<unknown> {
    return this.#access.localNodes?.summary(nodeName) ?? this.#fetchSummary(nodeName);
  }

  async #fetchSummary(nodeName: string): Promise<unknown> {
    const { origin, path, connection } = await this.target(nodeName, "/stats/summary?only_cpu_and_memory=true");
    const options = { ...connection, path, agent: false, signal: AbortSignal.timeout(SUMMARY_TIMEOUT_MS) };
    const body = await new Promise<AsyncIterable<string>>((resolve, reject) => {
      const request = get(origin, options, (answer) => {
        if (answer.statusCode === 200) resolve(answer.setEncoding("utf8"));
        else request.destroy(new Error(`the node answered ${answer.statusCode}`));
      }).on("error", reject);
    });
    let text = "";
    for await (const piece of body) {
      text += piece;
      if (text.length > MAX_SUMMARY_BYTES) throw tooLarge("the node's summary");
    }
    return parseJson(text);
  }
}
