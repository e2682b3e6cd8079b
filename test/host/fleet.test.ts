/** Three daemons, each in a network of its own, forward to two replicas on PostgreSQL while everything breaks. */
import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { AGGREGATOR_NAME, authorityIn } from '../fleet/certificates';
import { startPostgres } from '../fleet/postgres';
import { privateLab, until } from '../harness';
import { begin, blockRead, execute } from '../harness/commands';

const REPLICAS = ['198.51.100.1', '198.51.100.2'];
const AS_SERVICE = { uid: 0, cgroup: 'service', cwd: '/' } as const;

const labs = [];
let centre, postgres, authority;

async function newLab() {
  const lab = await privateLab();
  labs.push(lab);
  return lab;
}

function inNetwork(lab, script) {
  execFileSync('nsenter', [`--net=/proc/${lab.site.holder}/ns/net`, 'sh', '-ec', script]);
}

async function startReplica(address) {
  const { ca, cert, key } = authority.server;
  const argv = [
    [join(centre.site.dir, 'product/bin/agentknox-aggregator'), '--listen', `${address}:36930`],
    ['--storage', 'postgres', '--postgres-dsn', `${postgres.url()}&application_name=${address}`],
    ['--tls-cert', cert, '--tls-key', key, '--tls-client-ca', ca],
  ];
  const replica = begin(centre, ['sh', '-c', 'exec "$@" 2>&1', 'sh', ...argv.flat()], AS_SERVICE);
  await replica.printed(/"msg":"ready"/);
  return replica;
}

/** A daemon whose only link leads to the centre, where one name stands for both replicas. */
async function startHost(index) {
  const lab = await newLab();
  const [name, near, far] = [`host-${index}`, `192.0.2.${4 * index + 1}`, `192.0.2.${4 * index + 2}`];
  inNetwork(
    centre,
    `ip link add ${name} type veth peer name uplink netns ${lab.site.holder}
     ip address add ${far}/30 dev ${name}; ip link set ${name} up
     for scope in all ${name}; do echo 0 >/proc/sys/net/ipv4/conf/$scope/rp_filter; done`,
  );
  inNetwork(
    lab,
    `ip address add ${near}/30 dev uplink; ip link set uplink up; ip route add 198.51.100.0/24 via ${far}`,
  );
  fs.appendFileSync(join(lab.site.dir, 'etc/hosts'), REPLICAS.map((ip) => `${ip} ${AGGREGATOR_NAME}\n`).join(''));
  const { ca, cert, key } = authority.issue(`/CN=${name}`);
  const config = {
    ...{ nodeName: name, aggregatorAddr: `${AGGREGATOR_NAME}:36930`, heartbeatInterval: '1s' },
    ...{ aggregatorCAFile: ca, aggregatorCertFile: cert, aggregatorKeyFile: key },
  };
  const secret = lab.write('secret');
  await lab.start({ config });
  await lab.policy({ rules: [blockRead('no-secret', secret)] });
  const session = await lab.session('detected');
  const wal = join(lab.stateDir, 'wal');
  let rounds = 0;
  return {
    ...{ name, lab, session, address: near },
    restart: () => lab.start({ config }),
    /** One write, one allowed read and one refusal. */
    async work() {
      const file = join(lab.workspace, `round-${rounds++}`);
      expect(await session.sh(`echo >${file}; read line <${file}; read line <${secret}`)).toMatchObject({
        output: expect.stringContaining('Operation not permitted'),
      });
    },
    failing: async () => (await lab.daemon.client.status()).forwarding.error,
    cursor: () => JSON.parse(fs.readFileSync(join(wal, 'forward-cursor.json'), 'utf8')).number,
    records: () =>
      fs
        .readdirSync(wal)
        .filter((file) => file.startsWith('wal-'))
        .flatMap((file) => fs.readFileSync(join(wal, file), 'utf8').split('\n').slice(0, -1))
        .map((line) => JSON.parse(line))
        .sort((a, b) => a.n - b.n),
  };
}

async function fleet(command) {
  const flags = Object.entries(authority.reader).flatMap(([name, path]) => [`--tls-${name}`, path]);
  const argv = ['akctl', '--addr', `${AGGREGATOR_NAME}:36930`, ...flags, '--json', 'fleet', ...command.split(' ')];
  const { stdout, stderr } = await execute(labs[1], argv, AS_SERVICE);
  expect(stderr).toBe('');
  return JSON.parse(stdout);
}

async function reached({ name }) {
  const [row] = await postgres.sql(`SELECT reached FROM logs WHERE source = '${name}'`);
  return Number(row?.reached ?? 0);
}

