/** Which tool call an operation belongs to. The `action` records say so; the order of the log does not. */
import type { Action, Alert, SemanticEvent, SyscallEvent } from '../model/events';
import { type Entry, readLines } from './segment';
import { newest } from './story';

/** An `action` below this confidence was joined to one of several calls that could have caused it. */
const SURE = 0.5;

export interface Cause {
  call: SemanticEvent;
  /** The call's place among the entries. */
  at: number;
  guessed: boolean;
}

async function actionListing(id: string, later: Entry[]): Promise<Action | undefined> {
  for await (const batch of readLines(later.filter(({ kind }) => kind === 'action'))) {
    for (const [, line] of batch.filter(([, text]) => text.includes(`"${id}"`))) {
      const { data } = JSON.parse(line) as { data: Action };
      if (data.effects.some(({ event_id }) => event_id === id)) return data;
    }
  }
  return undefined;
}

/** Undefined if no call caused it. A call's effects are recorded with its result, so also until then. */
export async function causeOf(subject: SyscallEvent | Alert, entries: Entry[]): Promise<Cause | undefined> {
  const id = 'alert_id' in subject ? subject.alert_id : subject.event_id;
  const place = entries.findIndex((entry) => entry.id === id);
  const action = 'alert_id' in subject ? subject.action : await actionListing(id, entries.slice(place));
  const wanted = 'alert_id' in subject && !action ? subject.semantic?.tool_use?.id : action?.tool_use_id;
  if (wanted === undefined) return undefined;
  const isIt = ({ detail, call }: Entry): boolean => detail === 'tool_use' && call === wanted;
  // Some models use an id again. A call that is read from a transcript may be logged after its effects.
  const before = entries.slice(0, place + 1).findLastIndex(isIt);
  const at = before < 0 ? entries.findIndex(isIt) : before;
  const [call] = at < 0 ? [] : await newest(entries.slice(at, at + 1), 1, 'semantic');
  return call && { call, at, guessed: action !== undefined && action.confidence < SURE };
}

/** Resolves to a test for the call's own records, the operations that it caused, and their alerts. */
export async function partOfCall(call: string, entries: Entry[]): Promise<(entry: Entry) => boolean> {
  const actions = await newest(
    entries.filter((entry) => entry.call === call),
    Infinity,
    'action',
  );
  const caused = new Set<string | undefined>(actions.flatMap(({ effects }) => effects.map(({ event_id }) => event_id)));
  return (entry) => (entry.call === call ? entry.kind !== 'action' : caused.has(entry.id));
}
