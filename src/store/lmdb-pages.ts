/**
 * LMDB maps its file and trusts every offset in it, so one bad byte can kill the process. This walks the file's two
 * trees, the records and the list of free pages, with ordinary reads before LMDB is let near it.
 */
import { readSync } from "node:fs";

export type Tree = { readonly depth: number; readonly entries: number; readonly root: number };

/** What the newer of a file's two meta pages says. */
export type Extent = {
  readonly pageSize: number;
  readonly lastPage: number;
  readonly transaction: number;
  readonly records: Tree;
  readonly freeLists: Tree;
};

/** The message completes "Cannot open FILE: ". */
export class BadFile extends Error {}

/** Offsets in a page's header. After it come the offsets of its nodes, up to `lower`; the nodes start at `upper`. */
const PAGE = { number: 0, transaction: 8, flags: 18, lower: 20, upper: 22, runLength: 20, bytes: 24 };
/** Offsets in a node. A branch has a child's page number where a leaf has its value's size and its flags. */
const NODE = { child: 0, valueSize: 0, flags: 4, keySize: 6, bytes: 8 };
/** What a leaf holds in place of a value that has pages of its own. */
const OVERFLOW = { page: 0, transaction: 8, runLength: 16, bytes: 24 };
const [BRANCH_PAGE, LEAF_PAGE, OVERFLOW_PAGE] = [1, 2, 4];
const PAGE_TYPE_BITS = 0xff;
const HAS_OVERFLOW = 1;
const FIRST_DATA_PAGE = 2;
const WORD_BYTES = 8;

export function wordAt(bytes: Buffer, offset: number): number {
  return Number(bytes.readBigInt64LE(offset));
}

function demand(isSound: boolean, page: number): void {
  if (!isSound) throw new BadFile(`it is damaged (at page ${page})`);
}

type Span = { readonly start: number; readonly bytes: number };

/** Nodes lie back to back at even offsets. LMDB closes a gap by a node's stated size, so a wrong one ruins its neighbours. */
function arePacked(nodes: readonly Span[], from: number, to: number): boolean {
  let next = from;
  for (const { start, bytes } of nodes.toSorted((a, b) => a.start - b.start)) {
    if (start !== next) return false;
    next += bytes + (bytes % 2);
  }
  return next === to;
}

type Visitor = {
  /** Gets every key in order: those of the leaves, and those of the branches that lie between them. */
  key?(key: Buffer, page: number): void;
  value?(value: Buffer, page: number): void;
};

class Walk {
  readonly #descriptor: number;
  readonly #extent: Extent;
  readonly #used = new Set<number>();

  constructor(descriptor: number, extent: Extent) {
    this.#descriptor = descriptor;
    this.#extent = extent;
  }

