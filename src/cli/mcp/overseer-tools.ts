/** For a caller in no session, about the sessions that its user may see. */
import { z } from 'zod';
import type { Client } from '../../control/client';
import { ORDER_NAMES, ORDERS } from '../../model/orders';
import { termsOf } from '../commands/approvals';
import { type Tool, tool } from './tool';

type Use = <T>(ask: (client: Client) => Promise<T>) => Promise<T>;

const idOf = (what: string): { id: z.ZodString } => ({ id: z.string().describe(`The id of ${what}, or its start.`) });
const SESSION = idOf('a session');

export function readingTools(use: Use): Tool[] {
  return [
    tool('status', { description: "The daemon's backend, policies and lost events." }, () =>
      use((client) => client.status()),
    ),
    tool('list_sessions', { description: 'Agent sessions, live and recently ended.' }, () =>
      use((client) => client.sessions()),
    ),
    tool(
      'inspect_session',
      { description: "A session's states, armed rules and processes.", input: SESSION },
      ({ id }) => use((client) => client.inspect(id)),
    ),
    tool(
      'list_alerts',
      { description: 'The latest alerts, oldest first.', input: { limit: z.int().min(1).max(200).default(20) } },
      ({ limit }) =>
        use(async (client) => (await client.recent('alert', limit)).map(({ json }): unknown => JSON.parse(json))),
    ),
    tool(
      'explain',
      {
        description: 'Why one decision fell as it did.',
        input: { id: z.string().describe("An alert's whole id, or a session's for its latest alert.") },
      },
      ({ id }) => use((client) => client.history.explain(id)),
    ),
    tool('list_rules', { description: 'The rules in force, and when each is enforced.' }, () =>
      use((client) => client.rules()),
    ),
    tool('list_approvals', { description: 'Approvals and grants, in every state.' }, () =>
      use((client) => client.approvals()),
    ),
  ];
}

export function changingTools(use: Use): Tool[] {
  const changes = 'destroys';
  const approval = idOf('an approval');
  const terms = {
    for: z.string().optional().describe('For a time, such as 10m.'),
    session: z.boolean().optional().describe('Until the session ends.'),
    workspace: z.boolean().optional().describe('For every session in the workspace.'),
  };
  return [
    ...ORDER_NAMES.map((order) =>
      tool(
        `${order}_session`,
        { description: `Use this to ${ORDERS[order].does}.`, input: SESSION, changes },
        ({ id }) => use((client) => client[order](id)),
      ),
    ),
    tool(
      'approve',
      { description: 'Approves a pending action, by default for one use.', input: { ...approval, ...terms }, changes },
      ({ id, ...given }) => use((client) => client.approve(id, termsOf(given))),
    ),
    tool('deny', { description: 'Denies a pending action.', input: approval, changes }, ({ id }) =>
      use((client) => client.deny(id)),
    ),
    tool('revoke', { description: 'Ends a grant.', input: idOf('a grant'), changes }, ({ id }) =>
      use((client) => client.revoke(id)),
    ),
  ];
}
