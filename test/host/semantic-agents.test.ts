import { readOwnedPart } from '../../src/export/owned-file';
import type { Item } from '../../src/sensors/dialects/dialect';
import { createHistory } from '../../src/sensors/dialects/history';
import { formatOf } from '../../src/sensors/transcripts/formats';
import { followTranscript } from '../../src/sensors/transcripts/reader';
import { readStore } from '../../src/sensors/transcripts/store';
import { AGENTS, codex, DUMMY_KEY, PROMPT } from '../agents';
import { converse, type Conversed, expectEverythingHeard, shareJoined } from '../agents/conversation';
import { LAST_WORDS } from '../agents/mock-model';
import { defaultPack, sharedLab } from '../harness';
import { USER } from '../harness/site';

const lab = sharedLab();

beforeAll(() => lab.policy(...defaultPack()));

/** What the files that the session's agent opened as transcripts hold. */
async function transcribed({ session, syscalls }: Conversed): Promise<Item[]> {
  const format = formatOf(session.agent);
  const written = syscalls.filter(
    ({ operation, process, resource }) => operation === 'write' && process === 'agent' && format.path.test(resource),
  );
  const read = (path: string, from: number, most: number) =>
    readOwnedPart(path, { uid: USER.uid, gids: [] }, from, most);
  const sinceMs = Date.parse(session.start_time);
  const readings = [...new Set(written.map(({ resource }) => resource))].map((path) =>
    followTranscript({ agent: session.agent as never, format, path, sinceMs }, { read, readStore })(),
  );
  return (await Promise.all(readings)).flatMap(({ items }) => items);
}

describe.each([
  ...AGENTS,
  { name: 'codex', recipe: codex({ websocket: false }), transport: 'h2' },
  { name: 'codex', recipe: codex({ websocket: false, systemTrust: true }), transport: 'http/1.1' },
])('$name over $transport', ({ recipe, transport, coding }) => {
  let seen: Conversed;
  beforeAll(async () => {
    await lab.reset();
    seen = await converse(lab, recipe, coding);
  });

  test('every prompt, call and result is heard once, with full coverage and without the key', () => {
    expect(new Set(seen.requests.map((request) => request.transport))).toEqual(new Set([transport]));
    expectEverythingHeard(seen);
    expect(JSON.stringify([seen.semantic, seen.states])).not.toContain(DUMMY_KEY);
  });

  test('at least 95% of the effects join their own call, and none is a mismatch', () => {
    const { share, effects, wrong } = shareJoined(seen);
    expect(effects).toBeGreaterThan(30);
    expect(share >= 0.95 ? [] : wrong).toEqual([]);
    expect(seen.actions.flatMap(({ mismatch_reason }) => mismatch_reason ?? [])).toEqual([]);
    expect(seen.alerts).toEqual([]);
    const late = seen.actions.filter(({ effects }) =>
      effects.some(({ operation, resource }) => operation === 'write' && resource.endsWith('-late')),
    );
    expect(new Set(late.map(({ tool_use_id }) => tool_use_id))).toEqual(new Set(['call_0']));
  });

  test('its transcript tells the same conversation, and adds no double to the wire', async () => {
    const items = await transcribed(seen);
    const count = (wanted: string) => items.filter(({ kind }) => kind === wanted).length;
    expect([count('tool_use'), count('tool_result')]).toEqual([seen.calls.length, seen.calls.length]);
    expect(items).toContainEqual({ kind: 'prompt', role: 'user', text: expect.stringContaining(PROMPT) });
    expect(items).toContainEqual({ kind: 'assistant', text: LAST_WORDS });

    const history = createHistory();
    for (const { tool_use, tool_result, ...event } of seen.semantic)
      history.tell({ ...event, ...tool_use, ...tool_result } as Item, 'wire');
    expect(items.filter((item) => !history.tell(item, 'transcript').repeated)).toEqual([]);
  });
});
