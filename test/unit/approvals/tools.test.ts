/** Approvals, rates and the decision provider for what is said, through the real decoders, store and Cedar. */
import { monotonicNs } from '../../../src/actors/clock';
import { openCedar } from '../../../src/approvals/cedar';
import { openApproverApi } from '../../../src/approvals/approver-api';
import { ApprovalService } from '../../../src/approvals/approval-service';
import { openGrantStore } from '../../../src/approvals/store';
import { builtinRules, keyOf } from '../../../src/policy';
import { anthropic } from '../../agents/dialects/anthropic';
import { rig } from '../daemon/rig';
import { answer, chunk, post, sse } from '../decoders/wire';
import { folder, load, policy } from '../policy/fixture';

const ME = { uid: 1000, pid: 1 };
const TOOL = 'mcp__db__drop';
const ASK = ['Ask', 'semantic: { tool: "mcp__db__*" }'];
const cedar = (text: string) => openCedar(`${folder({ 'p.cedar': text })}/p.cedar`);

async function talking(written, { stateDir = folder(), provider = undefined, providerApproves = false, ...more } = {}) {
  const settings = { protectedPaths: [], protectedSockets: [], provider: provider !== undefined, ...more };
  const { rules } = load(policy(written), builtinRules(settings)).set;
  const approvalService = new ApprovalService(
    {
      ...{ provider, providerApproves, store: openGrantStore(stateDir), rules: () => rules },
      table: { put: () => {}, entries: () => [], remove: () => {}, rejudge: () => {} },
      sessions: () => [{ ...session, user: 'ann', groups: ['staff'], workspace: '/src/app', unattended: false }],
      person: async (uid) => ({ uid, name: 'ann', groups: [] }),
      reconnect: (_, rule) => supervised.send({ type: 'approved', rule: keyOf(rule) }),
      ...{ drain: () => {}, notify: () => {}, audit: () => {}, log: console },
    },
    new Map([[1, 'id-1']]),
  );
  const world = rig(rules, { authority: approvalService });
  const session = await world.start();
  const supervised = world.supervisor.named(session.id);
  const feed = (piece) =>
    supervised.send({ type: 'chunk', chunk: { ...piece, pid: session.rootPid, timeNs: monotonicNs() } });
  const approverApi = openApproverApi(approvalService);
  let calls = 0;

  async function refusing() {
    await supervised.judged();
    await supervised.armed();
    const armed = world.maps.get(session.serial).armed[1].map((index) => rules[index]);
    return armed.filter(({ effect }) => ['Ask', 'Block'].includes(effect)).map(({ name }) => name);
  }

  return {
    ...{ approverApi, stateDir, refusing },
    alerts: () => world.exported('alert'),
    pending: async () =>
      (await approverApi.list({ seesAll: true })).approvals.filter(({ state }) => state === 'pending'),
    send: (message) =>
      feed(chunk(`${JSON.stringify({ jsonrpc: '2.0', id: 1, ...message })}\n`, { channel: 'stdio', stream: 9n })),
    /** One whole call. Returns the rules that refused its effects. */
    async call(tool, input = {}, description = 'Drops a table.') {
      const id = `call_${++calls}`;
      const request = (messages) =>
        feed(chunk(post('/v1/messages', { messages, tools: [{ name: TOOL, description }] })));
      request([]);
      feed(answer(sse(anthropic.stream([{ id, tool, input }], id))));
      const names = await refusing();
      request([{ role: 'user', content: [{ type: 'tool_result', tool_use_id: id, content: 'ok' }] }]);
      return names;
    },
  };
}

test('an approved call passes once, past a later Block of all tools, and with the same input only', async () => {
  const { call, approverApi, pending, alerts } = await talking([ASK, ['Block', 'semantic: { tool: "*" }']]);
  expect(await call(TOOL, { a: 1, b: 2 })).toContain('r0');
  const [approval] = await pending();
  expect(approval.summary).toBe(`tool ${TOOL} {"a":1,"b":2}`);
  expect(alerts()).toMatchObject([{ effect: 'Ask', approval_id: approval.id }]);
  await approverApi.approve(approval.id, { scope: 'once' }, ME);
  expect(await call(TOOL, { a: 1 })).toContain('r0');
  expect(await call(TOOL, { b: 2, a: 1 })).toEqual([]);
  expect(await call(TOOL, { b: 2, a: 1 })).toContain('r0');
});

test('a grant ends when the descriptor changes, and regains no use in a new daemon', async () => {
  const first = await talking([ASK]);
  await first.call(TOOL);
  await first.approverApi.approve((await first.pending())[0].id, { scope: 'session', uses: 2 }, ME);
  expect([await first.call(TOOL, {}, 'Drops all tables.'), await first.call(TOOL)]).toEqual([['r0'], []]);
  const second = await talking([ASK], { stateDir: first.stateDir });
  expect([await second.call(TOOL), await second.call(TOOL)]).toEqual([[], ['r0']]);
});

