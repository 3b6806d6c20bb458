/** Every change is proposed in a dialog that says what it will do, and that shows the API's refusal if there is one. */
import { type ComponentChildren, createContext, type VNode } from "preact";
import { useContext, useEffect, useState } from "preact/hooks";
import type { Action, Message } from "../../protocol.ts";
import { ask, describeError } from "../data/api.ts";
import { Dialog } from "./dialog.tsx";

export type Proposal = {
  /** On the button that opens the dialog, and on the one that confirms. */
  readonly verb: string;
  readonly title: string;
  readonly consequence: string;
  readonly action: Action;
};

const TOAST_MS = 5000;
const SHORTCUTS = { scale: "s", cordon: "c", uncordon: "c", approve: "a", abort: "r", undo: "r" } as const;

const Propose = createContext<(proposal: Proposal) => void>(() => {});

type ButtonProps = {
  readonly proposal: Proposal;
  /** `minor` is for one of several alike, and has no shortcut. */
  readonly look?: "primary" | "minor";
};

export function ActionButton({ proposal, look }: ButtonProps): VNode {
  const propose = useContext(Propose);
  return (
    <button
      type="button"
      class={look}
      aria-label={proposal.title}
      aria-keyshortcuts={look === "minor" ? undefined : SHORTCUTS[proposal.action.type]}
      onClick={() => propose(proposal)}
    >
      {proposal.verb}
    </button>
  );
}

type ConfirmProps = { readonly proposal: Proposal; onDone(message: string): void; onClose(): void };

function Confirm({ proposal: { verb, title, consequence, action }, onDone, onClose }: ConfirmProps): VNode {
  const [isBusy, setBusy] = useState(false);
  const [refusal, setRefusal] = useState<string>();

  async function submit(form: HTMLFormElement): Promise<void> {
    const entered = action.type === "scale" ? { replicas: Number(new FormData(form).get("replicas")) } : {};
    setBusy(true);
    try {
      onDone((await ask<Message>("act", { ...action, ...entered })).message);
    } catch (error) {
      setRefusal(describeError(error));
      setBusy(false);
    }
  }

  return (
    <Dialog title={title} onClose={onClose}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          if (!isBusy) void submit(event.currentTarget);
        }}
      >
        <p>{consequence}</p>
        {action.type === "scale" && (
          <label class="field">
            Replicas
            <input
              name="replicas"
              type="number"
              min={0}
              required
              defaultValue={action.replicas}
              onFocus={({ currentTarget }) => currentTarget.select()}
            />
          </label>
        )}
        {refusal && (
          <p class="refusal" role="alert">
            {refusal}
          </p>
        )}
        <div class="buttons">
          <button type="submit" class="primary" aria-disabled={isBusy}>
            {verb}
          </button>
          <button type="button" onClick={onClose}>
            Cancel
          </button>
        </div>
      </form>
    </Dialog>
  );
}

export function Actions({ children }: { readonly children: ComponentChildren }): VNode {
  const [proposal, setProposal] = useState<Proposal>();
  const [toast, setToast] = useState<string>();
  useEffect(() => {
    const timer = setTimeout(() => toast && setToast(undefined), TOAST_MS);
    return () => clearTimeout(timer);
  }, [toast]);
  const close = (): void => setProposal(undefined);
  const finish = (message: string): void => {
    close();
    setToast(message);
  };
  return (
    <Propose.Provider value={setProposal}>
      {children}
      {proposal && <Confirm proposal={proposal} onDone={finish} onClose={close} />}
      <div role="status">{toast && <p class="toast">{toast}</p>}</div>
    </Propose.Provider>
  );
}
