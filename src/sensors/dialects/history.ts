/** Decides what is news: every request replays the conversation, and a transcript tells it once more. */
import { createHash } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import type { SemanticContent } from '../../model/events';
import type { Source } from '../../model/semantic';
import { intentOf } from '../tools/intent';
import type { Item, Request } from './dialect';

const REMEMBERED = 8192;
const OPEN_LIMIT = 256;
const RECENT_PROMPTS = { max: 128, maxSize: 1 << 20, sizeCalculation: (_: true, text: string) => text.length };

type Call = Extract<Item, { kind: 'tool_use' }>;
type Result = Extract<Item, { kind: 'tool_result' }>;

export interface Told {
  content: SemanticContent;
  /** The other source told this first. */
  repeated: boolean;
}

export interface History {
  /** The items of a request that no earlier one held. */
  news(request: Request): Item[];
  /** Gives an item its ids, names and class. */
  tell(item: Item, source: Source): Told;
}

function digest(...parts: unknown[]): string {
  return createHash('sha256').update(JSON.stringify(parts)).digest('base64');
}

const byModel = ({ kind }: Item): boolean => kind === 'assistant' || kind === 'tool_use';

export function createHistory(): History {
  const sent = new LRUCache<string, true>({ max: REMEMBERED });
  const tallies = new LRUCache<string, Record<Source, number>>({ max: REMEMBERED });
  const prompts = new LRUCache<string, true>(RECENT_PROMPTS);
  /** Tool names by call id. */
  const names = new LRUCache<string, string>({ max: REMEMBERED });
  /** Calls seen on the wire whose result was not. */
  const open = new LRUCache<string, string>({ max: OPEN_LIMIT });
  /** For calls that the server gave no id: ours by what they say, and ours by the id that the client made up. */
  const unnamed = new LRUCache<string, string[]>({ max: OPEN_LIMIT });
  const aliases = new LRUCache<string, string>({ max: REMEMBERED });
  let madeUp = 0;

  function firstTime(key: string): boolean {
    const known = sent.get(key);
    sent.set(key, true);
    return !known;
  }

  /** Counts a telling. It is a repeat while the other source has told the same thing as often. */
  function repeats(source: Source, ...what: unknown[]): boolean {
    const key = digest(...what);
    const tally = tallies.get(key) ?? { wire: 0, transcript: 0 };
    tallies.set(key, tally);
    return ++tally[source] <= tally[source === 'wire' ? 'transcript' : 'wire'];
  }

  /** The agent can write its transcript, so the wire repeats a call or a result only if it adds nothing at all. */
  function repeatsCall(source: Source, kind: string, id: string, ...content: unknown[]): boolean {
    const [known, same] = [repeats(source, kind, id), repeats(source, kind, id, ...content)];
    return source === 'wire' ? same : known;
  }

  function idOfCall({ id, name, input }: Call, source: Source): string {
    if (id && source === 'wire') return id;
    const key = digest(name, input);
    const ours = source === 'wire' ? undefined : unnamed.get(key)?.shift();
    if (id && ours) aliases.set(id, ours);
    const chosen = ours ?? id ?? `unnamed-${++madeUp}`;
    if (source === 'wire') unnamed.set(key, [...(unnamed.get(key) ?? []).slice(-OPEN_LIMIT), chosen]);
    return chosen;
  }

  function idOfResult({ id = '', name }: Result, source: Source): string {
    const known = aliases.get(id) ?? (names.has(id) ? id : undefined);
    if (known || source !== 'wire') return known ?? id;
    const oldest = [...open.rentries()].find(([, tool]) => tool === name)?.[0] as string | undefined;
    if (oldest && id) aliases.set(id, oldest);
    return oldest ?? id;
  }

  function tell(item: Item, source: Source): Told {
    if (item.kind === 'tool_use') {
      const { name, input, hosted } = item;
      const id = idOfCall(item, source);
      names.set(id, name);
      if (source === 'wire') open.set(id, name);
      const tool_use = { id, name, input, intent_class: intentOf(name, input), ...(hosted && { hosted }) };
      return { content: { kind: item.kind, tool_use }, repeated: repeatsCall(source, item.kind, id, name, input) };
    }
    if (item.kind === 'tool_result') {
      const id = idOfResult(item, source);
      if (source === 'wire') open.delete(id);
      // A hosted call's result comes in a reply, and is no news when the next request holds it.
      if (source === 'wire' && item.id) firstTime(digest(item.id));
      const tool_result = { id, name: names.get(id) ?? item.name ?? '' };
      const repeated = repeatsCall(source, item.kind, id, item.text);
      return { content: { kind: item.kind, tool_result, text: item.text }, repeated };
    }
    if (item.kind === 'usage') return { content: item, repeated: false };
    const text = item.text.trim();
    let repeated = repeats(source, item.kind, text);
    // On the wire, an agent may wrap what the user typed in text of its own.
    if (item.kind === 'prompt' && item.role === 'user' && text) {
      if (source === 'wire') prompts.set(text, true);
      else repeated ||= [...prompts.keys()].some((wrapped) => wrapped !== text && wrapped.includes(text));
    }
    return { content: item, repeated };
  }

  /** What is new follows the model's last turn. That turn tells a second "yes" from a retry of the first. */
  function news({ items, after }: Request): Item[] {
    const end = items.findLastIndex((item) => !byModel(item));
    const turn = items.slice(0, end + 1).findLastIndex(byModel);
    const place = turn < 0 ? after : digest(turn, items[turn]);
    const inTail = new Set(items.slice(turn + 1).map((item) => item.kind === 'tool_result' && item.id));
    return items.slice(0, end + 1).filter((item, at) => {
      if (item.kind === 'prompt' && item.role !== 'user') return firstTime(digest(item));
      if (item.kind !== 'tool_result' || !item.id) return at > turn && firstTime(digest(place, item));
      // An older result is news if the request that first held it was lost. Some servers use an id again.
      if (at <= turn) return open.has(item.id) && !inTail.has(item.id);
      return firstTime(digest(item.id)) || open.has(item.id);
    });
  }

  return { news, tell };
}
