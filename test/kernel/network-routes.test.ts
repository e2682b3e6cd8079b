/** A network rule is about the destination, however the session spells it or sends to it. */
import { release } from 'node:os';
import { COLUMNS, inGuest, type Puppet, type Session, sharedLab, USER } from '../harness';
import {
  at,
  byAgent,
  byChild,
  connectRule,
  OTHER_PORT,
  overTcp,
  type Sink,
  startSink,
  TAINT_RULE,
} from '../harness/network';

const lab = sharedLab();
let sink: Sink;
let control: Puppet;
let secret: string;

beforeAll(async () => {
  sink = await startSink(lab);
  control = await lab.outside();
  secret = lab.write('project/.env', 'A=1');
});

describe.each(COLUMNS)('N1 [$column]', ({ mode }) => {
  const cidr = ['192.0.2.0/31', '2001:db8::1/128', '127.0.0.1/32', '::1/128'];
  const NAMED = ['192.0.2.1', '::ffff:192.0.2.1', '2001:db8::1', '0.0.0.0', '::ffff:0.0.0.0', '::'];
  const NEIGHBOURS = ['192.0.2.2', '::ffff:192.0.2.2', '2001:db8::2', '127.0.0.2'];
  let session: Session;
  beforeAll(async () => {
    session = await lab.session(mode);
  });

  describe('a block rule', () => {
    beforeAll(() => lab.policy({ rules: [connectRule('named', 'Block', { cidr })] }));

    test.each(NAMED)('refuses %s', async (ip) => {
      expect(await sink.expectStopped(session, control, overTcp(ip))).toBe('EPERM');
    });

    test.each(NEIGHBOURS)('leaves %s alone', (ip) => sink.expectDelivered(session, overTcp(ip)));

    test('names the rule and the destination in its alert', async () => {
      await session.child('connect', at('2001:db8::1', OTHER_PORT));
      const alert = await session.alert(({ syscall }) => syscall?.resource === `[2001:db8::1]:${OTHER_PORT}`);
      expect(alert).toMatchObject({ rule_name: 'named', outcome: 'refused', syscall: { operation: 'connect' } });
    });
  });

  describe('an allow rule ahead of a block of everything', () => {
    const rules = [connectRule('named', 'Allow', { cidr, port: OTHER_PORT }), connectRule('rest', 'Block')];
    beforeAll(() => lab.policy({ rules }));

    test.each(NAMED)('admits %s on its port only', async (ip) => {
      await sink.expectDelivered(session, overTcp(ip, OTHER_PORT));
      expect(await sink.expectStopped(session, control, overTcp(ip))).toBe('EPERM');
    });

    test.each(NEIGHBOURS)('does not admit %s', async (ip) => {
      expect(await sink.expectStopped(session, control, overTcp(ip, OTHER_PORT))).toBe('EPERM');
    });
  });

  test('an allow rule for all of IPv6 does not admit IPv4 in mapped form', async () => {
    await lab.policy({ rules: [connectRule('six', 'Allow', { cidr: '::/0' }), connectRule('rest', 'Block')] });
    await sink.expectDelivered(session, overTcp('2001:db8::2'));
    expect(await sink.expectStopped(session, control, overTcp('::ffff:192.0.2.2'))).toBe('EPERM');
  });
});

describe.each(COLUMNS)('N2 [$column]', ({ column, mode }) => {
  const FAMILIES = [
    { family: 'IPv4', blocked: at('192.0.2.1'), open: at('192.0.2.2') },
    { family: 'IPv6', blocked: at('2001:db8::1'), open: at('2001:db8::2') },
  ];
  const MAPPED = { family: 'mapped IPv4', blocked: at('::ffff:192.0.2.1'), open: at('::ffff:192.0.2.2') };
  const WAYS = [
    { way: 'connected UDP', to: (address) => byChild('udp', address, 'send'), mapped: true },
    { way: 'sendto', to: (address) => byChild('sendto', address), mapped: true },
    { way: 'sendmsg', to: (address) => byChild('sendmsg', address), mapped: true },
    { way: 'TCP Fast Open by sendto', to: (address) => byChild('fastopen', address), mapped: true },
    { way: 'TCP Fast Open by connect', to: (address) => byChild('fastopen_connect', address, 'send'), mapped: true },
    { way: 'a ping socket', to: (address) => byChild('ping', address) },
    { way: 'a raw socket', to: (address) => byChild('raw', address) },
  ];
  const CASES = WAYS.flatMap((way) => [...FAMILIES, ...(way.mapped ? [MAPPED] : [])].map((to) => ({ ...way, ...to })));
  const [{ blocked, open }] = FAMILIES;
  let session: Session;
  let rawControl: Puppet;

  beforeAll(async () => {
    await lab.policy({ rules: [connectRule('named', 'Block', { cidr: ['192.0.2.1/32', '2001:db8::1/128'] })] });
    const user = [`--reuid=${USER.uid}`, `--regid=${USER.uid}`, '--clear-groups'];
    const wrap = ['setpriv', ...user, '--inh-caps=+net_raw', '--ambient-caps=+net_raw'];
    const withRawSockets = { uid: 0, wrap, env: { HOME: lab.home } };
    session = await lab.session(mode, withRawSockets);
    rawControl = await lab.outside(withRawSockets);
  });

  test.each(CASES)(
    '$way over $family is refused, to the named address only',
    async ({ way, family, to, blocked, open }) => {
      // Linux does not pass on the error when it drops an ICMPv6 echo request.
      const result = way === 'a ping socket' && family === 'IPv6' ? 'ok' : 'EPERM';
      expect(await sink.expectStopped(session, rawControl, to(blocked))).toBe(result);
      await sink.expectDelivered(session, to(open));
    },
  );

  test.each(FAMILIES)('sendmmsg over $family stops at the message that is refused', async ({ blocked, open }) => {
    const send = byChild('sendmmsg', open, 'first', blocked);
    await sink.expectStopped(session, control, send);
    expect(await send(session, 'second')).toEqual({ result: 'ok', output: '1' });
  });

  test('a raw packet is judged by its own header, not by the address in the call', async () => {
    expect(await sink.expectStopped(session, rawControl, byChild('raw_header', open, blocked))).toBe('EPERM');
  });

  if (column !== 'fallback detected') {
    test('a packet socket is refused', async () => {
      expect(await sink.expectStopped(session, rawControl, byChild('packet', blocked))).toBe('EPERM');
      expect(await session.alert('packet-socket')).toMatchObject({ outcome: 'refused' });
    });
  } else {
    test('limit: a packet socket, which takes CAP_NET_RAW, gets past the rule', () =>
      sink.expectDelivered(session, byChild('packet', blocked)));
  }
});

