import { addressAt, type Cidr, expectCidr, formatCidr, formatIp, sizeOf } from "../../api/ip.ts";

/** The network's own address and the one after it, which is the node's. */
const RESERVED_AT_START = 2;
/** The broadcast address. */
const RESERVED_AT_END = 1;

/** Hands out the addresses of a range in turn, so that a freed one is not used again soon. */
export class AddressPool {
  readonly #cidr: Cidr;
  readonly #size: number;
  readonly #taken: Set<string>;
  #next = 0;

  constructor(cidr: string, taken: Iterable<string> = []) {
    this.#cidr = expectCidr(cidr);
    this.#size = Number(sizeOf(this.#cidr)) - RESERVED_AT_START - RESERVED_AT_END;
    this.#taken = new Set(taken);
  }

  take(): string {
    for (let tried = 0; tried < this.#size; tried++) {
      const address = formatIp(addressAt(this.#cidr, RESERVED_AT_START + this.#next));
      this.#next = (this.#next + 1) % this.#size;
      if (this.#taken.has(address)) continue;
      this.#taken.add(address);
      return address;
    }
    throw new Error(`no address is left in ${formatCidr(this.#cidr)}`);
  }

  release(address: string): void {
    this.#taken.delete(address);
  }
}
