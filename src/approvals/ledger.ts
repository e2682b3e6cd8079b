/** The grants that have been redeemed. Nothing reaches the kernel's table but through here. */
import { canonicalJson, type Claims, type ExactAction, type Grant } from '../model/approval';
import { orWarn } from '../model/log';
import { Refusal } from '../model/refusal';
import type { Rule } from '../model/rule';
import { ruleId } from '../policy';
import { isSaid, summaryOf } from './action';
import type { AuthorityPorts, Holder } from './ports';
import type { StoredGrant } from './store';
import { verify } from './token';

/** For one session, or one user's workspace. */
const GRANT_LIMIT = 1024;
/** Grants of ended sessions that stay listed. */
const PAST_KEPT = 256;

interface Entry extends StoredGrant {
  claims: Claims;
  subject: string;
}

type Subject = Pick<Claims, 'policy_name' | 'rule_name' | 'action'>;

/** The same for two grants or approvals exactly if they are about the same rule and action. */
export function subjectKey({ policy_name, rule_name, action }: Subject): string {
  return canonicalJson([policy_name, rule_name, action]);
}

export function subjectFor(rule: Pick<Rule, 'policy' | 'name'>, action: ExactAction): Subject {
  return { policy_name: rule.policy, rule_name: rule.name, action };
}

export function serves(claims: Claims, session: Holder): boolean {
  if (claims.uid !== session.uid) return false;
  return claims.workspace === undefined ? claims.session_id === session.id : claims.workspace === session.workspace;
}

/** What else decides whether a grant has any effect. */
export interface Standing {
  /** Whether the rule in force with this name is an Ask. */
  asks(subject: Subject): boolean;
  /** Whether a person has denied the session this action. A workspace's grant does not lift that. */
  isDenied(session: Holder, subject: Subject): boolean;
}

/**
 * The kernel has one entry for a session and an action. A workspace's grant has no count, so it takes that place, and the
 * session's own grant is parked with the uses that it has left.
 */
export class Ledger {
  private readonly entries = new Map<string, Entry>();
  private past: Grant[] = [];
  /** Sessions that have been given what is remembered for their workspace. */
  private readonly welcomed = new Set<string>();

  /**
   * Takes up an earlier daemon's grants, for the sessions with these ids. One with a count is never put in the kernel
   * again: if its entry has gone, so has the grant.
   */
  constructor(
    private readonly ports: AuthorityPorts,
    private readonly standing: Standing,
    living: Map<number, string>,
  ) {
    const { store, log } = ports;
    for (const id of store.ids()) {
      try {
        const stored = store.read(id);
        const claims = verify(store.key, stored.token);
        if (claims.id !== id || ![stored.used, stored.banked ?? 0].every(Number.isInteger))
          throw new Error('the file is not this grant');
        if (claims.workspace || [...living.values()].includes(claims.session_id ?? '')) {
          this.entries.set(id, { ...stored, claims, subject: subjectKey(claims) });
        }
      } catch (error) {
        log.warn({ grant: id }, `dropped a stored grant: ${(error as Error).message}`);
      }
      if (!this.entries.has(id)) store.remove(id);
    }
    this.withdraw(
      (id, serial) => !living.has(serial) || !this.entries.has(id) || this.entries.get(id)?.revoked === true,
    );
  }

  /** Follows what the user's other runs have granted and revoked. Returns the grants that are new here. */
  catchUp(): Grant[] {
    const { key, remembered } = this.ports.store;
    if (!remembered) return [];
    const ids = new Set(remembered.ids());
    for (const [id, { claims, revoked }] of this.entries) {
      if (claims.workspace && !revoked && !ids.has(id)) this.revoke(id);
    }
    const taken = [...ids].filter((id) => !this.entries.has(id));
    return taken.flatMap((id) => {
      try {
        const token = remembered.token(id);
        const claims = verify(key, token);
        if (claims.id !== id || !claims.workspace) throw new Error('the file is not this grant');
        this.entries.set(id, { token, claims, subject: subjectKey(claims), used: 0 });
      } catch (error) {
        orWarn(this.ports.log, { grant: id }, 'could not remove a stored grant', () => remembered.remove(id));
        this.ports.log.warn({ grant: id }, `dropped a stored grant: ${(error as Error).message}`);
      }
      const entry = this.entries.get(id);
      if (!entry) return [];
      for (const holder of this.ports.sessions()) if (serves(entry.claims, holder)) this.place(holder, entry.claims);
      return viewOf(entry, 0);
    });
  }

