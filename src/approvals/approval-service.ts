/** The sessions' side of approvals: a refusal raises one, and a signed grant settles it. */
import type { Approval, Claims, Decider, ExactAction } from '../model/approval';
import type { ApprovalRequest, Authority, Grant, Terms } from '../model/approval';
import type { SyscallEvent } from '../model/events';
import { orWarn } from '../model/log';
import { Refusal } from '../model/refusal';
import type { Rule } from '../model/rule';
import { isGrantable, judgesMessages, namesExposure } from '../policy';
import { actionIn, actionSchema, isSaid } from './action';
import { Holds } from './holds';
import { Inbox, newId } from './inbox';
import { Ledger, serves, type Standing, subjectFor } from './ledger';
import type { AuthorityPorts, Holder } from './ports';
import { objectionOf, type Question } from './provider';
import { sign } from './token';

export const LONGEST_SECONDS = 30 * 24 * 3600;
const ONCE_SECONDS = 15 * 60;
/** A session that has more approvals pending than this raises no further notification. */
const ANNOUNCED = 4;

export interface Order {
  session: Holder;
  rule: Rule;
  action: ExactAction;
  terms: Terms;
  /** Who grants it. */
  by: string;
  approvalId?: string;
}

export class ApprovalService implements Authority {
  readonly inbox: Inbox;
  readonly ledger: Ledger;
  readonly holds: Holds;

  /** `living` has the id of each of the kernel's sessions, by serial. */
  constructor(
    readonly ports: AuthorityPorts,
    living: Map<number, string>,
  ) {
    this.holds = new Holds(ports.heldCalls);
    this.inbox = new Inbox(ports, [...living.values()], (approval) => this.holds.release(approval));
    const standing: Standing = {
      asks: (subject) => this.askingRule(subject) !== undefined,
      isDenied: (session, subject) => this.inbox.find(session.id, subject)?.state === 'denied',
    };
    this.ledger = new Ledger(ports, standing, living);
  }

  objection(id: string, action: ExactAction, intents: string[]): string | undefined {
    const session = this.ports.provider && this.holder(id);
    return session && objectionOf(this.ports.provider, { ...questionOf('callTool', session, action), intents });
  }

  useGrant(id: string, rule: Rule, action: ExactAction): boolean {
    const session = this.holder(id);
    if (!session || !actionSchema.safeParse(action).success) return false;
    const used = orWarn(this.ports.log, {}, 'could not follow an approval; the action stays refused', () => {
      const subject = subjectFor(rule, action);
      if (!this.ledger.covering(session, subject)) this.askProvider(session, rule, action);
      return this.ledger.use(session, subject);
    });
    return used ?? false;
  }

  ask(id: string, request: ApprovalRequest): void {
    if (!('rule' in request)) return this.onRefusal(request);
    const [session, { rule, action }] = [this.holder(id), request];
    if (!session || !actionSchema.safeParse(action).success) return;
    request.approval_id = this.raise(session, rule, action, { attempts: 1 })?.id;
  }

  welcome(id: string): void {
    const session = this.holder(id);
    if (session) this.ledger.welcome(session);
  }

  /** Puts in force what the user's other runs have granted or revoked, and settles the approvals that this answers. */
  catchUp(): void {
    for (const grant of this.ledger.catchUp()) {
      for (const holder of this.ports.sessions().filter((session) => serves(grant, session))) {
        const approval = this.inbox.find(holder.id, grant);
        if (approval?.state === 'pending') this.answer(approval, grant);
      }
    }
  }

  dismiss(id: string): void {
    this.holds.dismiss(id);
    this.inbox.dismiss(id);
    this.ledger.dismiss(id);
  }

  holder(id: string): Holder | undefined {
    return this.ports.sessions().find((session) => session.id === id);
  }

  /** The rule in force with this name, if it is an Ask rule that covers this kind of action. */
  askingRule({
    policy_name,
    rule_name,
    action,
  }: Pick<Claims, 'policy_name' | 'rule_name' | 'action'>): Rule | undefined {
    const named = this.ports.rules().filter(({ policy, name }) => policy === policy_name && name === rule_name);
    const fits = (rule: Rule): boolean =>
      action.op === 'expose' ? namesExposure(rule) : !namesExposure(rule) && judgesMessages(rule) === isSaid(action);
    return named.find((rule) => isGrantable(rule) && fits(rule));
  }

  /** The approval that is open for the action, or a new one. Undefined if nobody can be asked. */
  raise(session: Holder, rule: Rule, action: ExactAction, more: Partial<Approval> = {}): Approval | undefined {
    const known = this.inbox.find(session.id, subjectFor(rule, action));
    if (known) this.inbox.amend(known, more);
    if (known || session.unattended) return known;
    const approval = this.inbox.add(session, rule, action, more);
    if (!approval) return undefined;
    if (this.inbox.pendingIn(session.id).length <= ANNOUNCED) this.ports.notify(approval);
    return approval;
  }

