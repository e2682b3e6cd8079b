import type { Moment } from '../model/history';
import { Refusal } from '../model/refusal';
import type { Entry } from './segment';
import { entryInto, recentChanges } from './story';

/** A state change counts as done. Any other record finds the session as it was just before. */
export async function momentOf(id: string, entries: Entry[]): Promise<Moment> {
  const at = entries.findIndex((entry) => entry.id === id);
  if (at < 0) throw new Refusal('not-found', `the session has no event "${id.slice(0, 64)}"`);
  const changes = await recentChanges(entries.slice(0, at + 1));
  const states = changes.at(-1)?.states ?? [];
  const entered = new Set(states.map((state) => entryInto(changes, state)));
  return { states, changes: changes.filter((change, place) => entered.has(change) || entered.has(changes[place + 1])) };
}
