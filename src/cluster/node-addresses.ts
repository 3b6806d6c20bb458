import { createHash } from "node:crypto";
import { networkInterfaces } from "node:os";
import type { NodeNetwork } from "../node/node-network.ts";
import { addressAfter } from "../node/runtimes/address-pool.ts";
import type { ControlPlane } from "./control-plane.ts";
import type { NodeOptions } from "./nodes.ts";

export type NodePlace = { readonly address: string; readonly podCidr: string; readonly network?: NodeNetwork };

/** The addresses of a cluster and of the nodes in its process. */
export type AddressPlan = {
  readonly serviceCidr: string;
  /** Where pods reach the API server, if not at the address that it is bound to. */
  readonly advertisedAddress: string | undefined;
  /** Nodes are numbered from 0. */
  placeOf(index: number, controlPlane: ControlPlane): NodePlace;
};

const SERVICE_CIDR = "10.96.0.0/16";
const ADDRESSES_PER_NODE = 256;
/** Reserved and never routed, so that nothing sent to a simulated pod reaches a real machine. */
const SIMULATED_START = "240.0.0.0";

export async function planAddresses({ runtime, dataDir }: NodeOptions): Promise<AddressPlan> {
  const loopbackBlock = 1 + (createHash("sha256").update(dataDir).digest().readUInt8() % 254);
  const start = { containerd: "10.244.0.0", process: `127.${loopbackBlock}.0.0`, simulated: SIMULATED_START }[runtime];
  return {
    serviceCidr: SERVICE_CIDR,
    advertisedAddress: undefined,
    placeOf(index) {
      const network = addressAfter(start, index * ADDRESSES_PER_NODE);
      const own = addressAfter(network, 1);
      return { address: runtime === "containerd" ? (addressOfThisMachine() ?? own) : own, podCidr: `${network}/24` };
    },
  };
}

function addressOfThisMachine(): string | undefined {
  const addresses = Object.values(networkInterfaces()).flatMap((list) => list ?? []);
  return addresses.find(({ family, internal }) => family === "IPv4" && !internal)?.address;
}
