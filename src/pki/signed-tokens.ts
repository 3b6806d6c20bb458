import { createHash, createPrivateKey, createPublicKey, type JsonWebKey, type KeyObject } from "node:crypto";
import { isRecord, type JsonRecord } from "../api/values.ts";

export const TOKEN_ALGORITHM = "ES256";

type Keys = { readonly privateKey: KeyObject; readonly publicKey: KeyObject; readonly id: string };

/** Signs and verifies JSON Web Tokens with one P-256 key. What their claims mean is the caller's business. */
export class TokenSigner {
  readonly #pem: string;
  #loaded: Keys | undefined;

  constructor(privateKeyPem: string) {
    this.#pem = privateKeyPem;
  }

  async sign(claims: JsonRecord): Promise<string> {
    const { CompactSign } = await import("jose/jws/compact/sign");
    const { privateKey, id } = this.#keys();
    const payload = Buffer.from(JSON.stringify(claims));
    return new CompactSign(payload).setProtectedHeader({ alg: TOKEN_ALGORITHM, kid: id }).sign(privateKey);
  }

  /** The token's claims, or undefined if this key did not sign it. */
  async verify(token: string): Promise<JsonRecord | undefined> {
    const [{ compactVerify }, { JOSEError }] = await Promise.all([
      import("jose/jws/compact/verify"),
      import("jose/errors"),
    ]);
    try {
      const { payload } = await compactVerify(token, this.#keys().publicKey, { algorithms: [TOKEN_ALGORITHM] });
      const claims: unknown = JSON.parse(Buffer.from(payload).toString());
      return isRecord(claims) ? claims : undefined;
    } catch (error) {
      if (error instanceof JOSEError) return undefined;
      throw error;
    }
  }

  /** The public key, as others need it to verify our tokens. */
  publicJwk(): JsonWebKey {
    const { publicKey, id } = this.#keys();
    return { use: "sig", kid: id, alg: TOKEN_ALGORITHM, ...publicKey.export({ format: "jwk" }) };
  }

  #keys(): Keys {
    if (this.#loaded) return this.#loaded;
    const privateKey = createPrivateKey(this.#pem);
    const publicKey = createPublicKey(privateKey);
    const encoded = publicKey.export({ type: "spki", format: "der" });
    this.#loaded = { privateKey, publicKey, id: createHash("sha256").update(encoded).digest("base64url") };
    return this.#loaded;
  }
}
