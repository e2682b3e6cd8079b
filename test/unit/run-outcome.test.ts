import { followSession } from '../../src/cli/run/outcome';
import { summarize } from '../../src/cli/run/summary';

test('a refusal that follows a flood of alerts is still told, and so is the number left out', async () => {
  const alert = (alert_id: number, rule_name: string, effect: string) => {
    const syscall = { verdict: effect, operation: 'read', resource: '/key' };
    const fields = { session_id: 's', outcome: 'refused', reason: `rule "${rule_name}" matched`, syscall };
    return { json: JSON.stringify({ alert_id, rule_name, effect, ...fields }) };
  };
  const alerts = [...Array.from({ length: 10_005 }, (_, n) => alert(n, 'noisy', 'Alert')), alert(-1, 'late', 'Block')];
  const client = {
    stream: () => alerts,
    wait: async () => {},
    inspect: async () => ({ session: { blocks: 1 } }),
    recent: async () => alerts.slice(-1024),
  };
  const outcome = await (await followSession(client, 's'))();
  expect(outcome.alerts_omitted).toBe(5);
  expect(summarize(outcome)).toEqual(['refused: read /key', '  by rule late', expect.stringMatching(/^5 more alerts/)]);
});
