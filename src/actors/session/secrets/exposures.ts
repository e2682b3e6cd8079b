/** What a session does when a watched value is on its way to the agent, or turns up in the conversation. */
import { canonicalJson, type ExactAction } from '../../../model/approval';
import { growingCache } from '../../../model/cache';
import type { Alert } from '../../../model/events';
import type { Rule } from '../../../model/rule';
import type { Exposure, SecretFinding } from '../../../model/secrets';
import type { Heard } from '../../../model/semantic';
import { refuses, type Outcome } from '../../../model/verdict';
import { isGrantable } from '../../../policy';
import { searchFor, type Sighting } from '../../../secrets/disguises';
import { alertKeys, type RuleEntry } from '../payloads';
import { settleAsk } from '../reporter';
import type { Self } from '../self';
import { MOST_FILES, MOST_VALUES } from './vault';
import type { Watch, Watched } from './watch';

/** A program that prints several values does so at once, and the user is asked about them together. */
const GATHER_MS = 50;
/** A process that is refused a value again within this time raises no second alert. */
const REPEAT_MS = 1000;
const REFUSALS_KEPT = 1024;

const SHOWN: RuleEntry = {
  name: 'secret-shown',
  policy: 'built-in',
  origin: 'built-in',
  effect: 'Alert',
  reason: 'This secret has reached the model. Rotate it.',
};

const OVERFLOW: RuleEntry = {
  ...SHOWN,
  name: 'secret-limit',
  reason: `Some secrets are not watched: a session has room for ${MOST_VALUES} values and ${MOST_FILES} files.`,
};

/** Stands for a value that holds the link, and that this daemon has not learnt: its file has changed since. */
const FORGOTTEN = { file: '/', key: 'a value that is no longer in its file', value: '' };

interface Question {
  rule: Rule;
  action: ExactAction;
  values: Watched[];
  isGranted?: boolean;
}

export class Exposures {
  private gathered: Exposure[] = [];
  /** By fingerprint: the values that the agent has, and may not send. */
  private readonly held = new Map<bigint, Watched>();
  private questions: Question[] = [];
  private readonly refusedMs = growingCache<string, number>(REFUSALS_KEPT);
  private readonly shown = new Set<string>();
  private search?: { values: Watched[]; find(text: string): Sighting[] };

  constructor(
    private readonly self: Self,
    private readonly watch: Watch,
  ) {}

  onExposure(exposure: Exposure): void {
    const { fingerprint, fate } = exposure;
    const value = this.watch.values.find((each) => each.fingerprint === fingerprint);
    if (!value) return this.reconcile();
    const [nowMs, attempt] = [this.self.ports.clock.now(), `${fingerprint} ${exposure.pid}`];
    if (fate === 'held' && this.held.has(fingerprint)) return;
    if (fate === 'refused' && nowMs - (this.refusedMs.get(attempt) ?? -Infinity) < REPEAT_MS) return;
    if (fate === 'held') this.held.set(fingerprint, value);
    this.refusedMs.set(attempt, nowMs);
    if (this.gathered.push(exposure) === 1) this.self.schedule('exposures', GATHER_MS, { type: 'exposures-gathered' });
  }

  /** Alerts on each gathered exposure, and asks about those of each file. */
  conclude(): void {
    const byFile = new Map<string, (Exposure & { value: Watched })[]>();
    for (const exposure of this.gathered.splice(0)) {
      const { fingerprint, fate } = exposure;
      const value = this.held.get(fingerprint) ?? this.watch.values.find((each) => each.fingerprint === fingerprint);
      const group = `${fate} ${value?.file}`;
      if (value) byFile.set(group, [...(byFile.get(group) ?? []), { ...exposure, value }]);
    }
    for (const group of byFile.values()) this.self.effects.retry(() => this.settle(group), 1);
  }

  onOverflow(): void {
    this.alert(OVERFLOW, 'happened', undefined, {});
  }

  /** A person has approved something. */
  onApproved(): void {
    for (const question of this.questions) question.isGranted ||= this.isGranted(question);
    this.give(this.questions.flatMap(({ isGranted, values }) => (isGranted ? values : [])));
    this.questions = this.questions.filter(({ isGranted }) => !isGranted);
  }

  /** Takes the kernel's word for what holds the link, since a record can be lost and a daemon can restart. */
  reconcile(): void {
    const { port, values } = this.watch;
    if (!port || this.self.ended) return;
    const watched = new Map(values.map((value) => [value.fingerprint, value]));
    const freed = [...this.held.keys()].filter((each) => this.held.get(each)?.value && !watched.has(each));
    for (const fingerprint of freed) this.held.delete(fingerprint);
    if (freed.length > 0) port.kernel.letGo(this.self.key, freed);
    const rule = this.self.ports.generations()[0]?.set.rules.find(({ system }) => system?.op?.includes('expose'));
    for (const fingerprint of port.kernel.held(this.self.key).filter((each) => !this.held.has(each))) {
      const value = watched.get(fingerprint) ?? (rule && { ...FORGOTTEN, rule, fingerprint });
      if (!value) continue;
      this.held.set(fingerprint, value);
      this.gathered.push({ fingerprint, fate: 'held' });
      this.self.schedule('exposures', GATHER_MS, { type: 'exposures-gathered' });
    }
  }

