import { once } from "node:events";
import https from "node:https";

/** Sends one HTTP/1.1 request, and resolves when the answer begins. */
export async function openHttp(connection, { method = "GET", path, headers, body }) {
  const tls = { ca: connection.caCertificate, cert: connection.clientCertificate, key: connection.clientKey };
  const length = body === undefined ? {} : { "content-length": Buffer.byteLength(body) };
  const options = { method, path, headers: { ...length, ...headers }, agent: false, ...tls };
  const request = https.request(connection.server, options).end(body);
  const [response] = await once(request, "response");
  // A server that refuses early hangs up while the rest of the body is still being sent.
  request.on("error", (error) => response.complete || response.destroy(error));
  return response;
}

export async function sendHttp(connection, request) {
  const response = await openHttp(connection, request);
  return { status: response.statusCode, headers: response.headers, bytes: Buffer.concat(await response.toArray()) };
}
