/** Has the pool decide what a session said, and carries the verdicts out. */
import type { SessionFacts } from '../../../model/operation';
import type { PolicySet, Rule } from '../../../model/rule';
import type { Message } from '../../../model/semantic';
import { refuses, type Outcome, type Verdict } from '../../../model/verdict';
import { firesOn, judgesMessages, keyOf, messageEvents } from '../../../policy';
import { guardsTables } from '../../../policy/compile/table-guard';
import { alertKeys, type RuleEntry } from '../payloads';
import type { SessionPorts } from '../../ports';
import { factsOf } from '../snapshot';
import type { Host } from './host';
import { type Trigger, triggerKeys } from './payloads';
import { Refusals } from './refusals';

/** Each holds its event until it is decided. */
const WAITING_LIMIT = 1024;

const MISMATCH: RuleEntry = { name: 'intent-mismatch', policy: 'built-in', origin: 'built-in', effect: 'Allow' };

export interface Case {
  message: Message;
  trigger: Trigger;
  /** Not for an action, which is its call over again; nor for a transcript, since a step may lift a rule. */
  stepsCharts?: boolean;
}

export class Judge {
  readonly refusals = new Refusals();
  /** Queries that the kernel may yet stop. */
  private readonly undecided = new Set<Promise<void>>();
  private waiting: Case[] = [];
  /** The unknown tools that have been reported. */
  private readonly strangers = new Set<string>();
  private work: Promise<void> = Promise.resolve();

  constructor(
    private readonly ports: SessionPorts,
    private readonly host: Host,
  ) {}

  /** False if too many are waiting. */
  submit(next: Case): boolean {
    if (!this.ports.generations()[0]?.set.rules.some(judgesMessages)) {
      this.conclude(next, { effect: 'Allow' }, []);
      return true;
    }
    if (this.waiting.length >= WAITING_LIMIT) return false;
    if (this.waiting.push(next) === 1) {
      this.work = this.work.then(() => this.decideWaiting()).catch(this.onError);
    }
    return true;
  }

  /** Resolves once every case so far is concluded. */
  async idle(): Promise<void> {
    await this.work;
    await Promise.all(this.undecided);
  }

  alert(trigger: Trigger, rule: RuleEntry, outcome: Outcome, approval_id?: string): void {
    const { id, agent, uid } = this.session;
    const data = { ...alertKeys(rule, outcome), session_id: id, agent, approval_id, ...triggerKeys(trigger) };
    this.ports.publish([{ kind: 'alert', time: data.time, uid, data }]);
  }

  private get session(): Host['snapshot']['context']['session'] {
    return this.host.snapshot.context.session;
  }

  private readonly onError = (error: unknown): void => {
    this.ports.log.error({ session: this.session.id, err: error }, 'could not judge what a session said');
  };

  private async decideWaiting(): Promise<void> {
    // The session's profile comes with its first arming.
    await this.host.settled();
    const cases = this.waiting;
    this.waiting = [];
    const { snapshot } = this.host;
    const [generation] = this.ports.generations();
    if (!generation) return;
    const facts = factsOf(snapshot, snapshot.context.profile ?? (await this.ports.profile(snapshot.context)));
    const messages = cases.map(({ message }) => message);
    const verdicts = await this.ports.pool.decideMessages(generation.set, facts, messages);
    for (const [at, next] of cases.entries()) {
      this.conclude(next, verdicts[at]!, generation.set.rules);
      if (next.stepsCharts) this.stepCharts(generation.set, facts, next.message, verdicts[at]!);
    }
  }

  private stepCharts(set: PolicySet, facts: SessionFacts, message: Message, { effect }: Verdict): void {
    const { call, mcpMethod, query } = message;
    const cause = call ? `tool ${call.tools[0]}` : mcpMethod ? `MCP ${mcpMethod}` : query ? 'a query' : 'a message';
    for (const rule of messageEvents(set, facts, message).flatMap((index) => set.rules[index] ?? [])) {
      if (firesOn(rule, effect)) this.host.command((actor) => actor.charts.fire(rule.policy, rule.name, cause));
    }
  }

  private conclude({ trigger, message }: Case, verdict: Verdict, rules: Rule[]): void {
    const [shadow, rule] = [rules[verdict.shadow ?? -1], rules[verdict.rule ?? -1]];
    // The call itself was judged when it was made. Of its effects, only their taint is news.
    const isNews = (matched: Rule): boolean => 'semantic' in trigger || matched.semantic?.taint !== undefined;
    if (shadow && shadow.effect !== 'Allow' && isNews(shadow)) {
      this.alert(trigger, shadow, refuses(shadow.effect) ? 'dry-run' : 'happened');
    }
    if (rule && rule.effect !== 'Allow' && isNews(rule) && !this.isFamiliar(rule, message)) {
      const isCall = 'semantic' in trigger && message.call !== undefined;
      const { objection, approval } = message.standing ?? {};
      const met = { ...rule, effect: verdict.effect, reason: rule.external ? objection : rule.reason };
      this.unlessStopped(trigger, rule, () => this.alert(trigger, met, this.enforce(met, isCall), approval));
    }
    if ('action' in trigger && trigger.action.mismatch) {
      const watched = rule?.semantic?.intentClass ?? rule?.semantic?.taint;
      const reason = trigger.action.mismatch_reason;
      this.alert(trigger, { ...MISMATCH, effect: watched ? 'Alert' : 'Allow', reason }, 'happened');
    }
  }

  /** A query that the kernel stops has an alert of its own, and calls for nothing more. */
  private unlessStopped(trigger: Trigger, rule: Rule, act: () => void): void {
    const said = 'semantic' in trigger ? trigger.semantic : undefined;
    const overTcp = said?.db_query?.endpoint.startsWith('unix:') === false;
    if (!overTcp || !guardsTables(rule) || this.ports.dryRun || this.undecided.size >= WAITING_LIMIT) return act();
    const outcome: Promise<void> = this.refusals
      .follows(said.host_pid, said.timestamp_ns)
      .then((stopped) => (stopped ? undefined : act()))
      .catch(this.onError)
      .finally(() => this.undecided.delete(outcome));
    this.undecided.add(outcome);
  }

  /** An unknown tool that is let through is reported the first time only. */
  private isFamiliar(rule: Rule, { call }: Message): boolean {
    const name = call?.tools.join();
    if (!rule.last || refuses(rule.effect) || !name) return false;
    if (this.strangers.has(name)) return true;
    if (this.strangers.size < WAITING_LIMIT) this.strangers.add(name);
    return false;
  }

  /** What was said cannot be unsaid. A call's effects are refused by the armed rule; for the rest, the network is cut. */
  private enforce(rule: Rule, isCall: boolean): Outcome {
    if (!refuses(rule.effect)) return 'happened';
    if (this.ports.dryRun) return 'dry-run';
    const cause = `rule "${rule.name}" matched`;
    if (this.host.snapshot.value.lifecycle === 'ended') return 'happened';
    if (rule.effect === 'Kill') {
      this.host.command((actor) => actor.kill(cause));
      return 'killed';
    }
    const armed = isCall && (rule.semantic?.tool ?? rule.semantic?.intentClass);
    if (!armed) this.host.command((actor) => actor.send({ type: 'TRIPPED', rule: keyOf(rule) }, cause));
    return 'happened';
  }
}
