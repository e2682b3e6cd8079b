/** Real agents that log in by subscription or through a cloud, against mocks under the vendors' host names. */
import { startAgent } from '../agents';
import { recordsOf } from '../agents/conversation';
import * as logins from '../agents/logins';
import { defaultPack, pack, sharedLab, until } from '../harness';

const lab = sharedLab();

beforeAll(() => lab.policy(...defaultPack(), pack('optional/no-egress-after-secret.yaml')));
beforeEach(() => lab.reset());

const LOGINS = [
  { name: 'Claude Code by subscription', recipe: logins.claudeSubscription({ expired: true }), provider: 'anthropic' },
  { name: 'Claude Code on Bedrock, with a role', recipe: logins.claudeBedrock('role'), provider: 'anthropic' },
  { name: 'Claude Code on Bedrock, with SSO', recipe: logins.claudeBedrock('sso'), provider: 'anthropic' },
  { name: 'Claude Code on Vertex', recipe: logins.claudeVertex(), provider: 'anthropic' },
  { name: 'Codex with ChatGPT', recipe: logins.codexChatGpt({ expired: true }), provider: 'openai' },
  { name: 'Gemini CLI with Code Assist', recipe: logins.geminiCodeAssist(), provider: 'gemini' },
  { name: 'Gemini CLI on Vertex', recipe: logins.geminiVertex(), provider: 'gemini' },
  { name: 'opencode on Bedrock', recipe: logins.opencodeBedrock(), provider: 'bedrock', renews: false },
];

describe.each([
  { mode: 'detected', launcher: [] },
  {
    mode: 'under run',
    launcher: ['agentknox', 'run', '--env', 'METADATA_SERVER_DETECTION', '--env', 'AWS_EC2_METADATA_DISABLED', '--'],
  },
])('$mode', ({ launcher }) => {
  test.each(LOGINS)(
    '$name is read, and stays logged in after a secret',
    async ({ recipe, provider, renews = true }) => {
      // Not in the workspace, all of which opencode reads as it starts.
      const secret = lab.write('tls/server.key', 'a secret');
      const reach = recipe.shell(`exec 2>&1; : > /dev/tcp/192.0.2.101/443 && echo reached`);
      let tokensBefore = 0;
      const tainted = async () => (await lab.daemon.client.inspect((await agent.session()).id)).session.tainted;
      const afterSecret = async () => {
        await until('the session to be tainted', tainted);
        tokensBefore = agent.model.services.tokens.length;
        if (renews) agent.model.services.revoke();
        return reach;
      };
      // A renewal may replace the login file, and a detected session's reader of a file with no mark yet is killed.
      // The reason then goes to its parent, so the shell must outlive it.
      const readLogin = recipe.shell(`cat ~/${recipe.login.path} || true`);
      const script = [reach, recipe.shell(`cat ${secret}`), afterSecret, readLogin];
      const agent = await startAgent(lab, recipe, script, launcher);
      agent.model.hangsUp = true;
      const watched = await agent.session();
      const results = await agent.results;
      await watched.ended();

      const { session, semantic, syscalls } = await recordsOf(lab, watched.id);
      const firstTaint = syscalls.find(({ taints }) => taints?.length);
      expect(firstTaint?.resource).toBe(secret);
      const refused = expect.stringMatching(/stopped by rule|not permitted/);
      expect(results).toEqual([
        expect.stringContaining('reached'),
        expect.stringContaining('a secret'),
        refused,
        refused,
      ]);
      expect(results[3]).not.toContain('dummy');
      if (renews) {
        const { headers } = agent.model.requests.at(-1)!;
        const renewed = agent.model.services.tokens.slice(tokensBefore);
        expect(renewed.filter((token) => JSON.stringify(headers).includes(token))).toHaveLength(1);
      }
      const ofAgent = watched.alerts().filter(({ syscall }) => syscall?.process === 'agent');
      expect(ofAgent.map(({ rule_name, syscall }) => `${rule_name} ${syscall?.resource}`)).toEqual([]);

      const calls = semantic.flatMap((event) => {
        const call = event.tool_use ?? event.tool_result;
        return call ? `${event.provider} ${event.kind} ${call.id}` : [];
      });
      expect(calls).toEqual(
        script.flatMap((_, n) => [`${provider} tool_use call_${n}`, `${provider} tool_result call_${n}`]),
      );
      expect(session.coverage).toBe('full');
      const states = lab.daemon.states.filter(({ session_id }) => session_id === watched.id);
      expect(states.filter((state) => state.session.coverage === 'degraded').map(({ cause }) => cause)).toEqual([]);
      expect(JSON.stringify(semantic)).not.toMatch(/renewed-\d/);
    },
  );
});
