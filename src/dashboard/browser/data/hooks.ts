import { useEffect, useRef, useState } from "preact/hooks";
import { ask, describeError } from "./api.ts";

/** All of a browser's tabs share six connections to a host, so a hidden tab lets go of its streams. */
export function useIsVisible(): boolean {
  const [isVisible, setVisible] = useState(!document.hidden);
  useEffect(() => {
    const update = (): void => setVisible(!document.hidden);
    document.addEventListener("visibilitychange", update);
    return () => document.removeEventListener("visibilitychange", update);
  }, []);
  return isVisible;
}

/** Renders again every second, so that ages keep counting. */
export function useTick(): void {
  const [, setNowMs] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => setNowMs(Date.now()), 1000);
    return () => clearInterval(timer);
  }, []);
}

export function delay(ms: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, ms));
}

export type Asked<Answer> = { readonly answer?: Answer; readonly problem?: string };

const SHORTEST_REST_MS = 1500;

/** Asks the server, and again when `version` changes, though with a rest between two questions. */
export function useAnswer<Answer>(name: string, body: object, version: string): Asked<Answer> {
  const [asked, setAsked] = useState<Asked<Answer>>({});
  const wanted = useRef(version);
  wanted.current = version;
  const question = JSON.stringify(body);
  useEffect(() => {
    const lifetime = new AbortController();
    async function keepAsking({ signal }: AbortController): Promise<void> {
      for (let answered: string | undefined; !signal.aborted; await delay(SHORTEST_REST_MS)) {
        if (answered === wanted.current) continue;
        answered = wanted.current;
        const outcome = await ask<Answer>(name, JSON.parse(question), signal).then(
          (answer) => ({ answer }),
          (error: unknown) => ({ problem: describeError(error) }),
        );
        if (!signal.aborted) setAsked(outcome);
      }
    }
    void keepAsking(lifetime);
    return () => lifetime.abort();
  }, [name, question]);
  return asked;
}
