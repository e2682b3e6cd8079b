/** The approvals that sessions wait for, and those lately decided. The pending and the denied outlive a restart. */
import { randomBytes } from 'node:crypto';
import { z } from 'zod';
import type { Approval, ExactAction } from '../model/approval';
import { orWarn } from '../model/log';
import type { Rule } from '../model/rule';
import { actionSchema, checked, summaryOf } from './action';
import { subjectFor, subjectKey } from './ledger';
import type { AuthorityPorts, Holder } from './ports';

/** For one session. Past it, an Ask is refused and nobody is asked. */
export const PENDING_LIMIT = 64;
const SETTLED_KEPT = 256;

const text = z.string();
const storedSchema = z.array(
  z.looseObject({
    ...{ id: text, session_id: text, policy_name: text, rule_name: text, summary: text, requested: text },
    state: z.enum(['pending', 'denied']),
    uid: z.int(),
    attempts: z.int(),
    action: actionSchema,
  }),
);

export function newId(): string {
  return randomBytes(8).toString('hex');
}

export class Inbox {
  /** Pending and denied ones, by session and then by subject. */
  private readonly open = new Map<string, Map<string, Approval>>();
  private settled: Approval[] = [];

  /** Takes up an earlier daemon's approvals. Those of a session that is not among the `living` have expired. */
  constructor(
    private readonly ports: Pick<AuthorityPorts, 'store' | 'log'>,
    living: string[],
    private readonly onSettled: (approval: Approval) => void,
  ) {
    for (const session of ports.store.inboxes()) {
      try {
        const approvals = checked(storedSchema, ports.store.readInbox(session)) as unknown as Approval[];
        this.open.set(session, new Map(approvals.map((approval) => [subjectKey(approval), approval])));
      } catch (error) {
        ports.log.warn({ session }, `dropped the stored approvals of a session: ${(error as Error).message}`);
        this.save(session);
      }
      if (!living.includes(session)) this.dismiss(session);
    }
  }

  list(): Approval[] {
    const open = [...this.open.values()].flatMap((approvals) => [...approvals.values()]);
    return [...this.settled, ...open].sort((a, b) => a.requested.localeCompare(b.requested));
  }

  pendingIn(session: string): Approval[] {
    return [...(this.open.get(session)?.values() ?? [])].filter(({ state }) => state === 'pending');
  }

  find(session: string, subject: Parameters<typeof subjectKey>[0]): Approval | undefined {
    return this.open.get(session)?.get(subjectKey(subject));
  }

  /** Undefined if the session has as many pending as it may. */
  add(session: Holder, rule: Rule, action: ExactAction, more: Partial<Approval>): Approval | undefined {
    if (this.pendingIn(session.id).length >= PENDING_LIMIT) return undefined;
    const { id: session_id, agent, uid, user, workspace } = session;
    const approval: Approval = {
      ...{ id: newId(), state: 'pending', session_id, agent, uid, user, workspace },
      ...subjectFor(rule, action),
      reason: rule.reason,
      summary: summaryOf(action, uid),
      requested: new Date().toISOString(),
      attempts: 0,
      ...more,
    };
    const approvals = this.open.get(session_id) ?? new Map<string, Approval>();
    this.open.set(session_id, approvals.set(subjectKey(approval), approval));
    this.save(session_id);
    return approval;
  }

  /** A session can retry without end, so only a new note is saved at once. */
  amend(approval: Approval, { attempts = 0, ...more }: Partial<Approval>): void {
    const isNewNote = more.note !== undefined && more.note !== approval.note;
    Object.assign(approval, more, { attempts: approval.attempts + attempts });
    if (isNewNote) this.save(approval.session_id);
  }

  /** Takes a denial back. */
  reopen(approval: Approval): void {
    approval.state = 'pending';
    delete approval.decided;
    delete approval.decided_by;
    this.save(approval.session_id);
  }

  /** A denial stays open, so that the action is not asked about again. */
  settle(approval: Approval, outcome: Pick<Approval, 'state' | 'decided_by' | 'grant_id'>): void {
    Object.assign(approval, outcome, { decided: new Date().toISOString() });
    if (outcome.state !== 'denied') {
      this.open.get(approval.session_id)?.delete(subjectKey(approval));
      this.settled = [...this.settled.slice(1 - SETTLED_KEPT), approval];
    }
    this.save(approval.session_id);
    this.onSettled(approval);
  }

  /** The session has ended. */
  dismiss(session: string): void {
    const decided = new Date().toISOString();
    for (const approval of this.pendingIn(session)) Object.assign(approval, { state: 'expired', decided });
    this.settled = [...this.settled, ...(this.open.get(session)?.values() ?? [])].slice(-SETTLED_KEPT);
    if (this.open.delete(session)) this.save(session);
  }

  /** On a full disk, people can still be asked and can still deny. */
  private save(session: string): void {
    orWarn(this.ports.log, { session }, "could not save a session's approvals; a restart would forget them", () =>
      this.ports.store.writeInbox(session, [...(this.open.get(session)?.values() ?? [])]),
    );
  }
}
