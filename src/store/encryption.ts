import { createCipheriv, createDecipheriv, createHash, randomBytes } from "node:crypto";
import { readFile } from "node:fs/promises";
import { messageOf, UserError } from "../environment/errors.ts";

/** `id` names the key in what it has sealed, and gives nothing away. */
export type EncryptionKey = { readonly id: string; readonly secret: Buffer };

const CIPHER = "aes-256-gcm";
const KEY_BYTES = 32;
const NONCE_BYTES = 12;
const TAG_BYTES = 16;
const MARK = "encrypted:v1:";
const HOW_TO_MAKE_A_KEY = "Make one with: head -c 32 /dev/urandom | base64";

/** One key per line, in base64. The first encrypts; the others only decrypt, which is how a key is replaced. */
export async function readEncryptionKeys(path: string): Promise<EncryptionKey[]> {
  const text = await readFile(path, "utf8").catch((cause: unknown) => {
    throw new UserError(`Cannot read the encryption key file: ${messageOf(cause)}. ${HOW_TO_MAKE_A_KEY}`, { cause });
  });
  const keys = text.split("\n").flatMap((rawLine, index) => {
    const line = rawLine.trim();
    if (line === "" || line.startsWith("#")) return [];
    const secret = Buffer.from(line, "base64");
    if (secret.length !== KEY_BYTES || secret.toString("base64") !== line) {
      throw new UserError(`Line ${index + 1} of ${path} is not ${KEY_BYTES} bytes in base64. ${HOW_TO_MAKE_A_KEY}`);
    }
    return [{ id: createHash("sha256").update(secret).digest("hex").slice(0, 8), secret }];
  });
  if (keys.length === 0) throw new UserError(`${path} holds no key. ${HOW_TO_MAKE_A_KEY}`);
  return keys;
}

/** Gives `encrypted:v1:KEY-ID:BASE64`. It opens only under the same name, so it cannot be moved to another object. */
export function seal(key: EncryptionKey, name: string, plain: Buffer): Buffer {
  const nonce = randomBytes(NONCE_BYTES);
  const cipher = createCipheriv(CIPHER, key.secret, nonce).setAAD(Buffer.from(name));
  const sealed = Buffer.concat([nonce, cipher.update(plain), cipher.final(), cipher.getAuthTag()]);
  return Buffer.from(`${MARK}${key.id}:${sealed.toString("base64")}`);
}

/** The id of the key that sealed these bytes, or undefined if they are plain. */
export function sealingKeyId(bytes: Buffer): string | undefined {
  if (bytes.toString("latin1", 0, MARK.length) !== MARK) return undefined;
  return bytes.toString("latin1", MARK.length, bytes.indexOf(":", MARK.length));
}

export function unseal(keys: readonly EncryptionKey[], name: string, bytes: Buffer): Buffer {
  const id = sealingKeyId(bytes);
  const key = keys.find((candidate) => candidate.id === id);
  if (key === undefined) {
    throw new UserError(
      `${name} is encrypted with a key that was not given. Pass the --encryption-key-file that holds it.`,
    );
  }
  const sealed = Buffer.from(bytes.toString("latin1", `${MARK}${id}:`.length), "base64");
  const decipher = createDecipheriv(CIPHER, key.secret, sealed.subarray(0, NONCE_BYTES), { authTagLength: TAG_BYTES });
  decipher.setAAD(Buffer.from(name)).setAuthTag(sealed.subarray(-TAG_BYTES));
  return Buffer.concat([decipher.update(sealed.subarray(NONCE_BYTES, -TAG_BYTES)), decipher.final()]);
}
