/** Lets a server ask about a session's undo. The work is done in another process, which can take the user's rights. */
import { fork } from 'node:child_process';
import { availableParallelism } from 'node:os';
import limit from 'p-limit';
import { packagePath } from '../../model/package-path';
import { Refusal, type RefusalReason } from '../../model/refusal';
import type { UndoQuestion } from '../../model/undo';
import type { User } from '../rights';
import { userFolders } from '../store/places';

export interface Asked {
  user: User;
  folders: string[];
  id: string;
  question: UndoQuestion;
}

export type Answered = { answer: unknown } | { reason: RefusalReason; message: string };

const PATIENCE_MS = 10 * 60_000;
const inTurn = limit(availableParallelism() + 1);

function answerOf(asked: Asked): Promise<unknown> {
  const child = fork(packagePath('dist/undo.js'), {
    ...{ cwd: '/', env: {}, execArgv: [], timeout: PATIENCE_MS },
    stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
  });
  return new Promise((resolve, reject) => {
    child.on('message', (answered: Answered) =>
      'answer' in answered ? resolve(answered.answer) : reject(new Refusal(answered.reason, answered.message)),
    );
    child.on('error', reject);
    child.on('disconnect', () => reject(new Refusal('internal', 'undo ended without an answer. Try `akctl undo`')));
    child.send(asked);
  });
}

/** It looks in these state directories, and among the user's runs. */
export function askUndo(stateDirs: string[], user: User, id: string, question: UndoQuestion): Promise<unknown> {
  const folders = userFolders(stateDirs, true).flatMap(({ uid, folder }) => (uid === user.uid ? folder : []));
  return inTurn(() => answerOf({ user, folders, id, question }));
}
