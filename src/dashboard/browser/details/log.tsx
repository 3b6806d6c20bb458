import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { refOf } from "../../ids.ts";
import type { LogRequest, PodRow } from "../../protocol.ts";
import { describeError, streamText } from "../data/api.ts";
import { delay, useIsVisible } from "../data/hooks.ts";
import { Section } from "./sections.tsx";

type Tail = { readonly text: string; readonly note: string };

/** Earlier text is dropped. */
const MAX_CHARACTERS = 200_000;
const PAINT_INTERVAL_MS = 100;
const NEAR_END_PX = 24;

/** Starts afresh when `run` changes, as it does when the container starts or restarts. */
function useLog(id: string, container: string, previous: boolean, run: string): Tail {
  const [tail, setTail] = useState<Tail>({ text: "", note: "" });
  const isVisible = useIsVisible();
  useEffect(() => {
    const lifetime = new AbortController();
    const request: LogRequest = { target: refOf(id), container, previous };
    let text = "";
    let note = "";
    let isPaintDue = false;
    function show(newNote: string): void {
      note = newNote;
      if (isPaintDue) return;
      isPaintDue = true;
      void delay(PAINT_INTERVAL_MS).then(() => {
        isPaintDue = false;
        if (!lifetime.signal.aborted) setTail({ text, note });
      });
    }
    async function follow(): Promise<void> {
      for await (const piece of streamText("log", request, lifetime.signal)) {
        text += piece;
        if (text.length > 2 * MAX_CHARACTERS) text = text.slice(-MAX_CHARACTERS);
        show("Following");
      }
      show("The log has ended.");
    }
    if (isVisible && run) follow().catch((error: unknown) => show(describeError(error)));
    return () => lifetime.abort();
  }, [id, container, previous, run, isVisible]);
  return tail;
}

export function Log({ pod }: { readonly pod: PodRow }): VNode {
  const [container, setContainer] = useState(pod.containers[0] ?? "");
  const [previous, setPrevious] = useState(false);
  const { text, note } = useLog(pod.id, container, previous, `${pod.createdMs}/${pod.restarts}/${pod.status}`);
  const box = useRef<HTMLTextAreaElement>(null);
  const isAtEnd = useRef(true);
  useLayoutEffect(() => {
    if (box.current && text && isAtEnd.current) box.current.scrollTop = box.current.scrollHeight;
  }, [text]);

  return (
    <Section title="Log">
      <div class="spread">
        <select aria-label="Container" value={container} onChange={(event) => setContainer(event.currentTarget.value)}>
          {pod.containers.map((name) => (
            <option key={name}>{name}</option>
          ))}
        </select>
        {pod.restarts > 0 && (
          <label class="faint">
            <input type="checkbox" checked={previous} onChange={() => setPrevious(!previous)} /> Previous run
          </label>
        )}
      </div>
      <textarea
        ref={box}
        class="log"
        readOnly
        aria-label={`Log of ${container}`}
        placeholder="No output"
        value={text}
        onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) => {
          isAtEnd.current = scrollHeight - scrollTop - clientHeight < NEAR_END_PX;
        }}
      />
      <p class="faint">{note}</p>
    </Section>
  );
}
