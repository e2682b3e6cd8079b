/**
 * People's side of approvals: who may see and decide what. Each call looks its caller up, and then runs without
 * yielding.
 */
import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import type { Approval, ApprovalPort, Decider, Proposal } from '../model/approval';
import type { Rights, Terms, Viewer } from '../model/approval';
import { Refusal } from '../model/refusal';
import { isGrantable } from '../policy';
import { actionSchema, checked, isSaid, normalized } from './action';
import { PENDING_LIMIT } from './inbox';
import { subjectFor } from './ledger';
import { LONGEST_SECONDS, questionOf, type ApprovalService, type Order } from './approval-service';
import type { Holder, Person } from './ports';
import { objectionOf } from './provider';

const uses = z.int().min(1).max(1_000_000).optional();
const seconds = z.number().positive().max(LONGEST_SECONDS, 'a grant lasts 30 days at most');
const termsSchema: z.ZodType<Terms> = z.discriminatedUnion('scope', [
  z.strictObject({ scope: z.enum(['once', 'workspace']) }),
  z.strictObject({ scope: z.literal('timed'), seconds, uses }),
  z.strictObject({ scope: z.literal('session'), uses }),
]);
const SCOPES = ['once', 'timed', 'session', 'workspace'] as const;
const ATTENDANTS = { max: 1024, ttl: 60_000 };
const noteSchema = z.string().max(1024, 'a note has 1,024 characters at most').optional();

/** Root is always an approver, since it could change the setting. */
function isApprover(approvers: string[] | undefined, { uid, name, groups }: Person, owner: number): boolean {
  const names = [name, String(uid), ...groups.map((group) => `@${group}`)];
  return uid === 0 || (approvers?.length ? approvers.some((entry) => names.includes(entry)) : uid === owner);
}

function pick<T extends { id: string }>(what: string, items: T[], prefix: string): T {
  const wanted = prefix.trim().toLowerCase();
  if (!wanted) throw new Refusal('invalid', `the ${what}'s id is empty`);
  const [found, ...others] = items.filter(({ id }) => id.startsWith(wanted));
  if (!found) throw new Refusal('not-found', `no ${what} "${wanted.slice(0, 64)}"`);
  if (others.length > 0) throw new Refusal('invalid', `"${wanted}" fits ${others.length + 1} ${what}s`);
  return found;
}

