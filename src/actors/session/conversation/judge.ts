/** Has the pool decide what a session said, and carries the verdicts out in the order that it was said. */
import { EventEmitter, once } from 'node:events';
import { growingCache } from '../../../model/cache';
import type { Message } from '../../../model/operation';
import type { Rule } from '../../../model/rule';
import type { Call, Source } from '../../../model/semantic';
import type { Profile } from '../../../model/session';
import { refuses, type Outcome } from '../../../model/verdict';
import { firesOn, judgeMessage, judgesMessages, keyOf, type MessageVerdict } from '../../../policy';
import { guardsTables } from '../../../policy/compile/table-guard';
import type { Charts } from '../charts';
import type { SessionMessage } from '../messages';
import { alertKeys, type RuleEntry } from '../payloads';
import { settleAsk } from '../reporter';
import type { Self } from '../self';
import { factsOf } from '../snapshot';
import { type Trigger, triggerKeys } from './payloads';

/** How long a captured query may sit in its socket's queue before it counts as delivered. */
export const QUEUED_MS = 5000;
/** Each waiting case holds its event in memory. */
const WAITING_LIMIT = 1024;
const REFUSED_PROCESSES_KEPT = 64;

const MISMATCH: RuleEntry = { name: 'intent-mismatch', policy: 'built-in', origin: 'built-in', effect: 'Allow' };

/** A verdict, with the rules that its indices count in. */
export interface Ruling extends MessageVerdict {
  rules: Rule[];
}

const UNJUDGED: Ruling = { effect: 'Allow', events: [], rules: [] };

export interface Case {
  message: Message;
  /** `effects` is a call that was judged when it was made, and is judged again for what it did. */
  origin: Source | 'effects';
  pid: number;
  timeNs: number;
  /** The record that an alert holds. */
  trigger(): Trigger;
  /** Why the call's effects do not fit the call. */
  mismatch?: string;
  /** Present once it is decided. A case that comes with one is not evaluated again. */
  ruling?: Ruling;
}

export class Judge {
  /** A case stays here until it has its ruling. */
  private readonly waiting: Case[] = [];
  private asking = false;
  /** Denied queries that were sent over TCP, where the kernel may still drop their packets. */
  private readonly queries = new Map<number, Case & { convict(): void }>();
  private lastQuery = 0;
  /** When the kernel last stopped a query, by process. */
  private readonly refusedNs = growingCache<number, number>(REFUSED_PROCESSES_KEPT);
  private readonly reportedTools = new Set<string>();
  private readonly progress = new EventEmitter().setMaxListeners(0);

  constructor(
    private readonly self: Self,
    private readonly charts: Charts,
    private readonly onLost: (cause: string) => void,
  ) {}

  submit(next: Case): void {
    this.self.effects.attempt(() => {
      if (!this.self.ports.generations()[0]?.set.rules.some(judgesMessages)) next.ruling ??= UNJUDGED;
    });
    if (this.waiting.length >= WAITING_LIMIT) return this.onLost('too much was said to judge');
    this.waiting.push(next);
    this.resume();
  }

  /** Carries out the rulings that have come, and asks for the rest once the session's user is known. */
  resume(): void {
    for (let next = this.waiting[0]; next?.ruling; next = this.waiting[0]) {
      this.waiting.shift();
      if (!this.self.effects.attempt(this.conclude.bind(this, next, next.ruling))) this.onLost('a verdict was lost');
    }
    const { profile } = this.self.snapshot.context;
    if (this.asking || !profile || this.waiting.length === 0) return;
    this.asking = true;
    const answer = (message: SessionMessage): void => {
      this.asking = false;
      this.self.send(message);
      this.progress.emit('step');
    };
    // Waiting for the present turn to end gathers all that one chunk said into one task.
    Promise.resolve(profile)
      .then((known) => this.decideWaiting(known))
      .then(
        () => answer({ type: 'judged' }),
        (error: unknown) => answer({ type: 'failed', error }),
      );
  }

  /** Resolves once no verdict is on its way. */
  async idle(): Promise<void> {
    while (this.asking || this.queries.size > 0) await once(this.progress, 'step');
  }

  /** Counts what will now get no verdict. */
  stop(): void {
    this.self.effects.lose(this.waiting.splice(0).length + this.queries.size);
  }

  alert(trigger: () => Trigger, rule: RuleEntry, outcome: Outcome, approval_id?: string): void {
    const { id, agent, uid } = this.self.key;
    this.self.effects.report(1, () => {
      const data = { ...alertKeys(rule, outcome), session_id: id, agent, approval_id, ...triggerKeys(trigger()) };
      settleAsk(this.self, data);
      return [{ kind: 'alert', time: data.time, uid, data }];
    });
  }

  /** A query that the kernel stops has an alert of its own, and calls for nothing more. */
  onQueryRefused(pid: number, timeNs: number): void {
    this.refusedNs.set(pid, timeNs);
    for (const [id, query] of this.queries) {
      if (!this.wasRefused(query)) continue;
      this.queries.delete(id);
      this.self.schedule(`query ${id}`);
    }
    this.progress.emit('step');
  }

