function toNumber(address: string): number {
  return address.split(".").reduce((sum, octet) => sum * 256 + Number(octet), 0);
}

/** The IPv4 address that lies `offset` after another. */
export function addressAfter(address: string, offset: number): string {
  const value = toNumber(address) + offset;
  return [24, 16, 8, 0].map((shift) => (value >>> shift) & 255).join(".");
}

/** The network's own address and the one after it, which is the node's. */
const RESERVED_AT_START = 2;

/** Hands out the addresses of an IPv4 range in turn, so that a freed one is not used again soon. */
export class AddressPool {
  readonly #cidr: string;
  readonly #first: string;
  readonly #size: number;
  readonly #taken = new Set<string>();
  #next = 0;

  constructor(cidr: string, taken: Iterable<string> = []) {
    const [network = "", prefixLength = "32"] = cidr.split("/");
    this.#cidr = cidr;
    this.#first = addressAfter(network, RESERVED_AT_START);
    this.#size = 2 ** (32 - Number(prefixLength)) - RESERVED_AT_START - 1;
    for (const address of taken) this.#taken.add(address);
  }

  take(): string {
    for (let tried = 0; tried < this.#size; tried++) {
      const address = addressAfter(this.#first, this.#next);
      this.#next = (this.#next + 1) % this.#size;
      if (this.#taken.has(address)) continue;
      this.#taken.add(address);
      return address;
    }
    throw new Error(`no address is left in ${this.#cidr}`);
  }

  release(address: string): void {
    this.#taken.delete(address);
  }
}