/** What the default `forwardKinds` leaves on the host. */
function staysBehind({ kind, data }) {
  if (kind === 'edge') return data.kind === 'file_touch';
  return kind === 'syscall' && data.operation === 'read' && data.verdict === 'Allow' && !data.taints;
}

afterAll(async () => {
  await postgres?.stop();
  await Promise.all(labs.map((lab) => lab.close()));
});

test('the store holds every forwarded event exactly once, through partitions and kill -9', async () => {
  centre = await newLab();
  inNetwork(centre, REPLICAS.map((ip) => `ip address add ${ip}/32 dev lo`).join('\n'));
  authority = authorityIn(centre.site.dir);
  authority.reader = authority.issue('/OU=agentknox-reader/CN=reader');
  postgres = await startPostgres(fs.mkdtempSync(join(centre.site.dir, 'postgres-')));
  const replicas = await Promise.all(REPLICAS.map(startReplica));
  const hosts = [await startHost(0), await startHost(1), await startHost(2)];
  const [quiet, ...busy] = hosts;

  let working = true;
  const load = Promise.all(
    busy.map(async (host) => {
      for (; working; await new Promise((resolve) => setTimeout(resolve, 50))) await host.work();
    }),
  );
  // Its failure is raised where it is awaited.
  load.catch(() => undefined);
  async function progress(some) {
    const ends = some.map((host) => host.records().length);
    await until('the hosts to forward more', () => some.every((host, index) => host.cursor() > ends[index]));
  }

  try {
    // Answers to one host are dropped, so its shipment is stored and its cursor stays. Then its daemon dies.
    await quiet.lab.daemon.client.inspect((await quiet.lab.daemon.client.sessions())[0].id);
    await until('the quiet host to catch up', () => quiet.cursor() === quiet.records().length);
    inNetwork(centre, `ip route add blackhole ${quiet.address}/32`);
    await quiet.session.self('write', join(quiet.lab.workspace, 'unanswered'), 'text');
    await until('a shipment to be stored unanswered', async () => (await reached(quiet)) > quiet.cursor());
    await quiet.lab.daemon.stop('SIGKILL');
    await quiet.work();
    inNetwork(centre, `ip route del blackhole ${quiet.address}/32`);

    // Another host is cut off both ways, and a replica dies with a shipment in hand.
    inNetwork(centre, `ip link set ${busy[0].name} down`);
    await until('two hosts to count as dead', async () =>
      isDeepStrictEqual(
        (await fleet('sources')).map(({ state }) => state),
        ['dead', 'dead', 'active'],
      ),
    );
    await postgres.sql(`
      CREATE FUNCTION linger() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(1); RETURN NULL; END';
      CREATE TRIGGER linger AFTER INSERT ON events EXECUTE FUNCTION linger()`);
    const lingering = "SELECT application_name AS replica FROM pg_stat_activity WHERE wait_event = 'PgSleep'";
    const inMidInsert = async () => (await until('an insert', async () => (await postgres.sql(lingering))[0])).replica;
    const victim = REPLICAS.indexOf(await inMidInsert());
    replicas[victim].child.kill('SIGKILL');
    inNetwork(centre, `ip link set ${busy[0].name} up`);
    await Promise.all([quiet.restart(), progress(busy)]);

    // The database dies in mid-insert too.
    replicas[victim] = await startReplica(REPLICAS[victim]);
    await inMidInsert();
    await postgres.crash();
    await quiet.work();
    await until('a host to meet the failure', busy[1].failing);
    await postgres.start();
    await postgres.sql('DROP TRIGGER linger ON events');
    await progress(busy);
  } finally {
    working = false;
    await load;
  }

  await Promise.all(hosts.map(({ session }) => session.close()));
  await until('every host to be idle', async () => (await fleet('sources')).every(({ state }) => state === 'idle'));
  await until('every log to be forwarded', () => hosts.every((host) => host.cursor() === host.records().length));
  await Promise.all(hosts.map(({ lab }) => lab.daemon.stop()));

  const sources = [];
  for (const { name, records } of hosts) {
    const expected = records().flatMap((record) =>
      staysBehind(record) ? [] : { kind: record.kind, data: record.data },
    );
    expect(expected.length).toBeLessThan(records().length);
    expect(await postgres.sql(`SELECT kind, data FROM events WHERE source = '${name}' ORDER BY id`)).toEqual(expected);
    sources.push({ source: name, state: 'stopped', events: expected.length, gap: 0 });
  }
  expect(await fleet('sources')).toMatchObject(sources);
  expect((await fleet('sessions')).map(({ session }) => session.state)).toEqual(['ended', 'ended', 'ended']);
  const { records } = await fleet(`query --host ${quiet.name} --kind syscall --rule no-secret`);
  expect(records.map(({ data }) => data.outcome)).toEqual(['refused', 'refused']);
}, 300_000);