  onQueryDelivered(id: number): void {
    const query = this.queries.get(id);
    this.queries.delete(id);
    this.progress.emit('step');
    query?.convict();
  }

  private wasRefused({ pid, timeNs }: Case): boolean {
    return (this.refusedNs.get(pid) ?? 0) > timeNs;
  }

  /** If the pool fails, this thread runs the same evaluator: a late answer is better than a lost Kill. */
  private async decideWaiting(profile: Profile): Promise<void> {
    const { ports, key, snapshot, effects } = this.self;
    const cases = this.waiting.filter(({ ruling }) => !ruling);
    const { set } = ports.generations()[0]!;
    const facts = factsOf(snapshot, profile);
    const messages = cases.map(({ message }) => message);
    let verdicts: MessageVerdict[] = [];
    try {
      verdicts = await ports.pool.decideMessages(set, facts, messages);
    } catch (error) {
      effects.attempt(() =>
        ports.log.warn({ session: key.id, err: error }, 'the pool failed, so messages were judged without it'),
      );
    }
    for (const [at, next] of cases.entries()) {
      next.ruling = UNJUDGED;
      const decide = (): void => {
        next.ruling = { ...(verdicts[at] ?? judgeMessage(set, facts, next.message)), rules: set.rules };
      };
      if (!effects.attempt(decide)) this.onLost('a message could not be judged');
    }
  }

  private conclude(judged: Case, ruling: Ruling): void {
    const { trigger, message, origin, mismatch } = judged;
    const [shadow, rule] = [ruling.rules[ruling.shadow ?? -1], ruling.rules[ruling.rule ?? -1]];
    // The call itself was judged when it was made. Its effects add only their taint.
    const isNews = (matched: Rule): boolean => origin !== 'effects' || matched.semantic?.taint !== undefined;
    if (shadow && shadow.effect !== 'Allow' && isNews(shadow)) {
      this.alert(trigger, shadow, refuses(shadow.effect) ? 'dry-run' : 'happened');
    }
    if (rule && rule.effect !== 'Allow' && isNews(rule) && !this.wasReported(rule, message)) {
      const isCall = origin !== 'effects' && message.call !== undefined;
      const { objection, approval } = message.standing ?? {};
      const met = { ...rule, effect: ruling.effect, reason: rule.external ? objection : rule.reason };
      this.unlessStopped(judged, rule, () =>
        this.alert(trigger, met, this.enforce(met, isCall, message.call), approval),
      );
    }
    if (mismatch) {
      const watched = rule?.semantic?.intentClass ?? rule?.semantic?.taint;
      this.alert(trigger, { ...MISMATCH, effect: watched ? 'Alert' : 'Allow', reason: mismatch }, 'happened');
    }
    // A step may lift a rule, and an agent can forge its transcript. So only the wire steps a chart.
    if (origin === 'wire') this.stepCharts(message, ruling);
  }

  private stepCharts({ call, mcpMethod, query }: Message, { events, rules, effect }: Ruling): void {
    const cause = call ? `tool ${call.tools[0]}` : mcpMethod ? `MCP ${mcpMethod}` : query ? 'a query' : 'a message';
    for (const rule of events.flatMap((index) => rules[index] ?? [])) {
      if (firesOn(rule, effect)) this.self.effects.retry(() => this.charts.fire(rule.policy, rule.name, cause));
    }
  }

  /** A query is captured as its send returns, but over TCP the kernel may read and drop its packets only later. */
  private unlessStopped(judged: Case, rule: Rule, convict: () => void): void {
    const overTcp = judged.message.query?.endpoint.startsWith('unix:') === false;
    const mayBeStopped = overTcp && guardsTables(rule) && !this.self.ports.dryRun;
    if (!mayBeStopped || this.queries.size >= WAITING_LIMIT) return convict();
    if (this.wasRefused(judged)) return;
    const id = ++this.lastQuery;
    this.self.schedule(`query ${id}`, QUEUED_MS, { type: 'query-delivered', id });
    this.queries.set(id, { ...judged, convict });
  }

  /** An unknown tool that is let through is reported the first time only. */
  private wasReported(rule: Rule, { call }: Message): boolean {
    const name = call?.tools.join();
    if (!rule.last || refuses(rule.effect) || !name) return false;
    if (this.reportedTools.has(name)) return true;
    if (this.reportedTools.size < WAITING_LIMIT) this.reportedTools.add(name);
    return false;
  }

  /** A message has already been sent. A call's effects are refused by the armed rule; for the rest, the network is cut. */
  private enforce(rule: Rule, isCall: boolean, call?: Call): Outcome {
    if (!refuses(rule.effect)) return 'happened';
    if (this.self.ports.dryRun) return 'dry-run';
    if (this.self.ended) return 'happened';
    const cause = `rule "${rule.name}" matched`;
    if (rule.effect === 'Kill') {
      this.self.raise({ type: 'KILL', cause });
      // The vendor's server has run a hosted call already.
      return call?.hosted ? 'happened' : 'killed';
    }
    const armed = isCall && (rule.semantic?.tool ?? rule.semantic?.intentClass);
    if (!armed) this.self.raise({ type: 'TRIPPED', rule: keyOf(rule), cause });
    return 'happened';
  }
}