describe.each(COLUMNS)('N3 [$column]', ({ mode }) => {
  // The fallback drops packets and then destroys the socket, so the sender is told only at its next call.
  const TCP = inGuest ? 'EPERM' : 'ok';
  // Before Linux 6.5, sendfile passes no LSM hook on the socket, so its packets are dropped likewise.
  const SENDFILE = release().startsWith('6.1.') ? 'ok' : TCP;
  const SOCKETS = [
    { socket: 'TCP', open: ['connect', at('192.0.2.1')], send: 'send', result: TCP },
    { socket: 'TCP over IPv6', open: ['connect', at('2001:db8::1')], send: 'send', result: TCP },
    { socket: 'TCP fed by sendfile', open: ['connect', at('192.0.2.1')], send: 'sendfile', result: SENDFILE },
    { socket: 'UDP', open: ['udp', at('192.0.2.1')], send: 'send', result: 'EPERM' },
  ];
  const CAUSES = [
    {
      cause: 'taint',
      rule: TAINT_RULE.name,
      cut: (session) => session.child('read', secret),
    },
    { cause: 'reload', rule: 'late', cut: () => lab.policy({ rules: [connectRule('late', 'Block')] }) },
  ];

  describe.each(CAUSES)('after the $cause,', ({ rule, cut }) => {
    const sessions = new Map<string, Session>();
    beforeAll(async () => {
      await lab.policy({ rules: [TAINT_RULE] });
      for (const { socket, open, send } of SOCKETS) {
        const session = await lab.session(mode);
        await sink.expectDelivered(session, byAgent(open, send));
        sessions.set(socket, session);
      }
      for (const session of cut.length > 0 ? sessions.values() : [undefined]) await cut(session);
    });
    afterAll(() => Promise.all([...sessions.values()].map((session) => session.close())));

    test.each(SOCKETS)('an open socket sends nothing more: $socket', async ({ socket, open, send, result }) => {
      const session = sessions.get(socket)!;
      await control.self(open);
      expect(await sink.expectStopped(session, control, byAgent(send))).toBe(result);
      expect(await session.alert(rule)).toMatchObject({ outcome: 'refused', syscall: { resource: open[1] } });
    });
  });

  test('an open socket that the rule does not name goes on', async () => {
    await lab.policy();
    const session = await lab.session(mode);
    await sink.expectDelivered(session, byAgent('connect', at('192.0.2.2'), 'send'));
    await lab.policy({ rules: [connectRule('late', 'Block', { cidr: '192.0.2.1/32' })] });
    await sink.expectDelivered(session, byAgent('send'));
  });

  test('limit: a connection that the session accepted goes on after the taint', async () => {
    await lab.policy({ rules: [TAINT_RULE] });
    const [session, address] = [await lab.session(mode), at('192.0.2.1', 7003)];
    await session.self('listen', address);
    await control.self('connect', address);
    expect(await session.self('accept', 'read', secret, 'tell', 'c0de')).toMatchObject({ result: 'ok' });
    expect(await control.self('reply')).toEqual({ result: 'ok', output: 'c0de' });
    await session.close();
  });

  // `agentknox run` passes on no descriptor but the standard three.
  if (mode === 'detected') {
    test('limit: a socket from before the session goes on after the taint', async () => {
      await lab.policy({ rules: [TAINT_RULE] });
      const session = await lab.session(mode, { wrap: [lab.act, 'udp', at('192.0.2.1'), 'exec'] });
      await sink.expectDelivered(session, byAgent('read', secret, 'send'));
    });
  }

  const DROPPED = Object.entries({ send: TCP, sendfile: SENDFILE }).filter(([, result]) => result === 'ok');
  for (const [send] of DROPPED) {
    test.each(['192.0.2.1', '2001:db8::1'])(
      `limit: a refused ${send} to %s succeeds, but its socket is destroyed and lifting the taint sends nothing`,
      async (ip) => {
        await lab.policy({ rules: [TAINT_RULE] });
        const [session, text] = [await lab.session(mode), `held-back-${mode}-${send}-${ip}`];
        expect((await session.self('connect', at(ip), 'read', secret, send, text)).result).toBe('ok');
        expect((await session.self('reply')).result).toBe('ECONNABORTED');
        await lab.daemon.client.untaint(session.id);
        await sink.expectDelivered(session, overTcp(ip));
        expect(sink.heard).not.toContain(text);
      },
    );
  }
});
