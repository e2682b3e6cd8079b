/** For an agent, about its own session. */
import { homedir } from 'node:os';
import { resolve } from 'node:path';
import { z } from 'zod';
import { ASKED_OPS, type ExactAction } from '../../model/approval';
import { REFUSALS_LIMIT } from '../../model/worker';
import { actionOf } from '../commands/approvals';
import { type Tool, tool } from './tool';

const ACTION = {
  op: z.enum(ASKED_OPS).exclude(['tool', 'mcp', 'expose']).default('exec'),
  args: z
    .array(z.string())
    .min(1)
    .describe(
      'For exec, the words of one command, with no shell syntax. For rename, the old and the new path. ' +
        'For connect, IP:PORT or a socket path. For listen, IP:PORT. For resolve, a host name. Otherwise one path.',
    ),
  cwd: z.string().optional().describe("The working directory. By default, this server's."),
};

function exactAction({ op, args, cwd = '.' }: z.output<z.ZodObject<typeof ACTION>>): ExactAction {
  const expand = (path: string): string => path.replace(/^~(?=\/|$)/, homedir);
  const directory = resolve(expand(cwd));
  const namesFiles = !['exec', 'connect', 'resolve', 'listen'].includes(op);
  return actionOf(namesFiles ? args.map((path) => resolve(directory, expand(path))) : args, { op, cwd: directory });
}

export const WORKER_TOOLS: Tool[] = [
  tool(
    'why_blocked',
    {
      description:
        'Call this after "Operation not permitted", or a command that was killed. ' +
        "Lists this session's latest refusals, newest first, each with its rule and the rule's reason. " +
        'One whose outcome is "happened" or "dry-run" met the rule, and was not stopped.',
      input: { limit: z.int().min(1).max(REFUSALS_LIMIT).default(5) },
    },
    ({ worker }, { limit }) => worker.refusals(limit),
  ),
  tool(
    'would_allow',
    {
      description: 'What the rules would say now if a command of this session did this. Nothing is run.',
      input: ACTION,
    },
    ({ worker }, given) => worker.predict(exactAction(given)),
  ),
  tool(
    'request_approval',
    {
      description:
        'Asks the user to approve an action that an Ask rule covers, and returns at once. ' +
        'Once my_session shows it approved, exactly that action passes.',
      input: { ...ACTION, note: z.string().optional().describe('Why it is needed. The user reads this.') },
      changes: 'adds',
    },
    ({ worker }, given) => worker.request(exactAction(given), given.note),
  ),
  tool('my_session', { description: "This session's state, approvals and grants." }, ({ worker }) => worker.session()),
];