  tree({ depth, entries, root }: Tree, visitor: Visitor): void {
    const isEmpty = root === -1;
    demand(isEmpty ? depth === 0 && entries === 0 : this.#countBelow(root, depth, visitor) === entries, root);
  }

  /** No page belongs to two things, which also rules out a cycle. */
  claim(first: number, count: number): void {
    demand(first >= FIRST_DATA_PAGE && count > 0 && first + count - 1 <= this.#extent.lastPage, first);
    for (let page = first; page < first + count; page++) {
      demand(!this.#used.has(page), page);
      this.#used.add(page);
    }
  }

  #read(page: number, offset: number, length: number): Buffer {
    const bytes = Buffer.allocUnsafe(length);
    if (readSync(this.#descriptor, bytes, 0, length, page * this.#extent.pageSize + offset) === length) return bytes;
    throw new BadFile(`it is truncated (page ${page} is missing)`);
  }

  #readPage(number: number, type: number, length: number): Buffer {
    const page = this.#read(number, 0, length);
    const isItself = wordAt(page, PAGE.number) === number && (page.readUInt16LE(PAGE.flags) & PAGE_TYPE_BITS) === type;
    demand(isItself && this.#isCommitted(wordAt(page, PAGE.transaction)), number);
    return page;
  }

  /** LMDB takes a page of a later transaction for one of its own, and writes to it in place. */
  #isCommitted(transaction: number): boolean {
    return transaction >= 0 && transaction <= this.#extent.transaction;
  }

  #countBelow(number: number, depth: number, visitor: Visitor): number {
    this.claim(number, 1);
    const isLeaf = depth === 1;
    const page = this.#readPage(number, isLeaf ? LEAF_PAGE : BRANCH_PAGE, this.#extent.pageSize);
    const nodes = page.subarray(PAGE.bytes);
    const [lower, upper] = [page.readUInt16LE(PAGE.lower), page.readUInt16LE(PAGE.upper)];
    demand(lower > 0 && lower % 2 === 0 && lower <= upper && upper < nodes.length, number);
    let entries = 0;
    const spans: Span[] = [];
    for (let slot = 0; slot < lower; slot += 2) {
      const node = nodes.subarray(nodes.readUInt16LE(slot));
      demand(node.length >= NODE.bytes, number);
      const keyEnd = NODE.bytes + node.readUInt16LE(NODE.keySize);
      demand(keyEnd <= node.length, number);
      // The first key of a branch stands for "anything lower", and is never read.
      if (isLeaf || slot > 0) visitor.key?.(node.subarray(NODE.bytes, keyEnd), number);
      const valueBytes = isLeaf ? this.#visitValue(node, node.subarray(keyEnd), number, visitor) : 0;
      spans.push({ start: nodes.length - node.length, bytes: keyEnd + valueBytes });
      entries += isLeaf ? 1 : this.#countBelow(node.readUIntLE(NODE.child, 6), depth - 1, visitor);
    }
    demand(arePacked(spans, upper, nodes.length), number);
    return entries;
  }

  /** Returns how much of the leaf the value takes. */
  #visitValue(node: Buffer, rest: Buffer, leaf: number, visitor: Visitor): number {
    const [size, flags] = [node.readUInt32LE(NODE.valueSize), node.readUInt16LE(NODE.flags)];
    if (flags !== HAS_OVERFLOW) {
      demand(flags === 0 && size <= rest.length, leaf);
      visitor.value?.(rest.subarray(0, size), leaf);
      return size;
    }
    demand(rest.length >= OVERFLOW.bytes && this.#isCommitted(wordAt(rest, OVERFLOW.transaction)), leaf);
    const [first, runLength] = [wordAt(rest, OVERFLOW.page), wordAt(rest, OVERFLOW.runLength)];
    this.claim(first, runLength);
    const header = this.#readPage(first, OVERFLOW_PAGE, PAGE.bytes);
    const fits = PAGE.bytes + size <= runLength * this.#extent.pageSize;
    demand(fits && header.readUInt32LE(PAGE.runLength) === runLength, first);
    if (visitor.value) visitor.value(this.#read(first, PAGE.bytes, size), first);
    else this.#read(first, PAGE.bytes + size - 1, 1);
    return OVERFLOW.bytes;
  }
}

/** A free list is a count and then words: a page number, which a negative run length may precede, or a gap of 0. */
function claimFreePages(walk: Walk, list: Buffer, page: number): void {
  demand(list.length >= WORD_BYTES, page);
  const count = wordAt(list, 0);
  demand(count >= 0 && (count + 1) * WORD_BYTES <= list.length, page);
  let runLength = 1;
  for (let index = 1; index <= count; index++) {
    const word = wordAt(list, index * WORD_BYTES);
    if (word > 0) walk.claim(word, runLength);
    runLength = word < 0 ? -word : 1;
  }
}

/** Throws BadFile unless LMDB can read the file, and write to it without overwriting a record. */
export function checkPages(descriptor: number, extent: Extent): void {
  const walk = new Walk(descriptor, extent);
  let previous: Buffer = Buffer.alloc(0);
  walk.tree(extent.records, {
    key(key, page) {
      demand(previous.compare(key) <= 0, page);
      previous = key;
    },
  });
  // A free list's key is the transaction that freed its pages.
  let freedBy = 0;
  walk.tree(extent.freeLists, {
    key(key, page) {
      demand(key.length === WORD_BYTES && wordAt(key, 0) >= freedBy && wordAt(key, 0) <= extent.transaction, page);
      freedBy = wordAt(key, 0);
    },
    value: (list, page) => claimFreePages(walk, list, page),
  });
}
