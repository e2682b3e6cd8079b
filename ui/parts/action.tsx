import type { ComponentChildren, JSX } from 'preact';
import { useRef, useState } from 'preact/hooks';
import { Problem } from './notice';

interface Props {
  label: string;
  class?: string;
  /** Why it cannot be done. */
  forbidden?: string;
  /** Asked first. */
  question?: ComponentChildren;
  run(): Promise<unknown>;
}

/** A button that changes something. A refusal is shown in a dialog. */
export function Action({ label, class: look, forbidden, question, run }: Props): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  const [busy, setBusy] = useState(false);
  const [error, setError] = useState<string>();

  async function act(): Promise<void> {
    if (busy) return;
    dialog.current?.close();
    setBusy(true);
    await run().catch(({ message }: Error) => {
      setError(message);
      dialog.current?.showModal();
    });
    setBusy(false);
  }

  function press({ detail: clicks }: MouseEvent): void {
    // The second half of a double click may land on the next request, which has moved up.
    if (clicks > 1) return;
    setError(undefined);
    if (question) dialog.current?.showModal();
    else void act();
  }

  return (
    <>
      <button class={look} disabled={forbidden !== undefined} aria-busy={busy} title={forbidden} onClick={press}>
        {label}
      </button>
      <dialog ref={dialog} aria-label={label}>
        {error ? <Problem error={error} /> : <div>{question}</div>}
        <div class="actions">
          <button onClick={() => dialog.current?.close()}>{error ? 'Close' : 'Cancel'}</button>
          {question && !error && (
            <button class={look} onClick={() => void act()}>
              {label}
            </button>
          )}
        </div>
      </dialog>
    </>
  );
}
