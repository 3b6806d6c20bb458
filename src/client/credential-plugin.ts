import { execFile } from "node:child_process";
import { resolve } from "node:path";
import { promisify } from "node:util";
import { isList, isRecord, type JsonRecord, valueAt } from "../api/values.ts";
import { messageOf, UserError } from "../environment/errors.ts";
import type { Connection } from "./http-transport.ts";

const RENEW_EARLY_MS = 30_000;

async function runPlugin(exec: JsonRecord, directory: string): Promise<JsonRecord> {
  const name = String(exec.command);
  const command = name.includes("/") ? resolve(directory, name) : name;
  const args = isList(exec.args) ? exec.args.map(String) : [];
  const settings = isList(exec.env) ? exec.env.filter(isRecord) : [];
  const question = { apiVersion: exec.apiVersion, kind: "ExecCredential", spec: { interactive: false } };
  const env = {
    ...process.env,
    ...Object.fromEntries(settings.map((setting) => [String(setting.name), String(setting.value)])),
    KUBERNETES_EXEC_INFO: JSON.stringify(question),
  };
  try {
    const { stdout } = await promisify(execFile)(command, args, { env });
    const status = valueAt(JSON.parse(stdout), ["status"]);
    if (!isRecord(status)) throw new Error("it printed no credential");
    return status;
  } catch (cause) {
    throw new UserError(`The kubeconfig's credential plugin ${name} failed: ${messageOf(cause)}`, { cause });
  }
}

/** Gets credentials from a kubeconfig's `exec` command, as cloud providers require. A token is renewed as it expires. */
export async function credentialPlugin(exec: JsonRecord, directory: string): Promise<Omit<Connection, "server">> {
  let status = await runPlugin(exec, directory);
  const { clientCertificateData: clientCertificate, clientKeyData: clientKey } = status;
  if (typeof clientCertificate === "string" && typeof clientKey === "string") return { clientCertificate, clientKey };
  return {
    async token() {
      const expiresAtMs = Date.parse(String(status.expirationTimestamp));
      if (expiresAtMs - RENEW_EARLY_MS < Date.now()) status = await runPlugin(exec, directory);
      return String(status.token);
    },
  };
}