  /** Oldest first. */
  list(): Grant[] {
    const used = this.kernelCounts();
    const present = [...this.entries.values()].map((entry): Grant => {
      const grant = viewOf(entry, used.get(entry.claims.id));
      return grant.state === 'active' && !this.standing.asks(grant) ? { ...grant, state: 'suspended' } : grant;
    });
    return [...this.past, ...present].sort((a, b) => a.issued.localeCompare(b.issued));
  }

  /** Verifies the token for this session, and puts it in force in place of any of its kind for the same action. */
  redeem(token: string, session: Holder, check: (claims: Claims) => void): Grant {
    const { store } = this.ports;
    const claims = verify(store.key, token);
    if (!serves(claims, session)) throw new Refusal('forbidden', `grant ${claims.id} is for another session`);
    if (this.entries.has(claims.id)) throw new Refusal('conflict', `grant ${claims.id} was redeemed before`);
    check(claims);
    const peers = [...this.entries.values()].filter(
      (other) => other.claims.session_id === claims.session_id && serves(other.claims, session),
    );
    if (peers.length >= GRANT_LIMIT) throw new Refusal('conflict', `the limit is ${GRANT_LIMIT} grants`);

    const entry: Entry = { token, claims, subject: subjectKey(claims), used: 0 };
    // It waits until `place` has found out whose turn it is.
    if (!claims.workspace && !isSaid(claims.action)) entry.parked = true;
    store.write(claims.id, entry);
    if (claims.workspace) store.remembered?.add(claims.id, token);
    const counts = this.kernelCounts();
    for (const other of peers.filter((peer) => peer.subject === entry.subject)) {
      const { state, used } = viewOf(other, counts.get(other.claims.id));
      if (state === 'active') this.revoke(other.claims.id);
      else if (!other.revoked && other.used !== used) store.write(other.claims.id, Object.assign(other, { used }));
    }
    this.entries.set(claims.id, entry);
    for (const holder of this.ports.sessions().filter((other) => serves(claims, other))) {
      // Whoever approves for this very session overrules its denial.
      if (claims.workspace && holder.id === session.id) this.installShared(entry, holder);
      else this.place(holder, claims);
    }
    return viewOf(entry, 0);
  }

  /** Gives a session the grants that are remembered for its workspace. Doing so twice changes nothing. */
  welcome(session: Holder): void {
    if (!session.workspace || this.welcomed.has(session.id)) return;
    this.welcomed.add(session.id);
    for (const { claims, revoked } of this.entries.values()) {
      if (claims.workspace && !revoked && serves(claims, session)) this.place(session, claims);
    }
  }

  /** Gives the kernel the grant that should serve the session for this action now, if it lacks it. */
  place(session: Holder, subject: Subject): void {
    if (isSaid(subject.action)) return;
    const live = this.fitting(session, subject).filter((entry) => viewOf(entry, undefined).state === 'active');
    const shared = live.find(({ claims }) => claims.workspace);
    if (shared) return this.installShared(shared, session);
    const own = live.find(({ parked }) => parked);
    if (!own) return;
    // On disk first: a grant that is parked there would get these uses again after a crash.
    this.ports.store.write(own.claims.id, { ...own, parked: undefined });
    delete own.parked;
    const { uses } = own.claims;
    this.put(session, { ...own.claims, uses: uses && uses - (own.banked ?? 0) });
  }

  /** Drops the grants of a session that has ended. */
  dismiss(id: string): void {
    this.welcomed.delete(id);
    if (this.entries.size === 0) return;
    const own = [...this.entries.values()].filter(({ claims }) => claims.session_id === id);
    const counts = this.kernelCounts();
    const living = new Set(this.ports.sessions().flatMap((other) => (other.id === id ? [] : [other.serial])));
    for (const entry of own) {
      const grant = viewOf(entry, counts.get(entry.claims.id));
      this.past = [
        ...this.past.slice(1 - PAST_KEPT),
        grant.state === 'active' ? { ...grant, state: 'expired' } : grant,
      ];
      this.entries.delete(grant.id);
      this.ports.store.remove(grant.id);
    }
    this.withdraw((_, serial) => !living.has(serial));
  }