  /** Signs a token. It has no effect until it is redeemed. */
  issue({ session, rule, action, terms, by, approvalId = newId() }: Order, decider?: Decider): string {
    const remembered = terms.scope === 'workspace';
    if (remembered && !session.workspace) throw new Refusal('invalid', 'the session has no workspace');
    const seconds = terms.scope === 'timed' ? terms.seconds : terms.scope === 'once' ? ONCE_SECONDS : LONGEST_SECONDS;
    const now = Date.now();
    const claims: Claims = {
      id: newId(),
      approval_id: approvalId,
      scope: terms.scope,
      ...(remembered ? { workspace: session.workspace } : { session_id: session.id }),
      uid: session.uid,
      ...subjectFor(rule, action),
      uses: terms.scope === 'once' ? 1 : remembered ? undefined : terms.uses,
      issued: new Date(now).toISOString(),
      expires: new Date(now + seconds * 1000).toISOString(),
      granted_by: by,
    };
    this.record('grant.issue', { session_id: session.id, uid: session.uid }, decider, claims);
    return sign(this.ports.store.key, claims);
  }

  /** Puts a token in force, and settles the approvals that it answers. */
  redeem(token: string, session: Holder, decider?: Decider): Grant {
    const grant = this.ledger.redeem(token, session, (claims) => {
      if (!this.askingRule(claims)) throw new Refusal('conflict', `rule "${claims.rule_name}" no longer asks`);
    });
    const { id, approval_id } = grant;
    this.record('grant.redeem', { session_id: session.id, uid: session.uid }, decider, { id, approval_id });
    for (const holder of this.ports.sessions().filter((other) => serves(grant, other))) {
      const approval = this.inbox.find(holder.id, grant);
      if (approval && (approval.state === 'pending' || holder.id === session.id)) this.answer(approval, grant, decider);
    }
    return grant;
  }

  /** Takes a denial back. The approval is pending again, unless the workspace has been given a grant for it meanwhile. */
  reopen(approval: Approval, session: Holder, decider: Decider): void {
    this.inbox.reopen(approval);
    this.record('approval.reopen', approval, decider, { id: approval.id });
    const grant = this.ledger.covering(session, approval);
    if (grant) this.answer(approval, grant, decider);
  }

  record(action: string, { session_id, uid }: Pick<Claims, 'session_id' | 'uid'>, by?: Decider, detail = {}): void {
    this.ports.audit({ action, by: by && { uid: by.uid, pid: by.pid }, session_id, uid, detail });
  }

  private answer(approval: Approval, grant: Grant, decider?: Decider): void {
    const { id, granted_by, scope, action } = grant;
    this.inbox.settle(approval, { state: 'approved', decided_by: granted_by, grant_id: id });
    this.record('approval.approve', approval, decider, { id: approval.id, grant_id: id, scope, granted_by });
    const rule = this.askingRule(grant);
    if (rule && isSaid(action)) this.ports.reconnect(approval.session_id, rule);
  }

  private onRefusal(event: SyscallEvent): void {
    const { policy_name = '', rule_name = '', hosts } = event;
    const [session, action] = [this.holder(event.session.session_id), actionIn(event)];
    const rule = action && this.askingRule({ policy_name, rule_name, action });
    if (!session || !action || !rule) return this.holds.follow(event);
    // The grant may have come while this event was on its way.
    const granted = this.ledger.covering(session, subjectFor(rule, action)) ?? this.askProvider(session, rule, action);
    const approval = granted ? undefined : this.raise(session, rule, action, { hosts, attempts: 1 });
    event.approval_id = granted?.approval_id ?? approval?.id;
    this.holds.follow(event, granted ? 'granted' : approval);
  }

  /**
   * The decision provider is not consulted about an action that is waiting for a person, or that a person has denied.
   */
  private askProvider(session: Holder, rule: Rule, action: ExactAction): Grant | undefined {
    const { provider, providerApproves } = this.ports;
    if (rule.addsWorkspace) return undefined;
    if (!provider || !providerApproves || this.inbox.find(session.id, subjectFor(rule, action))) return undefined;
    if (objectionOf(provider, { ...questionOf('autoApprove', session, action), rule, scope: 'once' })) return undefined;
    return this.redeem(this.issue({ session, rule, action, terms: { scope: 'once' }, by: provider.name }), session);
  }
}

export function questionOf(kind: Question['kind'], session: Holder, action: ExactAction): Question {
  const { id, agent, user, groups, workspace } = session;
  return { kind, user: { name: user, groups }, session: { id, agent, user, workspace }, action };
}
