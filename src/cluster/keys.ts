import { hostname, networkInterfaces } from "node:os";
import { join } from "node:path";
import { valueAt } from "../api/values.ts";
import { UserError } from "../environment/errors.ts";
import { readIfPresent, writeAtomically } from "../environment/files.ts";
import { type Credentials, createCredentials, issueCertificate, type KeyPair } from "../pki/credentials.ts";

const CREDENTIALS_FILE = "credentials.json";
const IN_CLUSTER_NAMES = [
  "kubernetes",
  "kubernetes.default",
  "kubernetes.default.svc",
  "kubernetes.default.svc.cluster.local",
];

function parseCredentials(text: string): Credentials {
  const stored: unknown = JSON.parse(text);
  const pem = (...path: string[]): string => {
    const value = valueAt(stored, path);
    if (typeof value !== "string" || !value.startsWith("-----BEGIN ")) throw new Error(`it lacks ${path.join(".")}`);
    return value;
  };
  const pair = (name: string): KeyPair => ({ certificate: pem(name, "certificate"), key: pem(name, "key") });
  return { ca: pair("ca"), frontProxyCa: pair("frontProxyCa"), serviceAccountKey: pem("serviceAccountKey") };
}

/** The cluster's keys are made once, and kept in one file so that they appear together or not at all. */
export async function loadCredentials(dataDir: string): Promise<Credentials> {
  const path = join(dataDir, CREDENTIALS_FILE);
  const text = await readIfPresent(path);
  if (text === undefined) {
    const credentials = await createCredentials();
    await writeAtomically(path, `${JSON.stringify(credentials, undefined, 2)}\n`);
    return credentials;
  }
  try {
    return parseCredentials(text);
  } catch (cause) {
    const remedy = "Restore it from a backup, or delete it to make new keys, which ends every kubeconfig and token";
    throw new UserError(`Cannot read the cluster's keys: ${path} is damaged. ${remedy}.`, { cause });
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
