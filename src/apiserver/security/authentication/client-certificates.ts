import { createHash, type X509Certificate } from "node:crypto";
import { subjectOf } from "../../../pki/certificate.ts";
import type { Peer } from "../../http/message.ts";
import type { User } from "../../identity.ts";
import { CREDENTIAL_ID, withImpliedGroup } from "../users.ts";

type Holder = { readonly user: User | undefined; readonly expiresAtMs: number };

/** Names the user of each connection from its certificate, which TLS has already verified, once per connection. */
export class ClientCertificates {
  readonly #holders = new WeakMap<Peer, Holder>();

  userOf(peer: Peer): User | undefined {
    if (!peer.isVerified || peer.certificate === undefined) return undefined;
    let holder = this.#holders.get(peer);
    if (holder === undefined) {
      holder = holderOf(peer.certificate);
      this.#holders.set(peer, holder);
    }
    // A connection can outlive its certificate. Like TLS, this goes by real time.
    return Date.now() <= holder.expiresAtMs ? holder.user : undefined;
  }
}

function holderOf(certificate: X509Certificate): Holder {
  const { commonName, organizations } = subjectOf(certificate.raw);
  const fingerprint = createHash("sha256").update(certificate.raw).digest("hex");
  const user = { name: commonName, groups: organizations, extra: { [CREDENTIAL_ID]: [`X509SHA256=${fingerprint}`] } };
  return { user: commonName === "" ? undefined : withImpliedGroup(user), expiresAtMs: Date.parse(certificate.validTo) };
}
