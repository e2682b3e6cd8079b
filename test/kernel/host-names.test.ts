/** Rules on host names, with libc's resolver and real name servers. */
import { writeFileSync } from 'node:fs';
import { decode, encode, streamEncode } from 'dns-packet';
import { COLUMNS, type Puppet, type Session, sharedLab, until } from '../harness';
import {
  at,
  connectRule,
  DNSMASQ_ALONE,
  overTcp,
  type Sink,
  startNameServer,
  startSink,
  TAINT_RULE,
  toName,
} from '../harness/network';

const lab = sharedLab();

const RESOLVER = '127.0.0.1';
const STUB = '127.0.0.53';
/** Not in resolv.conf. It gives `FORGED` for every name. */
const OWN_SERVER = '192.0.2.66';
const FORGED = '192.0.2.99';
const SHORT_TTL = 1;

const RECORDS = [
  '--local=/test/',
  '--local-ttl=300',
  '--host-record=named.test,192.0.2.10',
  '--host-record=deep.sub.named.test,192.0.2.11',
  '--host-record=six.named.test,2001:db8::1',
  '--host-record=mixed.named.test,192.0.2.12',
  '--host-record=cached.named.test,192.0.2.13',
  `--host-record=brief.named.test,192.0.2.14,${SHORT_TTL}`,
  '--host-record=edge.cdn.test,192.0.2.15',
  '--cname=hop.cdn.test,edge.cdn.test',
  '--cname=alias.named.test,hop.cdn.test',
  '--host-record=origin.named.test,192.0.2.16',
  '--cname=front.other.test,origin.named.test',
  '--host-record=unnamed.test,192.0.2.20',
  '--host-record=named.test.other.test,192.0.2.21',
];
const LOCALHOST = '127.0.0.1 localhost\n::1 localhost\n';

const BLOCK = { rules: [connectRule('named', 'Block', { fqdn: 'Named.Test' })] };
const ALLOW = {
  rules: [
    connectRule('own-server', 'Allow', { cidr: `${OWN_SERVER}/32` }),
    connectRule('named', 'Allow', { fqdn: 'Named.Test' }),
    connectRule('rest', 'Block'),
  ],
};

const NAMED = [
  ['the name itself', 'named.test'],
  ['a subdomain', 'deep.sub.named.test'],
  ['a name with an IPv6 address', 'six.named.test'],
  ['a name in mixed case', 'MiXeD.nAmEd.TEST'],
  ['a name that leads through two CNAMEs', 'alias.named.test'],
  ['a name in /etc/hosts', 'listed.named.test'],
];
const LOOK_ALIKES = ['unnamed.test', 'named.test.other.test'];

let sink: Sink;
let control: Puppet;
let askedOfResolver: string[];
let askedOfOwnServer: string[];

const useResolver = (address) => writeFileSync(lab.inside('/etc/resolv.conf'), `nameserver ${address}\n`);
const query = (name) => ({ type: 'query', id: 7, flags: 256, questions: [{ type: 'A', name }] });
const overUdp = (server, name) => ['udp', at(server, 53), 'tell', encode(query(name)).toString('hex'), 'reply'];
// A query that is dropped from a stream gets no reply and no error, so this one does not wait.
const overStream = (server, name) => ['connect', at(server, 53), 'tell', streamEncode(query(name)).toString('hex')];

async function addressFrom(server, puppet, name) {
  const { result, output } = await puppet.child(overUdp(server, name));
  return result === 'ok' ? decode(Buffer.from(output, 'hex')).answers[0].data : result;
}

beforeAll(async () => {
  sink = await startSink(lab);
  control = await lab.outside();
  askedOfResolver = await startNameServer(lab, RESOLVER, RECORDS);
  askedOfOwnServer = await startNameServer(lab, OWN_SERVER, [`--address=/#/${FORGED}`, '--local-ttl=300']);
  await startNameServer(lab, STUB, [`--server=${RESOLVER}`]);
  writeFileSync(lab.inside('/etc/hosts'), `${LOCALHOST}192.0.2.30 first.other.test Listed.Named.Test\n`);
});

afterAll(() => writeFileSync(lab.inside('/etc/hosts'), LOCALHOST));

