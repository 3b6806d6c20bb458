import { type CallOptions, GrpcChannel, GrpcError } from "../../../api/grpc/channel.ts";
import type { Method } from "../../../api/grpc/message.ts";

export const CALL_TIMEOUT_MS = 120_000;

export function hasStatus(error: unknown, status: string): boolean {
  return error instanceof GrpcError && error.status === status;
}

/** A channel to a CRI runtime, on which no call waits for ever unless it asks to. */
export class CriConnection extends GrpcChannel {
  /** `endpoint` is a socket's path, with or without `unix://`. */
  constructor(endpoint: string) {
    super(endpoint.startsWith("unix:") ? endpoint : `unix:${endpoint}`);
  }

  override call<Request, Response>(
    method: Method<Request, Response>,
    request: NoInfer<Request>,
    options: CallOptions = { timeoutMs: CALL_TIMEOUT_MS },
  ): Promise<Response> {
    return super.call(method, request, options);
  }

  /** Like `call`, but a sandbox, container or image that is not there gives undefined. */
  async callIfFound<Request, Response>(
    method: Method<Request, Response>,
    request: NoInfer<Request>,
    options?: CallOptions,
  ): Promise<Response | undefined> {
    try {
      return await this.call(method, request, options);
    } catch (error) {
      if (hasStatus(error, "NOT_FOUND")) return undefined;
      throw error;
    }
  }
}
