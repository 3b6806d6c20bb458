import { useEffect, useRef, useState } from "preact/hooks";
import { ask, describeError } from "./api.ts";

/** Something that the browser knows, read again at each such event. `read` must be the same function every time. */
export function useBrowserValue<T>(read: () => T, source: EventTarget, eventName: string): T {
  const [value, setValue] = useState(read);
  useEffect(() => {
    const update = (): void => setValue(read());
    // Effects run after painting, and it may have changed meanwhile.
    update();
    source.addEventListener(eventName, update);
    return () => source.removeEventListener(eventName, update);
  }, [read, source, eventName]);
  return value;
}

/** The same width as in narrow.css. */
const NARROW = matchMedia("(width < 720px)");
const isNarrow = (): boolean => NARROW.matches;
const isVisible = (): boolean => !document.hidden;

export function useIsNarrow(): boolean {
  return useBrowserValue(isNarrow, NARROW, "change");
}

/** All of a browser's tabs share six connections to a host, so a hidden tab lets go of its streams. */
export function useIsVisible(): boolean {
  return useBrowserValue(isVisible, document, "visibilitychange");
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
