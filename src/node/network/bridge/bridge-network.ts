import { mkdir } from "node:fs/promises";
import { parseIp } from "../../../api/ip.ts";
import { type Node, Nodes, Services } from "../../../api/types/core-v1.ts";
import { EndpointSlices } from "../../../api/types/discovery-v1.ts";
import { deepEqual } from "../../../api/values.ts";
import { sleep } from "../../../environment/clock.ts";
import type { Environment } from "../../../environment/environment.ts";
import { messageOf } from "../../../environment/errors.ts";
import { childLifetime } from "../../../environment/lifetime.ts";
import { randomBelow } from "../../../environment/random.ts";
import type { Informers } from "../../../reconcile/informers.ts";
import { isConditionTrue } from "../../../rules/conditions.ts";
import type { NodeNetwork } from "../../node-network.ts";
import { DNS_PORT, serveClusterDns } from "../dns/cluster-dns.ts";
import { asIpv4Range } from "../service-ports.ts";
import { watchServicePorts } from "../service-watch.ts";
import { awaitWithdrawal, type WithdrawalWait } from "../withdrawal.ts";
import { allowLoopbackSources, ensureBridge, gatewayOf, podMtu, writeCniConfig } from "./devices.ts";
import { allowForwarding } from "./forwarding.ts";
import { KernelState } from "./kernel-state.ts";
import { networkNames } from "./names.ts";
import { asPeer, type Peer, peersOf } from "./peers.ts";
import { removeNodeNetwork } from "./remove.ts";
import type { RoutedPort } from "./ruleset.ts";
import { portChains, type ThisNode } from "./service-chains.ts";
import { SyncLoop } from "./sync-loop.ts";

export type BridgeOptions = Environment & {
  readonly nodeAddress: string;
  readonly rootDir: string;
  readonly informers: Informers;
  /** Called with the bridge's address once the machine has it. */
  onBridge?(address: string): Promise<void>;
};

const ZONE_LABEL = "topology.kubernetes.io/zone";
const TABLE_CHECK_MS = 30_000;
/** After this long without the lists, a start fails, and the Node says why it is not ready. */
const LIST_PATIENCE_MS = 10_000;

/** The network of a node with real containers: a bridge, Services in nftables, a name server and a tunnel to peers. */
export class BridgeNetwork implements NodeNetwork {
  clusterDnsAddress: string | undefined;
  readonly #options: BridgeOptions;
  #attempt: AbortController | undefined;
  #loop: SyncLoop | undefined;
  #handOverDns: (() => Promise<void>) | undefined;
  #isUp = false;

  constructor(options: BridgeOptions) {
    this.#options = options;
  }

