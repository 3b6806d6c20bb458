// Reads the struct types that Go compiles into a binary for reflection. Only they say which fields are pointers,
// which are left out of JSON when empty, and which are inlined. Written for 64-bit, little-endian, relocatable ELF.

const KINDS = {
  1: "bool",
  5: "int32",
  6: "int64",
  8: "uint8",
  14: "float64",
  21: "map",
  22: "pointer",
  23: "slice",
  24: "string",
  25: "struct",
};
const KIND_MASK = 0x1f;

/** Offsets within a type's descriptor. */
const TYPE = { flags: 20, kind: 23, name: 40, element: 48, mapValue: 56, fields: 56, fieldCount: 64, package: 80 };
const TYPE_IS_NAMED = 4;
const FIELD_BYTES = 24;
const NAME_HAS_TAG = 2;
const NAME_IS_EMBEDDED = 8;
const RELOCATION_BYTES = 24;

function readUint64(bytes, offset) {
  return Number(bytes.readBigUInt64LE(offset));
}

function readSections(bytes) {
  const tableOffset = readUint64(bytes, 0x28);
  const headers = Array.from({ length: bytes.readUInt16LE(0x3c) }, (_, index) => {
    const at = tableOffset + index * bytes.readUInt16LE(0x3a);
    const [address, offset, size] = [16, 24, 32].map((field) => readUint64(bytes, at + field));
    return { nameOffset: bytes.readUInt32LE(at), address, offset, size };
  });
  const namesOffset = headers[bytes.readUInt16LE(0x3e)].offset;
  const nameOf = ({ nameOffset }) =>
    bytes.toString("latin1", namesOffset + nameOffset, bytes.indexOf(0, namesOffset + nameOffset));
  return new Map(headers.map((header) => [nameOf(header), header]));
}

class GoBinary {
  #bytes;
  #sections;
  #typesAddress;
  /** Where each pointer will point once the loader has filled it in. */
  #pointers = new Map();

  constructor(bytes) {
    this.#bytes = bytes;
    this.#sections = readSections(bytes);
    this.#typesAddress = this.#section(".data.rel.ro").address;
    const { offset, size } = this.#section(".rela");
    for (let at = offset; at < offset + size; at += RELOCATION_BYTES) {
      this.#pointers.set(readUint64(bytes, at), readUint64(bytes, at + 16));
    }
  }

  /** The addresses of the named structs that the binary has a pointer type for. */
  *structs() {
    const { offset, size } = this.#section(".data.rel.ro.typelink");
    for (let at = offset; at < offset + size; at += 4) {
      const type = this.#typesAddress + this.#bytes.readInt32LE(at);
      if (this.#kind(type) !== "pointer") continue;
      const target = this.#pointers.get(type + TYPE.element);
      if (this.#kind(target) === "struct" && this.#isNamed(target)) yield target;
    }
  }

  /** Such as `k8s.io/api/core/v1.Pod`. */
  structName(type) {
    const packagePath = this.#nameAt(this.#typesAddress + this.#int32(type + TYPE.package)).text;
    return `${packagePath}.${this.#localName(type)}`;
  }

  fields(type) {
    const first = this.#pointers.get(type + TYPE.fields);
    return Array.from({ length: this.#int32(type + TYPE.fieldCount) }, (_, index) => {
      const at = first + index * FIELD_BYTES;
      const { text, tag, embedded } = this.#nameAt(this.#pointers.get(at));
      const tags = Object.fromEntries([...tag.matchAll(/(\w+):"([^"]*)"/g)].map(([, key, value]) => [key, value]));
      return { name: text, tags, embedded, type: this.#describe(this.#pointers.get(at + 8)) };
    });
  }

  #describe(type) {
    const kind = this.#kind(type);
    const named = this.#isNamed(type);
    if (kind === "struct") return { kind, name: named ? this.structName(type) : undefined };
    if (kind !== "map" && kind !== "pointer" && kind !== "slice") return { kind };
    const element = this.#pointers.get(type + (kind === "map" ? TYPE.mapValue : TYPE.element));
    return { kind, name: named ? this.#localName(type) : undefined, element: this.#describe(element) };
  }

  #kind(type) {
    return KINDS[this.#bytes[this.#offsetOf(type + TYPE.kind)] & KIND_MASK];
  }

  #isNamed(type) {
    return (this.#bytes[this.#offsetOf(type + TYPE.flags)] & TYPE_IS_NAMED) !== 0;
  }

  #localName(type) {
    const { text } = this.#nameAt(this.#typesAddress + this.#int32(type + TYPE.name));
    return text.slice(text.indexOf(".") + 1);
  }

  /** A name is a byte of flags, its text, and perhaps a struct tag. */
  #nameAt(address) {
    const offset = this.#offsetOf(address);
    const flags = this.#bytes[offset];
    const { text, end } = this.#stringAt(offset + 1);
    const tag = flags & NAME_HAS_TAG ? this.#stringAt(end).text : "";
    return { text, tag, embedded: (flags & NAME_IS_EMBEDDED) !== 0 };
  }

  /** The length comes first, as a varint of one or two bytes. */
  #stringAt(offset) {
    const isLong = this.#bytes[offset] >= 0x80;
    const length = isLong ? (this.#bytes[offset] & 0x7f) + (this.#bytes[offset + 1] << 7) : this.#bytes[offset];
    const start = offset + (isLong ? 2 : 1);
    return { text: this.#bytes.toString("utf8", start, start + length), end: start + length };
  }

  #int32(address) {
    return this.#bytes.readInt32LE(this.#offsetOf(address));
  }

  #offsetOf(address) {
    for (const section of this.#sections.values()) {
      const distance = address - section.address;
      if (section.address > 0 && distance >= 0 && distance < section.size) return section.offset + distance;
    }
    throw new Error(`no section of the binary holds address ${address}`);
  }

  #section(name) {
    const section = this.#sections.get(name);
    if (section === undefined) throw new Error(`the binary has no ${name} section: use one built with -buildmode=pie`);
    return section;
  }
}

/** The fields of every struct under k8s.io, by its Go name. */
export function readGoStructs(bytes) {
  const binary = new GoBinary(bytes);
  const structs = new Map();
  for (const type of binary.structs()) {
    const name = binary.structName(type);
    if (name.startsWith("k8s.io/") && /\/(api|apis|runtime)\b/.test(name)) structs.set(name, binary.fields(type));
  }
  return structs;
}
