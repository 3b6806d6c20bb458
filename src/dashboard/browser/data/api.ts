/** Calls the dashboard's server. Its answers are trusted to have the shapes in protocol.ts. */
import type { Message, SignedIn } from "../../protocol.ts";

/** Unlike a cookie, local storage is private to this port. See session.ts. */
const KEY_ITEM = "session-key";

export class Refusal extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

export function isSignedOut(error: unknown): error is Refusal {
  return error instanceof Refusal && error.status === 401;
}

export function describeError(error: unknown): string {
  if (!(error instanceof Refusal)) return "The dashboard's server does not answer.";
  return error.status === 403 ? `Not allowed: ${error.message}` : error.message;
}

async function post(name: string, body: object, signal?: AbortSignal): Promise<Response> {
  const headers = { "content-type": "application/json", "x-flotilla-key": localStorage.getItem(KEY_ITEM) ?? "" };
  const response = await fetch(`/api/${name}`, { method: "POST", headers, body: JSON.stringify(body), signal });
  if (response.ok) return response;
  const refusal: Message = await response.json();
  throw new Refusal(response.status, refusal.message);
}

export async function ask<Answer>(name: string, body: object = {}, signal?: AbortSignal): Promise<Answer> {
  return (await post(name, body, signal)).json();
}

export async function signIn(token: string): Promise<void> {
  localStorage.setItem(KEY_ITEM, (await ask<SignedIn>("sign-in", { token })).key);
}

/** Gives an empty piece once the server has agreed, and then the text as it comes. */
export async function* streamText(name: string, body: object, signal: AbortSignal): AsyncGenerator<string> {
  const reader = (await post(name, body, signal)).body?.pipeThrough(new TextDecoderStream()).getReader();
  yield "";
  for (let piece = await reader?.read(); piece && !piece.done; piece = await reader?.read()) yield piece.value;
}