  async start(node: Node, range: string): Promise<void> {
    if (this.#isUp) return;
    const podCidr = asIpv4Range(range);
    if (podCidr === undefined) throw new Error(`pods need an IPv4 range, but the node has ${range}`);
    const { name, labels } = node.metadata;
    this.#attempt = childLifetime();
    try {
      await this.#bringUp({ name, podCidr, zone: labels?.[ZONE_LABEL] }, this.#attempt.signal);
      this.#isUp = true;
    } catch (error) {
      this.#attempt.abort();
      throw error;
    }
  }

  awaitWithdrawal(wait: WithdrawalWait): Promise<void> {
    return awaitWithdrawal(this.#options, wait);
  }

  async stop({ keepPods }: { readonly keepPods: boolean }): Promise<void> {
    this.#attempt?.abort();
    await this.#loop?.stopped();
    if (keepPods) await this.#handOverDns?.();
    else if (this.#attempt) await removeNodeNetwork(this.#options.rootDir);
  }

  async #bringUp(node: ThisNode, signal: AbortSignal): Promise<void> {
    const { informers, log, nodeAddress, rootDir } = this.#options;
    const gateway = gatewayOf(node.podCidr);
    await mkdir(rootDir, { recursive: true });
    const names = networkNames(rootDir);
    const [mtu] = await Promise.all([podMtu(nodeAddress), this.#awaitLists(signal)]);
    await Promise.all([ensureBridge(names, node.podCidr, mtu, log), allowForwarding(names)]);
    await this.#options.onBridge?.(gateway);
    const dnsPort = await serveClusterDns({ host: gateway, port: DNS_PORT }, { ...this.#options, signal });

    const kernel = new KernelState({ names, nodeAddress, mtu, log });
    const services = new Map<string, readonly RoutedPort[]>();
    const self = { address: nodeAddress, podCidr: node.podCidr };
    const apply = (dnsStandIn?: string): Promise<void> => {
      const peers = peersOf(self, informers.of(Nodes).list());
      const ports = [...services.keys()].sort().flatMap((key) => services.get(key) ?? []);
      return kernel.apply({ names, node, gateway, dnsPort, dnsStandIn, tunnelId: this.#tunnelId(), peers, ports });
    };
    await watchServicePorts(
      informers,
      (key, ports) => {
        const routed = ports.map((port) => ({ ...port, ...portChains(port, node) }));
        if (routed.length > 0) services.set(key, routed);
        else services.delete(key);
        this.#loop?.request();
      },
      signal,
    );
    // The first update is awaited, so that a node whose rules cannot be set is not Ready.
    await apply();
    await allowLoopbackSources(names.bridge);
    await writeCniConfig(names, node.podCidr, mtu);
    this.clusterDnsAddress = gateway;
    this.#handOverDns = async () => {
      const standIn = this.#dnsStandIn(self);
      if (standIn === undefined) return;
      await apply(standIn).catch((error) => log.warn("cannot hand DNS to another node", { error: messageOf(error) }));
    };
    this.#keepCurrent(new SyncLoop(apply, { ...this.#options, signal }), kernel, signal);
  }

  /** The name server of any other node that is Ready. */
  #dnsStandIn(self: Peer): string | undefined {
    const { informers, random } = this.#options;
    const nodes = informers.of(Nodes).list();
    const peers = peersOf(
      self,
      nodes.filter(({ status }) => isConditionTrue(status?.conditions, "Ready")),
    );
    const chosen = peers[randomBelow(random, peers.length)];
    return chosen && gatewayOf(chosen.podCidr);
  }

  /** Rules made from half a picture would cut off the pods that an earlier agent left running. */
  async #awaitLists(signal: AbortSignal): Promise<void> {
    const { clock, informers } = this.#options;
    const needed = [informers.of(Services), informers.of(EndpointSlices), informers.of(Nodes)];
    const waiting = childLifetime(signal);
    await Promise.race([
      Promise.all(needed.map(({ synced }) => synced)),
      sleep(clock, LIST_PATIENCE_MS, waiting.signal),
    ]);
    waiting.abort();
    const missing = needed.filter(({ hasSynced }) => !hasSynced).map(({ type }) => type.plural);
    if (missing.length === 0) return;
    throw new Error(`cannot list ${missing.join(", ")}. The node needs the ClusterRole system:node-proxier`);
  }

  #keepCurrent(loop: SyncLoop, kernel: KernelState, signal: AbortSignal): void {
    const { clock, informers, log } = this.#options;
    this.#loop = loop;
    loop.request();
    informers.of(Nodes).onChange((current, previous) => {
      if (!deepEqual(asPeer(current), asPeer(previous))) loop.request();
    }, signal);

    const checkTable = async (): Promise<void> => {
      for (;;) {
        await sleep(clock, TABLE_CHECK_MS, signal);
        if (signal.aborted) return;
        await kernel.checkTable().catch((error) => log.debug("cannot list tables", { error: messageOf(error) }));
        loop.request();
      }
    };
    void checkTable();
  }

  /** The same on every node of a cluster, and different for clusters on one machine, as their Service ranges are. */
  #tunnelId(): number {
    const apiAddress = this.#options.informers.of(Services).get("default/kubernetes")?.spec.clusterIP;
    return Number(BigInt.asUintN(24, parseIp(apiAddress ?? "")?.value ?? 1n));
  }
}
