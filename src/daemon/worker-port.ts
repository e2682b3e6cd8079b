/** Answers a session's questions about itself. */
import { isDeepStrictEqual } from 'node:util';
import { factsOf } from '../actors/session/snapshot';
import type { Supervisor } from '../actors/supervisor';
import { actionSchema, checked, isSaid, normalized } from '../approvals/action';
import type { ControlPorts } from '../control/ports';
import { describeAlert } from '../history/describe';
import { destinationOf, type ExactAction } from '../model/approval';
import type { Fact, Operation } from '../model/operation';
import { Refusal } from '../model/refusal';
import { EFFECTS, refuses } from '../model/verdict';
import type { OwnRefusal, OwnSession, Prediction, WorkerPort } from '../model/worker';
import { decide } from '../policy';
import type { Parts } from './parts';

/** The decisions that the kernel would take, if a child of the agent did it. */
function operationsFor(action: ExactAction, taint: Fact[]): Operation[] {
  const { op, resource, other_path: other, argv, also_reads } = action;
  const facts: Fact[] = ['child', ...taint];
  if (op === 'tool' || op === 'mcp' || op === 'expose') return [];
  if (op === 'resolve') return [{ action: op, hosts: [{ name: resource, trusted: true }], facts }];
  if (op === 'listen' || (op === 'connect' && !resource.startsWith('unix:')))
    return [{ action: op, ...destinationOf(resource), facts }];
  const path = op === 'connect' ? resource.slice('unix:'.length) : resource;
  const first: Operation = { action: op, path, invoked: argv?.[0], argv, facts: [...facts, 'preexisting'] };
  if (other) return [first, { action: 'write', path: other, facts }];
  return also_reads ? [first, { ...first, action: 'read' }] : [first];
}

function isSameAction(a: ExactAction, b: ExactAction): boolean {
  const keys = ['op', 'resource', 'other_path', 'also_reads', 'argv', 'cwd'] as const;
  return keys.every((key) => isDeepStrictEqual(a[key], b[key]));
}

export function workerPort(
  { kernel, generations, config }: Parts,
  supervisor: Supervisor,
  { approvals, history }: Pick<ControlPorts, 'approvals' | 'history'>,
): WorkerPort {
  async function session(id: string): Promise<OwnSession> {
    const view = supervisor.view(supervisor.named(id));
    const all = await approvals.list({ uid: view.uid, seesAll: false });
    return {
      session: view,
      approvals: all.approvals.filter(({ session_id }) => session_id === id),
      grants: all.grants.filter(({ session_id, uid, workspace }) =>
        session_id ? session_id === id : uid === view.uid && workspace === view.workspace,
      ),
    };
  }

  async function refusals(id: string, limit: number): Promise<OwnRefusal[]> {
    const log = history(() => true);
    const { records } = await log.events(id, { kinds: ['alert'], verdicts: EFFECTS.filter(refuses), offset: -limit });
    const alerts = records.flatMap((record) => (record.kind === 'alert' ? [record.data] : [])).reverse();
    const found: OwnRefusal[] = [];
    for (const alert of alerts) {
      const { alert_id, time, effect, outcome, rule_name, approval_id } = alert;
      const { rule, states } = await log.explain(alert_id);
      const what = describeAlert(alert);
      found.push({ alert_id, time, what, effect, outcome, rule_name, reason: rule?.reason, states, approval_id });
    }
    return found;
  }

  async function predict(id: string, given: ExactAction): Promise<Prediction> {
    const action = checked(actionSchema, given);
    if (isSaid(action)) throw new Refusal('invalid', 'only an operation on a file, a program or the network');
    const { grants } = await session(id);
    const { snapshot } = supervisor.named(id);
    const [set, profile] = [generations.live()[0]?.set, snapshot.context.profile];
    if (!set || !profile) throw new Refusal('conflict', 'the session is still starting. Try again');
    const facts = factsOf(snapshot, profile);
    const { effect, rule: index = -1 } = operationsFor(action, facts.taint)
      .map((operation) => decide(set, facts, operation))
      .reduce((kept, next) => (EFFECTS.indexOf(next.effect) > EFFECTS.indexOf(kept.effect) ? next : kept));
    const { name: rule_name, policy: policy_name, reason } = set.rules[index] ?? {};
    const grant = grants.find(
      (each) =>
        effect === 'Ask' &&
        each.state === 'active' &&
        each.rule_name === rule_name &&
        each.policy_name === policy_name &&
        isSameAction(each.action, normalized(action)),
    );
    const allowed = !refuses(effect) || grant !== undefined || config.dryRun;
    return { allowed, effect, rule_name, policy_name, reason, grant_id: grant?.id };
  }

  return {
    idOf(pid) {
      // The session's start may still be in the rings.
      kernel.drain();
      return supervisor.find(kernel.sessionOf(pid)?.serial ?? 0)?.snapshot.context.session.id;
    },
    session,
    refusals,
    predict,
    async request(id, action, note) {
      const { allowed, effect, rule_name, policy_name } = await predict(id, action);
      if (allowed) throw new Refusal('conflict', 'this is allowed already, and needs no approval');
      if (effect !== 'Ask') {
        throw new Refusal('forbidden', `rule "${rule_name}" is a ${effect}, which no approval lifts`);
      }
      return approvals.request(id, { rule: `${policy_name}/${rule_name}`, action }, note);
    },
  };
}
