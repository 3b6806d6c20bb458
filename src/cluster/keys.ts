import { randomUUID } from "node:crypto";
import { hostname, networkInterfaces } from "node:os";
import type { KubeObject } from "../api/object.ts";
import { valueAt } from "../api/values.ts";
import {
  type Credentials,
  createCredentials,
  issueCertificate,
  type KeyPair,
  needsRenewal,
  renewAuthority,
} from "../pki/credentials.ts";
import { CREDENTIALS_COLLECTION } from "../store/records.ts";
import { StaleWrite, type Store } from "../store/store.ts";

const CREDENTIALS_NAME = "cluster";
const IN_CLUSTER_NAMES = [
  "kubernetes",
  "kubernetes.default",
  "kubernetes.default.svc",
  "kubernetes.default.svc.cluster.local",
];

function credentialsIn(object: KubeObject): Credentials {
  const pem = (...path: string[]): string => String(valueAt(object, path));
  const pair = (name: string): KeyPair => ({ certificate: pem(name, "certificate"), key: pem(name, "key") });
  return { ca: pair("ca"), frontProxyCa: pair("frontProxyCa"), serviceAccountKey: pem("serviceAccountKey") };
}

function isAgeing({ ca, frontProxyCa }: Credentials): boolean {
  return needsRenewal(ca) || needsRenewal(frontProxyCa);
}

function renewed(credentials: Credentials): Credentials {
  return { ...credentials, ca: renewAuthority(credentials.ca), frontProxyCa: renewAuthority(credentials.frontProxyCa) };
}

/**
 * The cluster's keys are made once and kept in the store, out of the API's reach. So servers that share an etcd share
 * them, a snapshot carries them, and they are encrypted whenever Secrets are. Their certificates are renewed here when
 * they are old, so a store or a snapshot of any age starts.
 */
export async function loadCredentials(store: Store): Promise<Credentials> {
  const expected = store.latest(CREDENTIALS_COLLECTION, CREDENTIALS_NAME);
  const kept = expected && credentialsIn(expected.object);
  if (kept && !isAgeing(kept)) return kept;
  const credentials = kept ? renewed(kept) : await createCredentials();
  const metadata = { name: CREDENTIALS_NAME, uid: expected?.object.metadata.uid ?? randomUUID() };
  const object = { apiVersion: "flotilla.dev/v1", kind: "Credentials", metadata, ...credentials };
  try {
    await store.commit([{ collection: CREDENTIALS_COLLECTION, key: CREDENTIALS_NAME, expected, object }]);
    return credentials;
  } catch (error) {
    if (!(error instanceof StaleWrite)) throw error;
    await store.refresh();
    return loadCredentials(store);
  }
}

export function addressesOfThisMachine(): string[] {
  const addresses = Object.values(networkInterfaces()).flatMap((each = []) => each.map(({ address }) => address));
  return [hostname().toLowerCase(), ...addresses];
}

/** Issued afresh on every start, so it always names today's addresses. */
export function issueServingCertificate({ ca }: Credentials, hosts: readonly string[]): Promise<KeyPair> {
  const names = new Set(["localhost", "127.0.0.1", "::1", ...IN_CLUSTER_NAMES, ...hosts]);
  return issueCertificate(ca, { commonName: "kube-apiserver", usage: "server", hosts: [...names] });
}

export function issueAdminCertificate({ ca }: Credentials): Promise<KeyPair> {
  return issueCertificate(ca, { commonName: "admin", organizations: ["system:masters"], usage: "client" });
}
