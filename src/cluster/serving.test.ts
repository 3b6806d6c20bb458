import { X509Certificate } from "node:crypto";
import { once } from "node:events";
import { connect } from "node:tls";
import { expect, onTestFinished, test, vi } from "vitest";
import { scratchDirectory, startTestCluster } from "../../test/support/cluster.ts";
import { loadKubeconfig } from "../client/kubeconfig.ts";
import { needsRenewal } from "../pki/credentials.ts";

const DAY_MS = 24 * 3_600_000;

test("the server's certificate and the kubeconfig's are renewed before they expire", async () => {
  const { clock, port, kubeconfigPath, credentials } = await startTestCluster({ components: [] });
  onTestFinished(() => void vi.useRealTimers());
  async function expiries() {
    // A certificate from ten months ahead is not valid yet by the real time that OpenSSL keeps.
    const socket = connect(port, "127.0.0.1", { rejectUnauthorized: false });
    await once(socket, "secureConnect");
    const { connection } = await loadKubeconfig({ kubeconfig: kubeconfigPath });
    const certificates = [socket.getPeerX509Certificate(), new X509Certificate(connection.clientCertificate)];
    socket.destroy();
    const authority = new X509Certificate(credentials.ca.certificate);
    expect(certificates.map((each) => each.verify(authority.publicKey))).toEqual([true, true]);
    return certificates.map(({ validTo }) => Math.round((Date.parse(validTo) - Date.now()) / DAY_MS));
  }
  async function expiriesAfter(days) {
    vi.setSystemTime(Date.now() + days * DAY_MS);
    await clock.advance(DAY_MS / 4);
    return expiries();
  }
  expect(await expiriesAfter(200)).toEqual([165, 165]);
  expect(await expiriesAfter(100)).toEqual([365, 365]);
});

test.each([9, 11, -1])("a start renews authorities made %i years ago, and keeps their keys", async (years) => {
  const place = { dataDir: await scratchDirectory(), store: "embedded", components: [] };
  onTestFinished(() => void vi.useRealTimers());
  vi.setSystemTime(Date.now() - years * 365 * DAY_MS);
  const old = await startTestCluster(place);
  await old.stop();
  vi.useRealTimers();

  const { credentials, connection, http } = await startTestCluster(place);
  for (const name of ["ca", "frontProxyCa"]) {
    expect(credentials[name].key).toBe(old.credentials[name].key);
    expect(needsRenewal(credentials[name])).toBe(false);
  }
  // Those who hold the old certificate can go on trusting it for as long as it lasts.
  const { caCertificate } = years === 9 ? old.connection : connection;
  expect((await http("GET", "/api", { connection: { ...connection, caCertificate } })).status).toBe(200);
});
