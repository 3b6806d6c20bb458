import { Nodes, Pods, Services } from "../../api/types/core-v1.ts";
import { messageOf } from "../../environment/errors.ts";
import type { PartFactory } from "../part.ts";
import type { ConnectSubresource } from "../subresource.ts";
import { runtimeOf } from "./flotilla-nodes.ts";
import { podLog } from "./logs.ts";
import { type NodeAccess, NodeDialer } from "./node-dialer.ts";
import { nodeProxy, podProxy, serviceProxy } from "./proxies.ts";
import { ensureMetricsRole, metricsResources } from "./resource-metrics.ts";
import { attachSubresource, execSubresource, portForwardSubresource } from "./sessions.ts";
import { UsageSource } from "./usage-source.ts";

/** Everything for which the API server turns to a node or a pod: logs, exec, port-forward, proxies and usage. */
export function streamsPart(access: NodeAccess): PartFactory {
  return (server) => {
    const dialer = new NodeDialer(access, server.reader);
    const log: ConnectSubresource = {
      type: "connect",
      verbs: ["get"],
      kind: "Pod",
      connect: (request, _, context) => podLog(dialer, request, context),
    };

    /** A bare control plane serves what Kubernetes' does. Usage is served from its first Flotilla node on. */
    async function serveMetricsWithFirstNode(): Promise<void> {
      let isServed = false;
      server.reader.onChange(Nodes, (node) => {
        if (isServed || runtimeOf(node) === undefined) return;
        isServed = true;
        for (const resource of metricsResources(new UsageSource(dialer, server))) server.registry.add(resource);
        // This runs inside a commit, so the next write waits until that is over.
        Promise.resolve(server)
          .then(ensureMetricsRole)
          .catch((error: unknown) =>
            server.log.warn("cannot create the role for reading metrics", { error: messageOf(error) }),
          );
      });
    }

    return {
      subresources: [
        { of: Pods, name: "log", subresource: log },
        { of: Pods, name: "exec", subresource: execSubresource(dialer) },
        { of: Pods, name: "attach", subresource: attachSubresource(dialer) },
        { of: Pods, name: "portforward", subresource: portForwardSubresource(dialer) },
        { of: Pods, name: "proxy", subresource: podProxy(dialer) },
        { of: Services, name: "proxy", subresource: serviceProxy(dialer) },
        { of: Nodes, name: "proxy", subresource: nodeProxy(dialer) },
      ],
      bootstrap: serveMetricsWithFirstNode,
    };
  };
}
