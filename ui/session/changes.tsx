/** What a session changed in its workspace, and the way back to before any of its steps. */
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { RecordedSession } from '../../src/model/history';
import type { UndoResult } from '../../src/model/undo';
import { describeUndone, undoRemarks, undoRows } from '../../src/model/undo-words';
import { call } from '../api';
import { useAnswer } from '../live';
import { Action } from '../parts/action';
import { Empty, Notice, Problem } from '../parts/notice';
import { Patch } from './patch';

function Outcome(result: UndoResult): JSX.Element {
  const { failed } = result;
  if (failed.length === 0)
    return <Notice tone="good">{describeUndone(result)}. To take that back, go back to before the undo.</Notice>;
  return (
    <Problem error={`These were not put back: ${failed.map(({ path, cause }) => `${path} (${cause})`).join(', ')}`} />
  );
}

export function Changes({ session, forbidden }: { session: RecordedSession; forbidden?: string }): JSX.Element {
  const { id } = session;
  const [to, setTo] = useState('start');
  const [result, setResult] = useState<UndoResult>();
  const [undos, setUndos] = useState(0);
  const version = `${session.records} ${session.state} ${undos}`;
  const steps = useAnswer('undoSteps', { id }, version);
  const { data: preview, error, loading } = useAnswer('undoPreview', steps.data && { id, to }, version);
  if (steps.error) return <Empty>There is no undo: {steps.error}.</Empty>;

  async function undo(digest: string): Promise<void> {
    setResult(await call('undo', { id, to, digest }).finally(() => setUndos((count) => count + 1)));
  }

  return (
    <div class="detail changes">
      <label>
        Go back to before{' '}
        <select value={to} onChange={(event) => setTo(event.currentTarget.value)}>
          {steps.data
            ?.filter(({ kind, changed }) => kind === 'start' || changed > 0)
            .map(({ name, kind, label }) => (
              <option key={name} value={name}>
                {kind === 'start' ? 'the session' : `${name} ${label}`}
              </option>
            ))}
        </select>
      </label>
      <Problem error={error} />
      {result && <Outcome {...result} />}
      {preview && (
        <>
          <ul class="trail" aria-label="What an undo does">
            {undoRows(preview).map(([action, path, remark]) => (
              <li key={path}>
                {action} <code>{path}</code> <span class="soft">{remark}</span>
              </li>
            ))}
          </ul>
          <p class="soft">
            {[...(preview.changes > 0 ? [] : ['There is nothing to undo.']), ...undoRemarks(preview)].join(' ')}
          </p>
          {preview.changes > 0 && !loading && (
            <div class="actions">
              <Action label="Undo" forbidden={forbidden} question="Put these back?" run={() => undo(preview.digest)} />
            </div>
          )}
          <Patch {...{ id, to, version }} />
        </>
      )}
    </div>
  );
}
