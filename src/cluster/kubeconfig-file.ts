import type { Connection } from "../client/http-transport.ts";

export type NamedConnection = { readonly name: string; readonly connection: Connection };

function entries(contexts: readonly NamedConnection[], body: (each: NamedConnection) => readonly string[]): string[] {
  return contexts.flatMap((each) => [`- name: ${JSON.stringify(each.name)}`, ...body(each).map((line) => `  ${line}`)]);
}

const base64 = (pem = ""): string => Buffer.from(pem).toString("base64");

/** A kubeconfig with a context for each connection. The first is the current one. */
export function formatKubeconfig(contexts: readonly NamedConnection[]): string {
  return [
    "apiVersion: v1",
    "kind: Config",
    `current-context: ${JSON.stringify(contexts[0]?.name ?? "")}`,
    "clusters:",
    ...entries(contexts, ({ connection }) => [
      "cluster:",
      `  server: ${connection.server}`,
      `  certificate-authority-data: ${base64(connection.caCertificate)}`,
    ]),
    "users:",
    ...entries(contexts, ({ connection }) => [
      "user:",
      `  client-certificate-data: ${base64(connection.clientCertificate)}`,
      `  client-key-data: ${base64(connection.clientKey)}`,
    ]),
    "contexts:",
    ...entries(contexts, ({ name }) => [
      "context:",
      `  cluster: ${JSON.stringify(name)}`,
      `  user: ${JSON.stringify(name)}`,
    ]),
    "",
  ].join("\n");
}
