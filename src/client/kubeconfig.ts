import { readFile } from "node:fs/promises";
import { homedir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";
import { isList, isRecord, type JsonRecord, valueAt } from "../api/values.ts";
import { messageOf, systemCodeOf, UserError } from "../environment/errors.ts";
import { credentialPlugin } from "./credential-plugin.ts";
import type { Connection } from "./http-transport.ts";

export type KubeconfigChoice = {
  /** The default is the files in `$KUBECONFIG`, or else `~/.kube/config`. */
  readonly kubeconfig?: string;
  /** The default is the current context. */
  readonly context?: string;
};

export type KubeconfigContext = { readonly name: string; readonly namespace: string; readonly connection: Connection };

type File = { readonly path: string; readonly content: unknown };
/** A cluster, user or context, with the directory that its relative paths start from. */
type Section = { readonly fields: JsonRecord; readonly directory: string };

function text(value: unknown): string | undefined {
  return typeof value === "string" && value !== "" ? value : undefined;
}

/** Files that are only listed in `$KUBECONFIG` may be missing, as they may for kubectl. */
async function readFiles({ kubeconfig }: KubeconfigChoice): Promise<File[]> {
  const listed = process.env.KUBECONFIG?.split(delimiter).filter((path) => path !== "") ?? [];
  const usual = listed.length > 0 ? listed : [join(homedir(), ".kube", "config")];
  const paths = kubeconfig ? [kubeconfig] : usual;
  const { decodeText, parseYaml } = await import("../api/yaml.ts");
  const files: File[] = [];
  for (const path of paths) {
    try {
      files.push({ path, content: parseYaml(decodeText(await readFile(path))) });
    } catch (cause) {
      if (systemCodeOf(cause) === "ENOENT") continue;
      throw new UserError(`Cannot read the kubeconfig ${path}: ${messageOf(cause)}`, { cause });
    }
  }
  if (files.length > 0) return files;
  throw new UserError(`There is no kubeconfig at ${paths.join(" or ")}. Pass --kubeconfig, or set KUBECONFIG.`);
}

/** The first file that defines a name wins. */
function findSection(files: readonly File[], kind: "cluster" | "user" | "context", name: string): Section {
  const known: unknown[] = [];
  for (const { path, content } of files) {
    const entries = valueAt(content, [`${kind}s`]);
    for (const entry of isList(entries) ? entries.filter(isRecord) : []) {
      const fields = entry[kind];
      if (entry.name === name) return { fields: isRecord(fields) ? fields : {}, directory: dirname(path) };
      known.push(entry.name);
    }
  }
  throw new UserError(`The kubeconfig has no ${kind} "${name}". It has: ${known.join(", ") || "none"}.`);
}

async function fileIn({ fields, directory }: Section, field: string): Promise<string | undefined> {
  const path = text(fields[field]);
  if (path === undefined) return undefined;
  return readFile(resolve(directory, path), "utf8").catch((cause: unknown) => {
    throw new UserError(`Cannot read the kubeconfig's ${field}: ${messageOf(cause)}`, { cause });
  });
}

/** A certificate or key, given as `FIELD-data` or as the file that `FIELD` names. */
async function pemIn(section: Section, field: string): Promise<string | undefined> {
  const data = text(section.fields[`${field}-data`]);
  return data === undefined ? fileIn(section, field) : Buffer.from(data, "base64").toString();
}

async function credentialsIn(user: Section): Promise<Omit<Connection, "server">> {
  const { exec, token, as: impersonated } = user.fields;
  const headers = typeof impersonated === "string" ? { "impersonate-user": impersonated } : undefined;
  if (isRecord(exec)) return { ...(await credentialPlugin(exec, user.directory)), headers };
  return {
    clientCertificate: await pemIn(user, "client-certificate"),
    clientKey: await pemIn(user, "client-key"),
    token: text(token) ?? (await fileIn(user, "tokenFile"))?.trim(),
    headers,
  };
}

function refuseUnsupported(cluster: Section, user: Section): void {
  const fields = { ...cluster.fields, ...user.fields };
  const field = ["proxy-url", "auth-provider", "username", "as-groups"].find((name) => fields[name]);
  if (field) throw new UserError(`Flotilla does not support "${field}" in a kubeconfig. Use a context without it.`);
}

/** Finds a cluster and the credentials for it, as kubectl would. */
export async function loadKubeconfig(choice: KubeconfigChoice = {}): Promise<KubeconfigContext> {
  const files = await readFiles(choice);
  const name = choice.context ?? files.map(({ content }) => text(valueAt(content, ["current-context"]))).find(Boolean);
  if (name === undefined) throw new UserError("The kubeconfig has no current context. Pass --context.");
  const context = findSection(files, "context", name).fields;
  const cluster = findSection(files, "cluster", String(context.cluster));
  const user = context.user ? findSection(files, "user", String(context.user)) : { fields: {}, directory: "." };
  const server = text(cluster.fields.server) ?? "";
  if (!/^https?:/.test(server) || !URL.canParse(server)) {
    throw new UserError(`The kubeconfig's cluster "${context.cluster}" needs a server such as https://HOST:PORT.`);
  }
  refuseUnsupported(cluster, user);
  const connection = {
    server,
    caCertificate: await pemIn(cluster, "certificate-authority"),
    insecureSkipVerify: cluster.fields["insecure-skip-tls-verify"] === true,
    serverName: text(cluster.fields["tls-server-name"]),
    ...(await credentialsIn(user)),
  };
  return { name, namespace: text(context.namespace) ?? "default", connection };
}
