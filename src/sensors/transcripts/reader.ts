/** Follows one transcript, of which it keeps only its place. */
import { LRUCache } from 'lru-cache';
import type { Agent } from '../../model/operation';
import type { Item } from '../dialects/dialect';
import { fieldsOf, parseJson } from '../protocols/json';
import type { Entry, Format } from './format';
import type { StoreCopy } from './store';

const MIB = 1024 * 1024;
/** The most that is parsed at a time. A longer line is passed over, and a longer document is refused. */
const PORTION = 8 * MIB;
const STORE_LIMIT = 64 * MIB;
const KEYS_KEPT = 65_536;
const LINE_FEED = 0x0a;

export interface TranscriptPorts {
  /** Up to `most` bytes from `from` on, with the file's size and the time of its last change. */
  read(path: string, from: number, most: number): Promise<{ content: Buffer; size: number; modified: Date }>;
  readStore(copy: StoreCopy): Promise<Entry[]>;
}

export interface Transcript {
  agent: Agent;
  format: Format;
  path: string;
  /** Anything older belongs to an earlier session. */
  sinceMs: number;
}

/** Each call of the result gives what is new, and whether more is waiting. It rejects if the file cannot be read. */
export function followTranscript(
  { agent, format, path, sinceMs }: Transcript,
  ports: TranscriptPorts,
): () => Promise<{ items: Item[]; more: boolean }> {
  const known = new LRUCache<string, true>({ maxSize: KEYS_KEPT * 64, sizeCalculation: (_, key) => key.length });
  const limit = 'query' in format ? STORE_LIMIT : PORTION;
  let offset = 0;
  let version = '';
  let more = false;

  async function nextLines(): Promise<Entry[]> {
    const { content, size } = await ports.read(path, offset, PORTION);
    const whole = content.lastIndexOf(LINE_FEED) + 1;
    more = content.length === PORTION;
    offset = size < offset ? 0 : offset + (whole || (more ? PORTION : 0));
    return (content.toString('utf8', 0, whole).match(/^\{.+/gm) ?? []).flatMap((line) =>
      format.entries(fieldsOf(parseJson(line))),
    );
  }

  /** The whole of the transcript and of each file beside it, which may be missing. Undefined if none has changed. */
  async function readIfChanged(...beside: string[]): Promise<Buffer[] | undefined> {
    const readAll = (most: number): Promise<(Awaited<ReturnType<TranscriptPorts['read']>> | undefined)[]> =>
      Promise.all([
        ports.read(path, 0, most),
        ...beside.map((file) => ports.read(file, 0, most).catch(() => undefined)),
      ]);
    const files = await readAll(0);
    const now = JSON.stringify(files.map((file) => [file?.size, file?.modified]));
    if (now === version) return undefined;
    if (files.some((file) => file && file.size > limit)) throw new Error(`it is larger than ${limit / MIB} MiB`);
    const contents = (await readAll(limit)).map((file) => file?.content ?? Buffer.alloc(0));
    version = now;
    return contents;
  }

  async function nextRows(): Promise<Entry[]> {
    const [database, log] = (await readIfChanged(`${path}-wal`)) ?? [];
    return database && log ? ports.readStore({ agent, database, log, sinceMs }) : [];
  }

  /** A document that is half written gives nothing, and is read again once the rest has changed it. */
  async function nextDocument(): Promise<Entry[]> {
    const [content] = (await readIfChanged()) ?? [];
    return content ? format.entries(fieldsOf(parseJson(content.toString()))) : [];
  }

  function isNew({ key, timeMs }: Entry): boolean {
    if (!(timeMs >= sinceMs) || (key && known.has(key))) return false;
    if (key) known.set(key, true);
    return true;
  }

  return async () => {
    const entries = await ('query' in format ? nextRows() : 'whole' in format ? nextDocument() : nextLines());
    return { items: entries.filter(isNew).map(({ item }) => item), more };
  };
}
