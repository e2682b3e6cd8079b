import { appendFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ID, recorder } from './recorder';

const idsIn = async (history) => (await history.events(ID)).records.map(({ data }) => data.alert_id ?? data.event_id);

test('a damaged line is passed over, and a line with no end is read once it has one', async () => {
  const log = recorder();
  log.act('read', '/a');
  log.act('read', '/b');
  const [state, first, second] = log.lines;
  const file = join(log.walDir, 'wal-1.jsonl');
  writeFileSync(file, `${state}{"kind":"sysc\nnull\n{"kind":"new","data":{}}\n${first}${second.slice(0, 30)}`);
  const history = log.open();
  expect(await idsIn(history)).toEqual(['ak0-0', 'ak0-1']);
  appendFileSync(file, second.slice(30));
  expect(await idsIn(history)).toEqual(['ak0-0', 'ak0-1', 'ak0-2']);
});

test('records that moved to other files keep their order and count once, even if a crash left them in both', async () => {
  const log = recorder();
  log.act('read', '/a');
  const alert = log.refuse('exec', '/bin/x');
  log.act('write', '/b');
  const history = log.history();
  const before = await idsIn(history);
  const moved = (...at) => at.map((index) => log.lines[index].replace('"n":', '"n":1,"from":')).join('');
  writeFileSync(join(log.walDir, 'alerts-1.jsonl'), moved(0, 3));
  writeFileSync(join(log.walDir, 'kept-1.jsonl'), moved(2, 4));
  expect(await idsIn(history)).toEqual(before);

  rmSync(join(log.walDir, 'wal-1.jsonl'));
  expect(await idsIn(history)).toEqual(['ak0-0', alert, alert, 'ak0-4']);
  expect(await history.sessions()).toMatchObject([{ partial: true, alerts: 1 }]);
  expect(await history.hits()).toMatchObject([{ rule_name: 'r0', hits: 1 }]);
});

test('the state at a decision includes a change that was logged after it, if an earlier event caused that', async () => {
  const log = recorder();
  const read = log.act('read', '/home/ann/app/.env');
  const alert = log.refuse('connect', '192.0.2.1:443');
  log.state({ tainted: true }, { states: ['session.taint.tainted'], cause: 'read .env', ref_event: read.event_id });
  const history = log.history();
  expect(await history.explain(` ${alert.toUpperCase()}\r\n`)).toMatchObject({
    ran: false,
    states: ['session.taint.tainted'],
    causes: [{ cause: 'read .env' }],
    rule: { name: 'r0', line: 6 },
  });
  expect(await history.explain(read.event_id)).toMatchObject({ ran: true, rule: undefined, session: { blocks: 0 } });
  expect((await history.explain(read.event_id)).states).toContain('session.taint.clean');
});

test('an alert on a tool call is explained too', async () => {
  const log = recorder();
  log.act('read', '/a');
  const id = log.alert({
    semantic: log.say({ kind: 'tool_use', tool_use: { name: 'WebFetch' } }),
    outcome: 'happened',
  });
  expect(await log.history().explain(id)).toMatchObject({ event: undefined, ran: true, rule: { name: 'r0', line: 6 } });
});

test("another user's session, alerts, hits and policies are the same as none", async () => {
  const log = recorder();
  const alert = log.refuse('read', '/a');
  expect(await log.history().policy(log.set.version)).toBeDefined();
  const other = log.open((uid) => uid === 1001);
  const lists = [other.sessions(), other.alerts(10), other.hits(), other.policy(log.set.version)];
  expect(await Promise.all(lists)).toEqual([[], [], [], undefined]);
  for (const asked of [() => other.story(ID), () => other.events(ID), () => other.explain(alert)]) {
    await expect(asked()).rejects.toMatchObject({ reason: 'not-found' });
  }
});

test('a page is cut from the records that pass the filter', async () => {
  const log = recorder();
  for (let index = 0; index < 30; index++) log.act('read', `/${index % 2 ? 'Odd' : 'even'}/${index}`);
  const history = log.history();
  const page = await history.events(ID, { text: '/odd', offset: -2 });
  expect(page).toMatchObject({ total: 15, offset: 13, records: [{ data: { resource: '/Odd/27' } }, {}] });
  await expect(history.events(ID, { limit: 1001 })).rejects.toThrow('0 to 1000');
});

test('a search of the alerts reaches past the newest page', async () => {
  const log = recorder();
  const first = log.refuse('exec', '/bin/git', { argv: ['git', 'push'] });
  for (let more = 0; more < 1100; more++) log.refuse('read', '/a');
  const history = log.history();
  expect(await history.alerts(10, { text: 'Git push', outcomes: ['refused'] })).toMatchObject([{ alert_id: first }]);
  expect(await history.alerts(10, { text: 'git', outcomes: ['happened'] })).toEqual([]);
});
