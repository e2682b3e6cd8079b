/** A process that answers one of the dashboard's questions, with the rights of the session's user. */
import { Refusal, refusalFrom } from '../../model/refusal';
import type { UndoQuestion } from '../../model/undo';
import { become } from '../rights';
import { sessionsIn } from '../store/catalog';
import type { Answered, Asked } from './ask';
import { SessionHistory } from './session-history';

const LONGEST_PATCH = 256 * 1024;

function answer(history: SessionHistory, question: UndoQuestion): unknown {
  if (question.ask === 'steps') return history.steps();
  if (question.ask === 'diff') return history.diff(question, LONGEST_PATCH);
  return question.ask === 'preview' ? history.preview(question) : history.undo(question, question.digest);
}

async function serve({ user, folders, id, question }: Asked): Promise<Answered> {
  become(user);
  const session = folders.flatMap((folder) => sessionsIn(folder, () => {})).find((each) => each.id === id);
  if (!session) throw new Refusal('not-found', 'nothing of this session is kept for undo');
  return { answer: await SessionHistory.use(session.stores, id, (history) => answer(history, question)) };
}

process.once('message', async (asked: Asked) => {
  const answered = await serve(asked).catch((error: unknown): Answered => {
    const { reason, message } = refusalFrom(error);
    return { reason, message };
  });
  process.send?.(answered, undefined, undefined, () => process.exit());
});
