import { connect, type IncomingHttpHeaders } from "node:http2";
import { onAbort } from "../../environment/lifetime.ts";
import { originOf } from "./http.ts";
import type { Endpoint } from "./probe.ts";

const SERVING_STATUSES = ["UNKNOWN", "SERVING", "NOT_SERVING", "SERVICE_UNKNOWN"];
/** A flag byte and a 32-bit length come before each message. */
const FRAME_HEADER_BYTES = 5;
/** Field 1, as a length-prefixed string in the request and as a number in the answer. */
const SERVICE_TAG = 0x0a;
const STATUS_TAG = 0x08;
const LONGEST_ANSWER_BYTES = 1024;

/** Calls `grpc.health.v1.Health/Check`. Each of its messages has one field, which needs no gRPC library. */
export function checkGrpcHealth(endpoint: Endpoint, service: string, signal: AbortSignal): Promise<string | undefined> {
  return new Promise((resolve, reject) => {
    const session = connect(originOf("http", endpoint)).on("error", reject);
    onAbort(signal, () => {
      session.destroy();
      reject(new Error("the check was cut short"));
    });
    const call = session.request({
      ":method": "POST",
      ":path": "/grpc.health.v1.Health/Check",
      "content-type": "application/grpc",
      te: "trailers",
    });
    let outcome: IncomingHttpHeaders = {};
    let answer = Buffer.alloc(0);
    const noteOutcome = (headers: IncomingHttpHeaders): void => {
      outcome = headers;
    };
    call.on("response", noteOutcome).on("trailers", noteOutcome).on("error", reject);
    call.on("data", (chunk: Buffer) => {
      answer = Buffer.concat([answer, chunk]).subarray(0, LONGEST_ANSWER_BYTES);
    });
    call.on("close", () => resolve(problemIn(outcome, answer.subarray(FRAME_HEADER_BYTES))));
    call.end(requestFor(service));
  });
}

function requestFor(service: string): Buffer {
  const name = Buffer.from(service);
  const length = name.length < 0x80 ? [name.length] : [(name.length & 0x7f) | 0x80, name.length >> 7];
  const message = Buffer.from([SERVICE_TAG, ...length, ...name]);
  const header = Buffer.alloc(FRAME_HEADER_BYTES);
  header.writeUInt32BE(message.length, 1);
  return Buffer.concat([header, message]);
}

function problemIn(outcome: IncomingHttpHeaders, message: Buffer): string | undefined {
  const code = outcome["grpc-status"];
  if (code !== "0") return `health rpc probe failed with code ${code ?? "none"}: ${outcome["grpc-message"] ?? ""}`;
  const status = SERVING_STATUSES[message[0] === STATUS_TAG ? (message[1] ?? 0) : 0];
  return status === "SERVING" ? undefined : `service unhealthy (responded with "${status}")`;
}