  /** `isUsers` if a prompt at this moment would be the user's. */
  hear({ content, typed, source }: Heard, isUsers: boolean): void {
    if (!this.self.ports.openSecrets || content.kind === 'db_query' || content.kind === 'mcp') return;
    const { values, vault } = this.watch;
    const text = [content.text, content.tool_use && JSON.stringify(content.tool_use.input)].filter(Boolean).join('\n');
    const pasted = !isUsers ? undefined : source === 'wire' ? typed : content.role === 'user' ? text : undefined;
    if (this.search?.values !== values) this.search = { values, find: searchFor(values.map(({ value }) => value)) };
    const { find } = this.search;
    const watchedAs = ({ value }: Sighting): Watched => values.find((each) => each.value === value)!;
    // Some agents pass a tool's output on as a prompt, so a value that is held is no gift.
    const gifts = find(pasted ?? '')
      .filter(({ form }) => form === 'plain')
      .map(watchedAs)
      .filter(({ fingerprint = 0n }) => !this.held.has(fingerprint));
    // The agent can forge its transcript, so only a prompt on the wire gives a value away.
    if (source === 'wire') {
      vault.noteSaid(content.kind === 'tool_use' || content.kind === 'assistant' ? text : (pasted ?? ''));
      this.give(gifts);
    }
    for (const sighting of find(text)) {
      const watched = watchedAs(sighting);
      const { file, key, rule, fingerprint = 0n } = watched;
      const name = JSON.stringify([file, key]);
      // A request is heard as it is written, also one that the hold keeps from leaving.
      if (gifts.includes(watched) || this.held.has(fingerprint) || this.shown.has(name)) continue;
      this.shown.add(name);
      const severity = rule.effect === 'Audit' ? 'info' : 'critical';
      this.alert(SHOWN, 'happened', { file, key, fate: 'shown', form: sighting.form }, { severity });
    }
  }

  /** Takes what is still held out of these transcripts, or the agent would send it when its work is resumed. */
  async erase(transcripts: string[]): Promise<void> {
    const values = [...this.held.values()].map(({ value }) => value).filter(Boolean);
    for (const path of values.length > 0 ? transcripts : []) {
      await this.watch.port?.erase(path, values).catch((error: unknown) => {
        this.self.ports.log.warn(
          { session: this.self.key.id, path, err: error },
          'a held secret is left in a transcript',
        );
      });
    }
  }

  private settle(group: (Exposure & { value: Watched })[]): void {
    const { self } = this;
    const [{ fate, comm, value: first }] = group as [(typeof group)[number]];
    const { rule, file } = first;
    const values = group.map(({ value }) => value);
    const keys = [...new Set(values.map(({ key }) => key))].sort();
    const question: Question = { rule, values, action: { op: 'expose', resource: file, input: { keys } } };
    const asks = isGrantable(rule) && (fate === 'held' || (fate === 'refused' && rule.effect === 'Ask')) && !self.ended;
    if (asks && this.isGranted(question)) return this.give(values);

    const request = { rule, action: question.action, approval_id: undefined };
    if (asks) self.raise({ type: 'ASKED', request });
    const isNew = !this.questions.some(({ action }) => canonicalJson(action) === canonicalJson(question.action));
    if (request.approval_id && (isNew || fate === 'held')) this.questions.push(question);
    // With nobody to ask, the agent would wait on its link for ever.
    const kills =
      fate !== 'passed' && (rule.effect === 'Kill' || (fate === 'held' && !request.approval_id && !self.ended));
    const outcome = fate !== 'passed' ? (kills ? 'killed' : 'refused') : refuses(rule.effect) ? 'dry-run' : 'happened';
    for (const key of rule.effect === 'Audit' ? [] : keys) {
      this.alert(rule, outcome, { file, key, fate, comm }, { approval_id: request.approval_id });
    }
    if (fate !== 'passed') self.raise({ type: 'REFUSED', count: 1 });
    if (kills && !self.ended) self.raise({ type: 'KILL', cause: `rule "${rule.name}" kept a secret from the model` });
  }

  private isGranted({ rule, action }: Question): boolean {
    return this.self.ports.authority?.useGrant(this.self.key.id, rule, action) ?? false;
  }

  private give(values: Watched[]): void {
    if (values.length === 0) return;
    const fingerprints = values.flatMap(({ fingerprint }) => fingerprint ?? []);
    this.watch.vault.give(values.map(({ value }) => value));
    this.watch.apply();
    this.watch.port?.kernel.letGo(this.self.key, fingerprints);
    for (const fingerprint of fingerprints) this.held.delete(fingerprint);
  }

  private alert(rule: RuleEntry, outcome: Outcome, secret: SecretFinding | undefined, more: Partial<Alert>): void {
    const { self } = this;
    const { id, agent, uid } = self.key;
    self.effects.report(1, () => {
      const time = new Date(self.ports.clock.now()).toISOString();
      const data = {
        alert_id: self.ports.eventId(),
        time,
        session_id: id,
        agent,
        ...alertKeys(rule, outcome),
        secret,
        ...more,
      };
      settleAsk(self, data);
      return [{ kind: 'alert', time, uid, data }];
    });
  }
}
