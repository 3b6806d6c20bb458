import type { VNode } from "preact";
import { useLayoutEffect } from "preact/hooks";
import { go, VIEWS } from "../route.ts";
import { switchTheme } from "../theme.ts";
import { Dialog } from "./dialog.tsx";

const HELP = [
  ["1 2 3 4", "Go to a view"],
  ["↑ ↓ j k", "Move in the list; Home, End and the page keys work too"],
  ["Enter", "Open the details"],
  ["Esc", "Close them, or leave a field"],
  ["/", "Filter the list"],
  ["n", "Choose a namespace"],
  ["s c", "Scale, or cordon and uncordon, what is open"],
  ["a r", "Approve, or roll back, what is open"],
  ["t", "Switch between light and dark"],
  ["?", "Show these keys"],
] as const;

/** The current view's list, which is where the keyboard rests. */
export function focusList(): void {
  document.getElementById("list")?.focus({ preventScroll: true });
}

function commandFor(key: string, isTyping: boolean, showHelp: () => void): (() => void) | undefined {
  if (isTyping) return key === "Escape" ? focusList : undefined;
  const view = VIEWS[Number(key) - 1];
  if (view) return () => go({ view, open: "" });
  const button = document.querySelector<HTMLElement>(`.details [aria-keyshortcuts="${CSS.escape(key)}"]`);
  if (button) return () => button.click();
  return new Map([
    ["Escape", () => go({ open: "" })],
    ["/", () => document.getElementById("filter")?.focus()],
    ["n", () => document.getElementById("namespace")?.focus()],
    ["t", switchTheme],
    ["?", showHelp],
  ]).get(key);
}

type Props = { readonly isHelpOpen: boolean; setHelpOpen(isOpen: boolean): void };

export function Shortcuts({ isHelpOpen, setHelpOpen }: Props): VNode | null {
  useLayoutEffect(() => {
    function onKeyDown(event: KeyboardEvent): void {
      document.body.classList.add("uses-keys");
      if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
      const isTyping = event.target instanceof Element && event.target.matches("input:not([type=checkbox]), select");
      const command = commandFor(event.key, isTyping, () => setHelpOpen(true));
      if (command) event.preventDefault();
      command?.();
    }
    addEventListener("keydown", onKeyDown);
    return () => removeEventListener("keydown", onKeyDown);
  }, [setHelpOpen]);

  if (!isHelpOpen) return null;
  return (
    <Dialog title="Keyboard shortcuts" onClose={() => setHelpOpen(false)}>
      <dl class="facts">
        {HELP.map(([keys, meaning]) => (
          <div key={keys}>
            <dt>
              {keys.split(" ").map((key) => (
                <kbd key={key}>{key}</kbd>
              ))}
            </dt>
            <dd>{meaning}</dd>
          </div>
        ))}
      </dl>
      <form method="dialog" class="buttons">
        <button type="submit">Close</button>
      </form>
    </Dialog>
  );
}
