import type { ApiRequest, WatchEvent } from "../api/request.ts";

export type RawRequest = {
  readonly method: string;
  /** With its query, already escaped. */
  readonly path: string;
  readonly headers?: Readonly<Record<string, string>>;
  readonly body?: string | Uint8Array;
  readonly signal?: AbortSignal;
};

export type RawResponse = { readonly status: number; readonly body: AsyncIterable<Uint8Array> };

/** How a Client reaches its server: by a function call in the same process, or over HTTPS. */
export interface Transport {
  /** Resolves with the answer's JSON, or rejects with an ApiError if the server refused. */
  call(request: ApiRequest): Promise<unknown>;
  /** Resolves when the server ends the watch or the signal aborts, and rejects if it fails. */
  watch(request: ApiRequest, onEvent: (event: WatchEvent<unknown>) => void, signal: AbortSignal): Promise<void>;
  /** Any other path: discovery, health, logs and proxies. */
  raw(request: RawRequest): Promise<RawResponse>;
}
