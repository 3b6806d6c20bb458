import { join } from "node:path";
import { valueAt } from "../../api/values.ts";
import type { Connection } from "../../client/http-transport.ts";
import { UserError } from "../../environment/errors.ts";
import { readIfPresent, writeAtomically } from "../../environment/files.ts";
import type { KeyPair } from "../../pki/credentials.ts";
import { type NodeName, parseNodeName } from "../../rules/node-name.ts";

/** Which cluster a node has joined, under what name, and its proof of that. */
export type Membership = KeyPair & {
  readonly server: string;
  readonly caCertificate: string;
  readonly nodeName: NodeName;
};

/** One file, so that a certificate and its key change together. */
const MEMBERSHIP_FILE = "membership.json";

export async function readMembership(dataDir: string): Promise<Membership | undefined> {
  const path = join(dataDir, MEMBERSHIP_FILE);
  const text = await readIfPresent(path);
  if (text === undefined) return undefined;
  try {
    const stored: unknown = JSON.parse(text);
    const field = (name: string): string => {
      const value = valueAt(stored, [name]);
      if (typeof value !== "string") throw new Error(`it lacks ${name}`);
      return value;
    };
    return {
      server: field("server"),
      caCertificate: field("caCertificate"),
      nodeName: parseNodeName(field("nodeName")),
      certificate: field("certificate"),
      key: field("key"),
    };
  } catch (cause) {
    throw new UserError(`${path} is damaged. Delete it, and join again with --server and --token.`, { cause });
  }
}

export function saveMembership(dataDir: string, membership: Membership): Promise<void> {
  return writeAtomically(join(dataDir, MEMBERSHIP_FILE), `${JSON.stringify(membership, undefined, 2)}\n`);
}

export function connectionOf({ server, caCertificate, certificate, key }: Membership): Connection {
  return { server, caCertificate, clientCertificate: certificate, clientKey: key };
}
