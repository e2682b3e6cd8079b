/** For a caller in no session, about the sessions that its user may see. */
import { z } from 'zod';
import { ORDER_NAMES, ORDERS } from '../../model/orders';
import { termsOf } from '../commands/approvals';
import { type Tool, tool } from './tool';

const idOf = (what: string): { id: z.ZodString } => ({ id: z.string().describe(`The id of ${what}, or its start.`) });
const SESSION = idOf('a session');

export const READING_TOOLS: Tool[] = [
  tool('status', { description: "The daemon's backend, policies and lost events." }, (client) => client.status()),
  tool('list_sessions', { description: 'Agent sessions, live and recently ended.' }, (client) => client.sessions()),
  tool(
    'inspect_session',
    { description: "A session's states, armed rules and processes.", input: SESSION },
    (client, { id }) => client.inspect(id),
  ),
  tool(
    'list_alerts',
    { description: 'The latest alerts, oldest first.', input: { limit: z.int().min(1).max(200).default(20) } },
    async (client, { limit }) => (await client.recent('alert', limit)).map(({ json }): unknown => JSON.parse(json)),
  ),
  tool(
    'explain',
    {
      description: 'Why one decision fell as it did.',
      input: { id: z.string().describe("An alert's whole id, or a session's for its latest alert.") },
    },
    (client, { id }) => client.history.explain(id),
  ),
  tool('list_rules', { description: 'The rules in force, and when each is enforced.' }, (client) => client.rules()),
  tool('list_approvals', { description: 'Approvals and grants, in every state.' }, (client) => client.approvals()),
];

const changes = 'destroys';
const APPROVAL = idOf('an approval');
const TERMS = {
  for: z.string().optional().describe('For a time, such as 10m.'),
  session: z.boolean().optional().describe('Until the session ends.'),
  workspace: z.boolean().optional().describe('For every session in the workspace.'),
};

export const CHANGING_TOOLS: Tool[] = [
  ...ORDER_NAMES.map((order) =>
    tool(
      `${order}_session`,
      { description: `Use this to ${ORDERS[order].does}.`, input: SESSION, changes },
      (client, { id }) => client[order](id),
    ),
  ),
  tool(
    'approve',
    { description: 'Approves a pending action, by default for one use.', input: { ...APPROVAL, ...TERMS }, changes },
    (client, { id, ...given }) => client.approve(id, termsOf(given)),
  ),
  tool('deny', { description: 'Denies a pending action.', input: APPROVAL, changes }, (client, { id }) =>
    client.deny(id),
  ),
  tool('revoke', { description: 'Ends a grant.', input: idOf('a grant'), changes }, (client, { id }) =>
    client.revoke(id),
  ),
];
