import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Hold } from "../../src/gateways/console/held.js";
import { type Query, withQuery } from "../app/address.js";
import { call } from "../app/api.js";
import { shared } from "../app/shared.js";
import { refresh } from "../app/use-api.js";
import { counted, shortId } from "./format.js";
import { Quoted } from "./values.js";

type Verb = "retry" | "discard";

/** What the last retry or discard did. */
export const outcome = shared<string | null>(null);

interface Target {
  readonly selector: Query;
  /** Such as "message 7 of key a". */
  readonly subject: ComponentChildren;
  /** Follows the verb on the buttons. */
  readonly suffix?: string;
}

const WORDING = {
  retry: {
    label: "Retry",
    done: "Retried",
    effect: "A failed message gets a fresh set of attempts, in its old place.",
  },
  discard: {
    label: "Discard",
    done: "Discarded",
    effect:
      "A failed message is never handled. It is kept among the discarded, and the rest of its group goes on.",
  },
};

export function ResolveHold({ hold: { group, messageId, key, reason } }: { hold: Hold }) {
  if (reason === "running") return null;
  const subject = (
    <>
      message {messageId} of{" "}
      {key === null ? (
        `group ${shortId(group)}`
      ) : (
        <>
          key <Quoted text={key} />
        </>
      )}
    </>
  );
  return <Resolve selector={{ group, messageId }} subject={subject} />;
}

export function Resolve(target: Target) {
  // The target is kept as it was when asked about, whatever the page shows meanwhile.
  const [asking, setAsking] = useState<Target & { verb: Verb }>();
  return (
    <div class="buttons">
      {(["retry", "discard"] as const).map((verb) => (
        <button key={verb} type="button" class={verb} onClick={() => setAsking({ ...target, verb })}>
          {WORDING[verb].label} {target.suffix}
        </button>
      ))}
      {asking && <Confirmation {...asking} onClose={() => setAsking(undefined)} />}
    </div>
  );
}

function Confirmation({ verb, selector, subject, onClose }: Target & { verb: Verb; onClose: () => void }) {
  const dialog = useRef<HTMLDialogElement>(null);
  const [{ isBusy, problem }, setState] = useState<{ isBusy?: boolean; problem?: string }>({});
  const { label, done, effect } = WORDING[verb];
  useLayoutEffect(() => dialog.current?.showModal(), []);

  async function confirm() {
    setState({ isBusy: true });
    try {
      const { count } = await call<{ count: number }>(withQuery(verb, selector), { method: "POST" });
      outcome.set(`${done} ${counted(count, "message")}.`);
      dialog.current?.close();
      // The button that had the focus is about to go.
      document.querySelector("main")?.focus({ preventScroll: true });
      refresh();
    } catch (error) {
      setState({ problem: (error as Error).message });
    }
  }

  return (
    <dialog ref={dialog} onClose={onClose} aria-labelledby="question">
      <h2 id="question">
        {label} {subject}?
      </h2>
      <p>{effect}</p>
      {problem && (
        <p class="notice bad" role="alert">
          {problem}
        </p>
      )}
      <div class="buttons">
        <button type="button" onClick={() => dialog.current?.close()}>
          Cancel
        </button>
        <button
          type="button"
          class={verb === "retry" ? "primary" : "danger"}
          disabled={isBusy}
          onClick={confirm}
        >
          {label}
        </button>
      </div>
    </dialog>
  );
}