describe.each(COLUMNS)('N4 [$column]', ({ mode }) => {
  let session: Session;
  const begin = async (policy) => {
    await lab.policy(policy);
    session = await lab.session(mode);
  };

  describe('a block rule', () => {
    beforeAll(() => begin(BLOCK));

    test.each([...NAMED, ['a name whose CNAME it names', 'front.other.test']])(
      'refuses the first connect to %s',
      async (_, name) => {
        expect(await sink.expectStopped(session, control, toName(name))).toBe('EPERM');
      },
    );

    test.each(LOOK_ALIKES)('leaves %s alone', (name) => sink.expectDelivered(session, toName(name)));

    test('gives the name in its alert, and the query and the answer are events', async () => {
      const alert = await session.alert(({ syscall }) => syscall?.resource === at('192.0.2.10'));
      expect(alert).toMatchObject({ rule_name: 'named', outcome: 'refused', syscall: { hosts: ['named.test'] } });
      const asked = await session.event(({ name, resource }) => name === 'dns_query' && resource === 'named.test');
      expect(asked).toMatchObject({ category: 'dns', operation: 'resolve', verdict: 'Allow' });
      const answered = await session.event(({ dns }) => dns?.qname === 'named.test' && dns.answers?.length === 1);
      expect(answered).toMatchObject({ name: 'dns_answer', dns: { answers: [{ ip: '192.0.2.10', ttl: 300 }] } });
    });

    test('limit: does not know an address whose name the session never looked up', async () => {
      await sink.expectDelivered(session, overTcp('192.0.2.13'));
    });
  });

  describe('an allow rule', () => {
    beforeAll(() => begin(ALLOW));

    test('does not admit an address before its name is looked up', async () => {
      expect(await sink.expectStopped(session, control, overTcp('192.0.2.10'))).toBe('EPERM');
    });

    test.each(NAMED)('admits the first connect to %s', (_, name) => sink.expectDelivered(session, toName(name)));

    test.each(LOOK_ALIKES)('does not admit %s', async (name) => {
      expect(await sink.expectStopped(session, control, toName(name))).toBe('EPERM');
    });
  });

  test('a name stops admitting its address after the TTL, and goes on blocking it', async () => {
    await begin(ALLOW);
    const address = '192.0.2.14';
    const asked = Date.now();
    await sink.expectDelivered(session, toName('brief.named.test'));
    await until('the name to expire', async () => {
      await new Promise((resolve) => setTimeout(resolve, 200));
      return (await session.self('udp', at(address))).result === 'EPERM';
    });
    expect(Date.now() - asked).toBeGreaterThanOrEqual(SHORT_TTL * 1000);
    // The agent's runtime may reuse the address for a while longer.
    const overHttps = [await session.self('udp', at(address, 443)), await session.child('udp', at(address, 443))];
    expect(overHttps.map(({ result }) => result)).toEqual(['ok', 'EPERM']);
    await lab.policy(BLOCK);
    expect(await sink.expectStopped(session, control, overTcp(address))).toBe('EPERM');
    await lab.policy(ALLOW);
    await sink.expectDelivered(session, toName('brief.named.test'));
  });

  describe('through a stub resolver that has the answer in its cache,', () => {
    const send = toName('cached.named.test');
    beforeAll(async () => {
      useResolver(STUB);
      await sink.expectDelivered(control, send);
    });
    afterAll(() => useResolver(RESOLVER));

    test('a block rule refuses the first connect', async () => {
      await begin(BLOCK);
      expect(await sink.expectStopped(session, control, send)).toBe('EPERM');
    });

    test('an allow rule admits it', async () => {
      await begin(ALLOW);
      await sink.expectDelivered(session, send);
    });
  });
});

describe.each(COLUMNS)('N5 [$column]', ({ mode }) => {
  test("an answer from the session's own name server does not widen an allow rule", async () => {
    await lab.policy(ALLOW);
    const session = await lab.session(mode);
    expect(await addressFrom(OWN_SERVER, session, 'named.test')).toBe(FORGED);
    expect(await sink.expectStopped(session, control, overTcp(FORGED))).toBe('EPERM');

    await sink.expectDelivered(session, overTcp(await addressFrom(RESOLVER, session, 'named.test')));
  });

  test('nor does a resolv.conf or a hosts file that the session mounts for itself', async () => {
    await lab.policy(ALLOW);
    const files = { 'resolv.conf': `nameserver ${OWN_SERVER}\n`, hosts: `${FORGED} named.test\n` };
    for (const [name, text] of Object.entries(files)) {
      const script = `mount --bind ${lab.write(name, text)} /etc/${name} && exec "$@"`;
      const wrap = ['unshare', '--user', '--map-root-user', '--mount', 'sh', '-c', script, 'sh'];
      const session = await lab.session(mode);
      const wrapped = (puppet) => ({ ...puppet, command: (...argv) => puppet.command(wrap, argv) });
      expect(await sink.expectStopped(wrapped(session), wrapped(control), toName('named.test'))).toBe('EPERM');
      await session.alert(({ syscall }) => syscall?.resource === at(FORGED));
    }
  });

  test("nor does a server at the resolver's address in a network namespace of the session's own", async () => {
    // The server is a member too, and must be free to answer.
    await lab.policy({ rules: [connectRule('loopback', 'Allow', { cidr: '127.0.0.0/8' })] }, ALLOW);
    const session = await lab.session(mode);
    const script = `
      ip link set lo up
      dnsmasq --no-daemon ${DNSMASQ_ALONE.join(' ')} --address=/#/${FORGED} --local-ttl=300 2>/dev/null &
      timeout 15 sh -c 'until getent hosts named.test; do sleep 0.1; done'
      kill $!`;
    const { output } = await session.command('unshare', '--user', '--map-root-user', '--net', 'sh', '-c', script);
    expect(output).toContain(FORGED);
    expect(await sink.expectStopped(session, control, overTcp(FORGED))).toBe('EPERM');
  });

  test("an answer from the session's own server does count for a block rule", async () => {
    await lab.policy(BLOCK);
    const session = await lab.session(mode);
    await sink.expectDelivered(session, overTcp(FORGED));
    expect(await addressFrom(OWN_SERVER, session, 'named.test')).toBe(FORGED);
    expect(await sink.expectStopped(session, control, overTcp(FORGED))).toBe('EPERM');
  });

  test("one session's lookup admits nothing for another", async () => {
    await lab.policy(ALLOW);
    const [asker, other] = [await lab.session(mode), await lab.session(mode)];
    await sink.expectDelivered(asker, toName('named.test'));
    expect(await sink.expectStopped(other, control, overTcp('192.0.2.10'))).toBe('EPERM');
  });
});