  revoke(id: string): void {
    const entry = this.entries.get(id);
    if (!entry) throw new Refusal('conflict', `grant ${id} has ended with its session`);
    const { table, store } = this.ports;
    Object.assign(entry, { revoked: true, used: viewOf(entry, this.kernelCounts().get(id)).used });
    table.remove((other) => other === id);
    const served = this.ports.sessions().filter((holder) => serves(entry.claims, holder));
    try {
      for (const holder of served) this.place(holder, entry.claims);
    } finally {
      for (const holder of served) table.rejudge(holder);
      store.remembered?.remove(id);
      store.write(id, entry);
    }
  }

  /** The grant that would let the session do this now. */
  covering(session: Holder, subject: Subject): Grant | undefined {
    // A workspace's grant may have expired in the place of one that is parked.
    this.place(session, subject);
    const fitting = this.fitting(session, subject);
    const counts = fitting.length > 0 ? this.kernelCounts() : undefined;
    return fitting.map((entry) => viewOf(entry, counts?.get(entry.claims.id))).find(({ state }) => state === 'active');
  }

  /** Takes one use of a grant for something said. The use is on disk before it has any effect. */
  use(session: Holder, subject: Subject): boolean {
    const entry = this.entries.get(this.covering(session, subject)?.id ?? '');
    if (!entry) return false;
    entry.used++;
    if (entry.claims.uses === undefined) this.saveCount(entry);
    else this.ports.store.write(entry.claims.id, entry);
    return true;
  }

  private fitting(session: Holder, subject: Subject): Entry[] {
    const key = subjectKey(subject);
    const denied = this.standing.isDenied(session, subject);
    return [...this.entries.values()].filter(
      ({ subject: other, claims }) => other === key && serves(claims, session) && !(denied && claims.workspace),
    );
  }

  private installShared({ claims }: Entry, session: Holder): void {
    if (isSaid(claims.action)) return;
    const own = this.fitting(session, claims).filter((entry) => !entry.claims.workspace && !entry.parked);
    const counts = own.length > 0 ? this.kernelCounts() : undefined;
    for (const entry of own) {
      const { state, used } = viewOf(entry, counts?.get(entry.claims.id));
      if (state === 'active') Object.assign(entry, { parked: true, banked: used });
      if (state === 'active' || used !== entry.used) this.saveCount(Object.assign(entry, { used }));
    }
    this.put(session, claims);
  }

  /** Removes entries from the kernel, and keeps the uses that they counted. */
  private withdraw(picks: (id: string, serial: number) => boolean): void {
    const { table } = this.ports;
    const counted = table.entries().filter(({ id, serial, used }) => used > 0 && picks(id, serial));
    table.remove(picks);
    for (const { id, used } of counted) {
      const entry = this.entries.get(id);
      if (entry && !entry.revoked) this.saveCount(Object.assign(entry, { banked: (entry.banked ?? 0) + used }));
    }
  }

  /** For a change whose loss would let nothing more through. */
  private saveCount(entry: Entry): void {
    const { id } = entry.claims;
    orWarn(this.ports.log, { grant: id }, "could not save a grant's count", () => this.ports.store.write(id, entry));
  }

  private put(session: Holder, claims: Claims): void {
    this.ports.table.put(session, ruleId({ policy: claims.policy_name, name: claims.rule_name }), claims);
  }

  private kernelCounts(): Map<string, number> {
    const counts = new Map<string, number>();
    for (const { id, used } of this.ports.table.entries()) counts.set(id, (counts.get(id) ?? 0) + used);
    return counts;
  }
}

/** `counted` is undefined if the kernel does not hold the grant. */
function viewOf({ claims, revoked, used: stored, banked = 0, parked }: Entry, counted: number | undefined): Grant {
  const used = Math.max(stored, banked + (counted ?? 0));
  const lost = counted === undefined && !parked && !isSaid(claims.action) && !claims.workspace;
  const over = lost || Date.parse(claims.expires) <= Date.now();
  const state = revoked ? 'revoked' : used >= (claims.uses ?? Infinity) ? 'spent' : over ? 'expired' : 'active';
  return { ...claims, state, summary: summaryOf(claims.action, claims.uid), used };
}
