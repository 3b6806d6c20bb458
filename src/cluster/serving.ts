import { addressAt, expectCidr, formatIp } from "../api/ip.ts";
import { Listener } from "../apiserver/http/listener.ts";
import type { HttpRequest, HttpResponse } from "../apiserver/http/message.ts";
import type { ApiServer } from "../apiserver/server.ts";
import type { Connection } from "../client/http-transport.ts";
import { sleep } from "../environment/clock.ts";
import { messageOf } from "../environment/errors.ts";
import { type Credentials, type KeyPair, needsRenewal } from "../pki/credentials.ts";
import { addressesOfThisMachine, issueAdminCertificate, issueServingCertificate } from "./keys.ts";
import type { ApiPort } from "./port.ts";

/** The API on the network, and the certificates that go with it. */
export type Serving = {
  /** The administrator's way in. Its certificate changes on renewal. */
  connection(): Connection;
  /** Renews both certificates in the last fifth of their year, until the server stops. */
  keepRenewed(onRenewal: () => Promise<void>): Promise<void>;
  close(): void;
};

const RENEWAL_CHECK_MS = 6 * 3_600_000;

function hostsOf({ context: { settings } }: ApiServer, port: ApiPort): string[] {
  const serviceAddress = formatIp(addressAt(expectCidr(settings.serviceCidr), 1));
  const others = port.isOnEveryAddress ? addressesOfThisMachine() : [];
  return [port.host, settings.advertised.address, serviceAddress, ...others];
}

export async function serve(server: ApiServer, port: ApiPort, credentials: Credentials): Promise<Serving> {
  const { clock, log, signal } = server.context;
  const ca = credentials.ca.certificate;
  const issue = (): Promise<[KeyPair, KeyPair]> =>
    Promise.all([issueServingCertificate(credentials, hostsOf(server, port)), issueAdminCertificate(credentials)]);
  let [serving, admin] = await issue();
  let tls = { cert: serving.certificate, key: serving.key, ca };
  /** Made for the first connection, which a cluster that is used only from its own process never gets. */
  let listener: Listener | undefined;
  port.open((socket) => {
    const handle = (request: HttpRequest): Promise<HttpResponse> => server.router.handleRemote(request);
    listener ??= new Listener({ tls, idleMs: server.gate.limits.idleMs, handle, log });
    listener.accept(socket);
  });

  async function renew(onRenewal: () => Promise<void>): Promise<void> {
    const [renewed, renewedAdmin] = await issue();
    tls = { cert: renewed.certificate, key: renewed.key, ca };
    listener?.useCertificate(tls);
    admin = renewedAdmin;
    await onRenewal();
    // Last, so that the next check tries again if the kubeconfig could not be written.
    serving = renewed;
    log.info("renewed the server's and the administrator's certificates");
  }

  return {
    connection: () => ({
      server: port.url,
      caCertificate: ca,
      clientCertificate: admin.certificate,
      clientKey: admin.key,
    }),
    async keepRenewed(onRenewal) {
      const report = (error: unknown): void => log.error("cannot renew certificates", { error: messageOf(error) });
      while (!signal.aborted) {
        await sleep(clock, RENEWAL_CHECK_MS, signal);
        if (!signal.aborted && needsRenewal(serving)) await clock.track(renew(onRenewal)).catch(report);
      }
    },
    close() {
      port.close();
      listener?.close();
    },
  };
}
