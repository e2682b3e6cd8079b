/** The calls that show what a session changed, and take it back. */
import { z } from 'zod';
import type { History } from '../../model/history';
import { Refusal } from '../../model/refusal';
import type { SessionDiff, UndoPreview, UndoQuestion, UndoResult, UndoStep } from '../../model/undo';
import { callsOn, id, text } from './calls';

export interface UndoContext {
  history: History;
  /** Whose page it is. Throws if `changes`, and they may change nothing. */
  asker(changes: boolean): number | undefined;
  askUndo(uid: number, session: string, question: UndoQuestion): Promise<unknown>;
}

const { reading, changing } = callsOn<UndoContext>();

/** A diff holds the user's files whole, secrets too. So it is not for those who may only see the session's log. */
async function ask<Answer>(context: UndoContext, prefix: string, question: UndoQuestion): Promise<Answer> {
  const asker = context.asker(question.ask === 'undo');
  const { session } = await context.history.story(prefix);
  if (asker !== 0 && asker !== session.uid) {
    throw new Refusal('forbidden', "only the session's user and root see and undo its changes");
  }
  return (await context.askUndo(session.uid, session.id, question)) as Answer;
}

export const UNDO_CALLS = {
  undoSteps: reading({ id }, (context, { id }) => ask<UndoStep[]>(context, id, { ask: 'steps' })),
  diff: reading({ id, to: text, step: text }, async (context, { id, ...request }) => {
    const { patch, ...rest } = await ask<SessionDiff>(context, id, { ask: 'diff', ...request });
    return { ...rest, lines: patch.replaceAll('\t', '    ').split('\n').slice(0, -1) };
  }),
  undoPreview: reading({ id, to: text }, (context, { id, to }) =>
    ask<UndoPreview>(context, id, { ask: 'preview', to }),
  ),
  undo: changing({ id, to: text, digest: z.string().max(64) }, (context, { id, ...request }) =>
    ask<UndoResult>(context, id, { ask: 'undo', ...request }),
  ),
};
