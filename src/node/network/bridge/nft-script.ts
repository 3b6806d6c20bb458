/** An nftables table as data, and the script that turns one such table into another in a single transaction. */

export type Chain = {
  /** For a chain that the kernel calls, such as `type nat hook output priority -100`. */
  readonly hook?: string;
  readonly rules: readonly string[];
};

/** A set or a map. One without `elements` is filled by the kernel, and keeps its content through updates. */
export type Collection = {
  readonly kind: "set" | "map";
  readonly declaration: string;
  readonly elements?: readonly string[];
};

export type Table = {
  readonly chains: ReadonlyMap<string, Chain>;
  readonly collections: ReadonlyMap<string, Collection>;
};

const EMPTY: Table = { chains: new Map(), collections: new Map() };

function isSame(a: readonly string[] = [], b: readonly string[] = []): boolean {
  return a.length === b.length && a.every((line, index) => line === b[index]);
}

/** Adding first makes the deletion succeed whether or not the table is there. */
export function removalScript(name: string): string {
  return `add table ip ${name}\ndelete table ip ${name}\n`;
}

/** Touches only what differs, and is empty if nothing does. Without `before`, it replaces whatever is there. */
export function updateScript(name: string, before: Table | undefined, after: Table): string {
  const table = `ip ${name}`;
  const { chains, collections } = before ?? EMPTY;
  // Things are declared before anything refers to them, and deleted once nothing does.
  const declarations: string[] = [];
  const contents: string[] = [];
  const deletions: string[] = [];

  for (const [id, { kind, declaration, elements = [] }] of after.collections) {
    const old = collections.get(id);
    if (old === undefined) declarations.push(`add ${kind} ${table} ${id} { ${declaration}; }`);
    if (isSame(old?.elements, elements)) continue;
    if (old) contents.push(`flush ${kind} ${table} ${id}`);
    if (elements.length > 0) contents.push(`add element ${table} ${id} { ${elements.join(", ")} }`);
  }
  for (const [id, { hook, rules }] of after.chains) {
    const old = chains.get(id);
    if (old === undefined) declarations.push(`add chain ${table} ${id}${hook ? ` { ${hook}; }` : ""}`);
    if (isSame(old?.rules, rules)) continue;
    if (old) contents.push(`flush chain ${table} ${id}`);
    for (const rule of rules) contents.push(`add rule ${table} ${id} ${rule}`);
  }
  for (const id of chains.keys()) {
    if (after.chains.has(id)) continue;
    contents.push(`flush chain ${table} ${id}`);
    deletions.push(`delete chain ${table} ${id}`);
  }
  for (const [id, { kind }] of collections) {
    if (!after.collections.has(id)) deletions.push(`delete ${kind} ${table} ${id}`);
  }

  const start = before ? "" : `${removalScript(name)}add table ${table}\n`;
  return start + [...declarations, ...contents, ...deletions].map((line) => `${line}\n`).join("");
}