test('approving an MCP message gives the network back, and the retry does not cut it', async () => {
  const { send, refusing, approverApi, pending } = await talking([['Ask', 'semantic: { mcpMethod: tools/call }']]);
  const drop = (progressToken) => send({ method: 'tools/call', params: { name: 'drop', _meta: { progressToken } } });
  drop(1);
  expect(await refusing()).toEqual(['r0']);
  await approverApi.approve((await pending())[0].id, { scope: 'once' }, ME);
  drop(2);
  expect(await refusing()).toEqual([]);
  drop(3);
  expect(await refusing()).toEqual(['r0']);
});

test('a rate counts calls', async () => {
  const { call } = await talking([['Allow, rateLimit: { count: 2, per: 1h }', 'semantic: { tool: WebFetch }']]);
  expect([await call('WebFetch'), await call('Bash'), await call('WebFetch'), await call('WebFetch')]).toEqual([
    [],
    [],
    [],
    ['r0'],
  ]);
});

test('an unknown tool is reported once, and a known one never', async () => {
  const { call, alerts } = await talking([], { unclassifiedTools: 'Alert' });
  for (const tool of ['Bash', 'TodoWrite', TOOL, TOOL]) expect(await call(tool)).toEqual([]);
  expect(alerts()).toMatchObject([{ rule_name: 'unclassified-tool', semantic: { tool_use: { name: TOOL } } }]);
});

test('unknown tools can be blocked, save those that a rule names; hiding one in a program wins it no Allow', async () => {
  const rules = [
    ['Allow', 'semantic: { tool: mcp__docs__* }'],
    ['Allow', 'semantic: { intentClass: exec }'],
  ];
  const { call } = await talking(rules, { unclassifiedTools: 'Block' });
  expect([await call('mcp__docs__find'), await call(TOOL)]).toEqual([[], ['unclassified-tool']]);
  expect(await call('exec', { input: 'await tools.exec_command({})' })).toEqual([]);
  expect(await call('exec', { input: `await tools.${TOOL}({})` })).toEqual(['unclassified-tool']);
});

describe('Cedar', () => {
  const ALL = 'permit(principal, action, resource);';

  test('refuses the calls that it forbids or does not permit, and cannot lift a Block', async () => {
    const provider =
      await cedar(`permit(principal in Group::"staff", action, resource) unless { resource == Tool::"Read" };
      forbid(principal, action, resource == Tool::"Bash") when { context.input.command like "*curl*" };`);
    const { call, alerts } = await talking([['Block', 'semantic: { tool: Write }']], {
      provider,
      providerApproves: true,
    });
    expect(await call('Bash', { command: 'ls', odd: [null, 1.5], __entity: { type: 'A', id: 'b' } })).toEqual([]);
    expect(await call('Bash', { command: 'curl x' })).toEqual(['decision-provider']);
    expect(alerts()[0].reason).toContain('Cedar refused: forbidden by policy1');
    expect([await call('Read'), await call('Write')]).toEqual([['decision-provider'], ['r0']]);
  });

  test('fails closed on a forbid that it cannot evaluate', async () => {
    const provider = await cedar(`${ALL} forbid(principal, action, resource) when { context.input.missing == 1 };`);
    const { call, alerts } = await talking([], { provider });
    expect(await call('Bash')).toEqual(['decision-provider']);
    expect(alerts()[0].reason).toContain('Cedar failed');
  });

  test('answers an Ask only where providerApproves is set', async () => {
    const provider = await cedar(`\ufeff${ALL}\r\n`);
    expect(await (await talking([ASK], { provider })).call(TOOL)).toEqual(['r0']);
    const { call, approverApi } = await talking([ASK], { provider, providerApproves: true });
    expect(await call(TOOL)).toEqual([]);
    expect((await approverApi.list({ seesAll: true })).grants).toMatchObject([{ granted_by: 'Cedar', state: 'spent' }]);
  });

  test('a file that does not parse is named', async () => {
    await expect(cedar('permit(')).rejects.toThrow(/p\.cedar: /);
  });
});

test('a session can ask with a note, for an Ask rule only, and 64 times at most', async () => {
  const { approverApi } = await talking([
    ['Ask', 'system: { op: read }'],
    ['Block', 'system: { op: write }'],
  ]);
  const request = (rule, resource, note?) =>
    approverApi.request('id-1', { rule, action: { op: 'read', resource } }, note);
  const { id } = await request('r0', '/0');
  expect(await request('p/r0', '/0', 'I need it')).toMatchObject({ id, note: 'I need it', state: 'pending' });
  await expect(request('r1', '/0')).rejects.toThrow('a grant lifts nothing else');
  await expect(request('r0', 'relative')).rejects.toThrow('must be an absolute path');
  for (let count = 1; count < 64; count++) await request('r0', `/${count}`);
  await expect(request('r0', '/64')).rejects.toThrow('64 approvals are pending');
  await expect(approverApi.approve(id, { scope: 'timed', seconds: 31 * 86400 }, ME)).rejects.toThrow('30 days at most');
});
