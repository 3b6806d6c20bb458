import { deepEqual } from "../../../api/values.ts";
import { messageOf } from "../../../environment/errors.ts";
import type { Logger } from "../../../environment/log.ts";
import type { ProxiedPort } from "../service-ports.ts";
import type { NetworkNames } from "./names.ts";
import { type Table, updateScript } from "./nft-script.ts";
import type { Peer } from "./peers.ts";
import { type NetworkState, ruleset } from "./ruleset.ts";
import { forgetFlows, staleFlows } from "./stale-flows.ts";
import { runNft, runTool } from "./tools.ts";
import { syncTunnel } from "./tunnel.ts";

type Options = {
  readonly names: NetworkNames;
  readonly nodeAddress: string;
  readonly mtu: number;
  readonly log: Logger;
};

/** What the kernel was last told, so that it is told only what has changed. */
export class KernelState {
  readonly #options: Options;
  #table: Table | undefined;
  #ports: readonly ProxiedPort[] = [];
  #peers: readonly Peer[] | undefined;
  #hasWarnedOfFlows = false;

  constructor(options: Options) {
    this.#options = options;
  }

  async apply(state: NetworkState): Promise<void> {
    await this.#applyRules(state);
    await this.#forgetStaleFlows(state.ports);
    await this.#applyPeers(state);
  }

  /** Reloading a firewall can sweep every table away. The next `apply` then starts afresh. */
  async checkTable(): Promise<void> {
    const tables = await runTool("nft", ["list", "tables", "ip"]);
    if (!tables.includes(this.#options.names.table)) this.#table = undefined;
  }

  async #applyRules(state: NetworkState): Promise<void> {
    const table = ruleset(state);
    const script = updateScript(this.#options.names.table, this.#table, table);
    // If the update fails, someone else has changed the table, and the next one replaces it whole.
    this.#table = undefined;
    if (script !== "") await runNft(script);
    this.#table = table;
  }

  async #forgetStaleFlows(ports: readonly ProxiedPort[]): Promise<void> {
    const stale = staleFlows(this.#ports, ports);
    this.#ports = ports;
    try {
      for (const flows of stale) await forgetFlows(flows);
    } catch (error) {
      const message = "UDP clients may keep sending to endpoints that are gone. Is conntrack installed?";
      if (!this.#hasWarnedOfFlows) this.#options.log.warn(message, { error: messageOf(error) });
      this.#hasWarnedOfFlows = true;
    }
  }

  async #applyPeers({ node, peers, tunnelId }: NetworkState): Promise<void> {
    if (deepEqual(peers, this.#peers)) return;
    const { names, nodeAddress, mtu } = this.#options;
    this.#peers = undefined;
    await syncTunnel({ device: names.tunnel, id: tunnelId, mtu, address: nodeAddress, podCidr: node.podCidr }, peers);
    this.#peers = peers;
  }
}
