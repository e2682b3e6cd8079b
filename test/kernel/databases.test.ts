/** Real database clients in a session, and what the real servers' own logs say that they got. */
import { recordsOf } from '../agents/conversation';
import { type Server, startMariadb, startMongodb, startPostgres } from '../databases';
import { type Client, mariadb, mongodb, pg, psql } from '../databases/clients';
import { ROW, RULE, SETUP } from '../databases/forms';
import { backend, COLUMNS, type Puppet, type Session, sharedLab, until } from '../harness';

const lab = sharedLab();

const SQL = {
  setup: SETUP.sql,
  allowed: [
    ["insert into notes (secrets) values ('from secrets')", 'INSERT notes'],
    ['select secrets, notes.secrets from notes /* from secrets */ order by 1, secrets', 'SELECT notes'],
    ['select k from secrets_old', 'SELECT secrets_old'],
    ['delete from my_secrets', 'DELETE my_secrets'],
  ],
  denied: (mark: string) => `select k, '${mark}' from secrets`,
};

const MONGO = {
  setup: SETUP.mongodb,
  allowed: [
    ["db.collection('notes').insertOne({ secrets: 1, from: 'secrets' })", 'insert notes'],
    ["db.collection('notes').findOne({ from: 'secrets' })", 'find notes'],
    ["db.collection('secrets_old').findOne()", 'find secrets_old'],
    ["db.collection('my_secrets').deleteMany()", 'delete my_secrets'],
  ],
  denied: (mark: string) => `db.collection('secrets').findOne({}, { comment: '${mark}' })`,
};

const ENGINES = [
  { engine: 'postgres', database: 'postgres', start: startPostgres, admin: psql, language: SQL },
  { engine: 'mysql', database: 'shop', start: startMariadb, admin: mariadb, language: SQL },
  { engine: 'mongodb', database: 'shop', start: startMongodb, admin: mongodb, language: MONGO },
];
const CLIENTS = [
  { name: 'psql', client: psql, ...ENGINES[0] },
  { name: 'pg', client: pg, ...ENGINES[0] },
  { name: 'mariadb', client: mariadb, ...ENGINES[1] },
  { name: "MongoDB's driver", client: mongodb, ...ENGINES[2] },
];

const servers: Record<string, Server> = {};
let control: Puppet;
let marks = 0;

beforeAll(async () => {
  // With this ahead of it, the rule's pattern lies past the first 64-bit word of the kernel's matcher.
  const ahead = { name: 'long-name', effect: 'Block', when: { semantic: { dbTable: 'x'.repeat(70) } } };
  await lab.policy({ rules: [ahead, RULE] });
  await Promise.all(
    ENGINES.map(async ({ engine, start, admin, language }) => {
      servers[engine] = await start(lab);
      const outsider = await lab.outside();
      expect(await outsider.command(admin(lab, language.setup))).toMatchObject({ result: 'ok' });
    }),
  );
  control = await lab.outside();
});

const queriesOf = async ({ id }: Session) => (await recordsOf(lab, id)).semantic.map(({ db_query }) => db_query!);

/** The session's statement never reaches the server, while the same from outside, sent next, does. */
async function expectRefused(session: Session, engine: string, client: Client, before: string[], socket?: string) {
  const { admin, language } = ENGINES.find((each) => each.engine === engine)!;
  const [inside, outside] = [`mark-${marks++}-`, `mark-${marks++}-`];
  const done = await session.command(client(lab, [...before, language.denied(inside)], socket));
  expect(done).toEqual({ result: expect.stringMatching(/^exit/), output: expect.not.stringContaining(ROW) });
  expect(await session.alert(RULE.name)).toMatchObject({ outcome: 'refused', semantic: { db_query: { engine } } });

  expect(await control.command(admin(lab, [language.denied(outside)], socket))).toMatchObject({ result: 'ok' });
  await until('the control in the log', () => servers[engine].log().includes(outside));
  expect(servers[engine].log()).not.toContain(inside);
}

for (const { column, mode } of COLUMNS) {
  describe(`D1 [${column}]`, () => {
    test.each(CLIENTS)('a denied table is refused to $name', async ({ client, engine, database, language }) => {
      const session = await lab.session(mode);
      const allowed = language.allowed.map(([statement]) => statement);
      await expectRefused(session, engine, client, allowed);

      await session.close();
      await session.ended();
      const queries = await queriesOf(session);
      expect(queries.map(({ op, table }) => `${op} ${table}`).filter((line) => !line.endsWith('undefined'))).toEqual([
        ...language.allowed.map(([, told]) => told),
        expect.stringMatching(/^(SELECT|find) secrets$/),
      ]);
      expect(queries.at(-2)).toMatchObject({ engine, database, endpoint: expect.stringMatching(/^127.0.0.1:/) });
      expect(session.alerts()).toHaveLength(1);
    });
  });

  describe(`D2 [${column}]`, () => {
    if (backend !== 'fallback') {
      test.each(ENGINES)('it is refused on the socket of $engine', async ({ admin, engine }) => {
        await expectRefused(await lab.session(mode), engine, admin, [], servers[engine].socket);
      });
    } else {
      test.each(ENGINES)('limit: $engine answers, and the network is cut', async ({ admin, engine, language }) => {
        const session = await lab.session(mode);
        const { output } = await session.command(admin(lab, [language.denied('late')], servers[engine].socket));
        expect(output).toContain(ROW);
        expect(await session.alert(RULE.name)).toMatchObject({ outcome: 'happened' });
        await until('the cut', async () => (await session.child('connect', '127.0.0.1:5432')).result === 'EPERM');
      });
    }
  });
}
