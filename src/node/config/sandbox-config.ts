import type { Pod } from "../../api/types/core-v1.ts";
import { qosClassOf } from "../../rules/pod-resources.ts";
import { readHostFile } from "../host-files.ts";
import type { PodContext } from "../pods/context.ts";
import type { NamespaceMode, SandboxConfig } from "../runtimes/runtime.ts";
import { dnsConfigOf, hostnameOf, parseResolvConf } from "./dns.ts";
import { podResourcesOf } from "./resources.ts";

export async function sandboxConfigOf(pod: Pod, attempt: number, context: PodContext): Promise<SandboxConfig> {
  const { spec } = pod;
  const containers = [...(spec.initContainers ?? []), ...spec.containers];
  const resolvConf = context.runtime.features.isolates ? await readHostFile("/etc/resolv.conf") : "";
  const sharedMode = (withHost: boolean | undefined): NamespaceMode => (withHost ? "node" : "pod");
  const sysctls = spec.securityContext?.sysctls ?? [];
  return {
    pod,
    attempt,
    hostname: spec.hostNetwork ? "" : hostnameOf(pod),
    logDirectory: context.paths.podLogs(pod),
    dns: dnsConfigOf(pod, parseResolvConf(resolvConf), context.clusterDnsAddress()),
    ports: containers
      .flatMap(({ ports = [] }) => ports)
      .map(({ protocol = "TCP", containerPort, hostPort = 0, hostIP }) => ({
        protocol,
        containerPort,
        hostPort,
        hostIP,
      })),
    namespaces: {
      network: sharedMode(spec.hostNetwork),
      ipc: sharedMode(spec.hostIPC),
      pid: spec.hostPID || spec.shareProcessNamespace ? sharedMode(spec.hostPID) : "container",
    },
    sysctls: Object.fromEntries(sysctls.map(({ name, value }) => [name.replaceAll("/", "."), value])),
    privileged: [...containers, ...(spec.ephemeralContainers ?? [])].some((each) => each.securityContext?.privileged),
    qosClass: qosClassOf(pod),
    resources: podResourcesOf(pod),
  };
}