export function openApproverApi(approvalService: ApprovalService): ApprovalPort {
  const { ports, inbox, ledger } = approvalService;
  const decides = (person: Person, owner: number): boolean => isApprover(ports.approvers, person, owner);

  /** They call every second, and a look-up starts programs. To approve, they are looked up afresh. */
  const attendants = new LRUCache<number, Person>({ ...ATTENDANTS, fetchMethod: (uid) => ports.person(uid) });

  /** The items that the person owns or may decide. Others are treated as if they did not exist. */
  function within<T extends { uid: number }>(person: Person, items: T[]): T[] {
    return items.filter(({ uid }) => uid === person.uid || decides(person, uid));
  }

  async function identify({ uid }: Decider): Promise<Person> {
    const person = await ports.person(uid);
    ports.drain();
    return person;
  }

  function openApproval(person: Person, id: string): [Approval, Holder] {
    const approval = pick('approval', within(person, inbox.list()), id);
    const session = approvalService.holder(approval.session_id);
    if (approval.state === 'approved') {
      throw new Refusal('conflict', `approval ${approval.id} was given already, as grant ${approval.grant_id}`);
    }
    if (!session || approval.state === 'expired') {
      throw new Refusal('conflict', `approval ${approval.id} has expired: its session or its rule has gone`);
    }
    return [approval, session];
  }

  /** Completes a proposal from the session, and finds the Ask rule that it is about. */
  function read(session: Holder, { rule: name, action: given }: Proposal): Pick<Order, 'rule' | 'action'> {
    const cwd = given?.op === 'exec' ? { cwd: given.cwd ?? session.workspace } : {};
    const written = normalized(checked(actionSchema, { ...given, ...cwd }));
    const action = isSaid(written) ? written : { ...written, uid: written.uid ?? session.uid };
    const named = ports.rules().filter((rule) => [rule.name, `${rule.policy}/${rule.name}`].includes(name));
    const rule = named.map((each) => approvalService.askingRule(subjectFor(each, action))).find(Boolean);
    if (named.length === 0) throw new Refusal('not-found', `no rule "${String(name).slice(0, 64)}"`);
    if (!rule) {
      const cause = named.some(isGrantable)
        ? `is not about op ${action.op}`
        : 'is no Ask, and a grant lifts nothing else';
      throw new Refusal('forbidden', `rule "${name}" ${cause}`);
    }
    if (named.some((other) => isGrantable(other) && other.policy !== rule.policy)) {
      throw new Refusal('invalid', `several policies have a rule "${name}". Write POLICY/${name}`);
    }
    return { rule, action };
  }

  /** Why this person may not grant it, if they may not. */
  function refusalOf(
    asked: Pick<Order, 'session' | 'rule' | 'action'>,
    scope: string,
    person: Person,
  ): string | undefined {
    const { session, rule, action } = asked;
    if (rule.addsWorkspace && scope !== 'session') return 'a workspace is added for the whole session';
    if (rule.remember && session.workspace && scope !== 'workspace') return 'the answer is kept for the workspace';
    if (!decides(person, session.uid))
      return `${person.name} is not among the approvers: ${ports.approvers?.join(', ')}`;
    return objectionOf(ports.provider, { ...questionOf('approve', session, action), user: person, rule, scope });
  }

  function sign(order: Omit<Order, 'by'>, person: Person, by: Decider): string {
    const terms = checked(termsSchema, order.terms);
    const refusal = refusalOf(order, terms.scope, person);
    if (refusal) throw new Refusal('forbidden', refusal);
    return approvalService.issue({ ...order, terms, by: person.name }, by);
  }

  function mayReopen(person: Person, { uid, decided_by }: Approval): boolean {
    return decides(person, uid) || decided_by === person.name;
  }

  function scopesOf(asked: Pick<Order, 'session' | 'rule' | 'action'>, person: Person): Terms['scope'][] {
    const possible = SCOPES.filter((scope) => scope !== 'workspace' || asked.session.workspace);
    return possible.filter((scope) => !refusalOf(asked, scope, person));
  }

  function rightsOf(person: Person): Rights {
    const rights: Rights = { approve: {}, deny: [], reopen: [], revoke: [] };
    for (const approval of within(person, inbox.list())) {
      const { id, state, action } = approval;
      if (state !== 'pending' && state !== 'denied') continue;
      const [session, rule] = [approvalService.holder(approval.session_id), approvalService.askingRule(approval)];
      if (!session || !rule) continue;
      if (state === 'denied') {
        if (mayReopen(person, approval)) rights.reopen.push(id);
        continue;
      }
      rights.approve[id] = scopesOf({ session, rule, action }, person);
      rights.deny.push(id);
    }
    const live = within(person, ledger.list()).filter(({ state }) => state === 'active' || state === 'suspended');
    return { ...rights, revoke: live.map(({ id }) => id) };
  }

  function expireUnasked(): void {
    for (const approval of inbox.list()) {
      if (approval.state === 'pending' && !approvalService.askingRule(approval))
        inbox.settle(approval, { state: 'expired' });
    }
  }

  return {
    mayDecide: async (uid, owner) => decides(await ports.person(uid), owner),
    async list({ uid, seesAll }: Viewer) {
      const person = seesAll || uid === undefined ? undefined : await ports.person(uid);
      const visible = <T extends { uid: number }>(items: T[]): T[] =>
        person ? within(person, items) : seesAll ? items : [];
      ports.drain();
      expireUnasked();
      return structuredClone({ approvals: visible(inbox.list()), grants: visible(ledger.list()) });
    },
    async attend(id, present, by) {
      const person = await attendants.forceFetch(by.uid);
      const session = pick('live session', within(person, ports.sessions()), id);
      if (session.unattended || !decides(person, session.uid)) return [];
      approvalService.holds.attend(session, present);
      expireUnasked();
      return inbox.pendingIn(session.id).flatMap((approval) => {
        const rule = approvalService.askingRule(approval);
        if (!rule) return [];
        return { approval: { ...approval }, scopes: scopesOf({ session, rule, action: approval.action }, person) };
      });
    },
    async approve(id, terms, by) {
      const person = await identify(by);
      expireUnasked();
      const [approval, session] = openApproval(person, id);
      const rule = approvalService.askingRule(approval);
      if (!rule) throw new Refusal('conflict', `rule "${approval.rule_name}" no longer asks`);
      const fixed = rule.addsWorkspace ? 'session' : rule.remember && session.workspace ? 'workspace' : undefined;
      const granted: Terms = fixed ? { scope: fixed } : terms;
      const token = sign(
        { session, rule, action: approval.action, terms: granted, approvalId: approval.id },
        person,
        by,
      );
      if (rule.addsWorkspace) await ports.addWorkspace(session.id, approval.action.resource);
      return approvalService.redeem(token, session, by);
    },
    async deny(id, by) {
      const person = await identify(by);
      const [approval] = openApproval(person, id);
      if (approval.state === 'denied') return { ...approval };
      const { policy_name, rule_name, action } = approval;
      inbox.settle(approval, { state: 'denied', decided_by: person.name });
      approvalService.record('approval.deny', approval, by, { id: approval.id, policy_name, rule_name, action });
      return { ...approval };
    },
    async reopen(id, by) {
      const person = await identify(by);
      const [approval, session] = openApproval(person, id);
      if (approval.state !== 'denied') return { ...approval };
      if (!mayReopen(person, approval)) {
        throw new Refusal('forbidden', `only an approver or ${approval.decided_by} may take this denial back`);
      }
      approvalService.reopen(approval, session, by);
      return { ...approval };
    },
    rights: async (uid) => rightsOf(await ports.person(uid)),
    async revoke(id, by) {
      const grant = pick('grant', within(await identify(by), ledger.list()), id);
      ledger.revoke(grant.id);
      if (grant.state !== 'revoked')
        approvalService.record('grant.revoke', grant, by, { id: grant.id, used: grant.used });
      return { ...grant, state: 'revoked' };
    },
    async issue(id, proposal, terms, by) {
      const person = await identify(by);
      const session = pick('live session', within(person, ports.sessions()), id);
      const asked = read(session, proposal);
      // A grant of the first change alone would leave the operation half done.
      if (asked.rule.addsWorkspace)
        throw new Refusal('invalid', 'approve the request, or start the session with --workspace');
      return { token: sign({ session, ...asked, terms }, person, by) };
    },
    async redeem(id, token, by) {
      const person = await identify(by);
      const session = pick('live session', within(person, ports.sessions()), id);
      try {
        return approvalService.redeem(token.trim(), session, by);
      } catch (error) {
        approvalService.record('grant.refuse', { ...session, session_id: session.id }, by, {
          cause: (error as Error).message,
        });
        throw error;
      }
    },
    request: (id, proposal, note) =>
      Promise.resolve().then(() => {
        ports.drain();
        const session = approvalService.holder(id);
        if (!session) throw new Refusal('not-found', 'the session has ended');
        const { rule, action } = read(session, proposal);
        const approval = approvalService.raise(session, rule, action, note ? { note: checked(noteSchema, note) } : {});
        if (approval) return { ...approval };
        const cause = session.unattended ? 'nobody is there to ask' : `${PENDING_LIMIT} approvals are pending already`;
        throw new Refusal('conflict', cause);
      }),
  };
}
