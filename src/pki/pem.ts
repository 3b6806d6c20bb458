export type PemBlock = { readonly label: string; readonly bytes: Buffer };

export function toPem(label: string, bytes: Buffer): string {
  const lines = bytes.toString("base64").match(/.{1,64}/g) ?? [];
  return `-----BEGIN ${label}-----\n${lines.join("\n")}\n-----END ${label}-----\n`;
}

/** Text around the blocks is ignored, as is a block that is not closed or not base64. */
export function pemBlocks(text: string): PemBlock[] {
  const blocks = text.matchAll(/^-----BEGIN ([A-Z0-9 ]{1,64})-----([A-Za-z0-9+/=\s]*)-----END \1-----/gm);
  return Array.from(blocks, ([, label = "", body = ""]) => ({ label, bytes: Buffer.from(body, "base64") }));
}