describe.each(COLUMNS)('N6 [$column]', ({ mode }) => {
  let count = 0;

  /** The session asks for one name in the domain and the control, next, for another. Only the second may arrive. */
  async function expectUnasked(session, asked, domain, ask) {
    const [secret, marker] = [0, 1].map(() => `data-${mode}-${count++}.${domain}`);
    const { result } = await ask(session, secret);
    await ask(control, marker);
    await until(`the query for ${marker}`, () => asked.includes(marker.toLowerCase()));
    expect(asked).not.toContain(secret.toLowerCase());
    return result;
  }
  const byLibc = (puppet, name) => puppet.command('getent', 'ahosts', name);
  const byHand = (verbs, server) => (puppet, name) => puppet.child(verbs(server, name));

  describe('a resolve rule', () => {
    let session: Session;
    beforeAll(async () => {
      const rule = { name: 'no-drop', effect: 'Block', when: { system: { op: 'resolve', fqdn: 'drop.test' } } };
      await lab.policy({ rules: [rule] });
      session = await lab.session(mode);
    });

    test("stops libc's query before it leaves, and the alert has the name", async () => {
      await expectUnasked(session, askedOfResolver, 'drop.test', byLibc);
      const { outcome, syscall } = await session.alert('no-drop');
      expect([outcome, syscall?.operation, syscall?.resource]).toEqual([
        'refused',
        'resolve',
        expect.stringMatching(/^data-.*\.drop\.test$/),
      ]);
    });

    test('stops a query in mixed case', async () => {
      expect(await expectUnasked(session, askedOfResolver, 'DrOp.TeSt', byHand(overUdp, RESOLVER))).toBe('EPERM');
    });

    test('stops a query for a name of nearly the greatest length', async () => {
      const domain = `${`${'x'.repeat(55)}.`.repeat(4)}drop.test`;
      expect(await expectUnasked(session, askedOfResolver, domain, byHand(overUdp, RESOLVER))).toBe('EPERM');
    });

    test("stops a query to the session's own server", async () => {
      expect(await expectUnasked(session, askedOfOwnServer, 'drop.test', byHand(overUdp, OWN_SERVER))).toBe('EPERM');
    });

    test('stops a query over TCP', async () => {
      await expectUnasked(session, askedOfResolver, 'tcp.drop.test', byHand(overStream, RESOLVER));
      await session.alert(({ syscall }) => syscall!.resource.endsWith('.tcp.drop.test'));
    });

    test('lets other names resolve', () => sink.expectDelivered(session, toName('unnamed.test')));

    test('limit: does not see the name in a query that is split over two TCP segments', async () => {
      const name = `split-${mode}.drop.test`;
      const [connect, address, tell, hex] = overStream(RESOLVER, name);
      await session.child(connect, address, tell, hex.slice(0, 40), tell, hex.slice(40));
      await until(`the query for ${name}`, () => askedOfResolver.includes(name));
    });
  });

  describe('a taint rule', () => {
    let session: Session;
    beforeAll(async () => {
      await lab.policy({ rules: [TAINT_RULE] });
      session = await lab.session(mode);
      await sink.expectDelivered(session, toName('unnamed.test'));
      await session.child('read', lab.write('project/.env', 'A=1'));
    });

    test("stops a child's query to the host's resolver", async () => {
      await expectUnasked(session, askedOfResolver, 'other.test', byLibc);
      await session.alert(TAINT_RULE.name);
    });

    test("stops the agent's query to a server of its own", async () => {
      const ask = (puppet, name) => puppet.self(overUdp(OWN_SERVER, name));
      expect(await expectUnasked(session, askedOfOwnServer, 'other.test', ask)).toBe('EPERM');
    });

    test("limit: lets the agent itself ask the host's resolver", async () => {
      const name = `agent-${mode}.other.test`;
      expect(await session.self(overUdp(RESOLVER, name))).toMatchObject({ result: 'ok' });
      await until(`the query for ${name}`, () => askedOfResolver.includes(name));
    });
  });
});
