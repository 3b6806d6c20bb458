import { homedir } from "node:os";
import { join } from "node:path";
import { type Command, Option } from "commander";
import { LOG_LEVELS, type LogFormat, type LogLevel } from "../environment/log.ts";
import type { StoreOptions } from "../store/choice.ts";
import { repeated, wholeNumber } from "./flags.ts";

/** The flags that `up` and `hub` share. */
export type ServerFlags = StoreOptions & {
  readonly dataDir: string;
  readonly port: number;
  readonly bind: string;
  readonly runtime: "containerd" | "process" | "simulated";
  readonly nodes: number;
  readonly sandboxImage?: string;
  readonly criEndpoint?: string;
  readonly apply?: readonly string[];
  readonly logLevel: LogLevel;
  readonly logFormat: LogFormat;
  readonly auditLog?: string;
};

export function addStoreFlags(command: Command, defaultDirectoryName: string): Command {
  const dataDir = new Option("--data-dir <dir>", "where the objects and the kubeconfig are kept");
  return command
    .addOption(
      dataDir.default(join(homedir(), ".flotilla", defaultDirectoryName), `~/.flotilla/${defaultDirectoryName}`),
    )
    .option("--store <store>", "embedded, memory or etcd://HOST:PORT[,HOST:PORT…][/PREFIX]", "embedded")
    .option("--encryption-key-file <file>", "encrypt stored Secrets with the first key in this file")
    .option("--etcd-ca-file <file>", "the CA of etcd's certificates")
    .option("--etcd-cert-file <file>", "the certificate to show to etcd")
    .option("--etcd-key-file <file>", "that certificate's key");
}

export function addServerFlags(command: Command, defaultDirectoryName: string): Command {
  const runtime = new Option("--runtime <name>", "what runs the pods").choices(["containerd", "process", "simulated"]);
  const logLevel = new Option("--log-level <level>", "the least that is logged").choices(LOG_LEVELS);
  return addStoreFlags(command, defaultDirectoryName)
    .option("--port <number>", "the API's port; 0 picks a free one", wholeNumber(65535), 6443)
    .option("--bind <address>", "the address to listen on", "127.0.0.1")
    .addOption(runtime.default("containerd"))
    .option("--nodes <count>", "nodes per cluster; 0 gives a control plane alone", wholeNumber(), 1)
    .option("--sandbox-image <image>", "the image that holds a pod's namespaces open")
    .option("--cri-endpoint <socket>", "use this container runtime instead of a private containerd")
    .option("--apply <path>", "apply a manifest file or a directory of them; may be repeated", repeated)
    .addOption(logLevel.default("warn"))
    .addOption(
      new Option("--log-format <format>", "of the log on standard error").choices(["text", "json"]).default("text"),
    )
    .option("--audit-log <file>", "append a line of JSON to this file for every request");
}
