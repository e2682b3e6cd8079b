/** Learns a session's secrets, and keeps the kernel's values and marks in step with them and with the rules. */
import type { SessionFacts } from '../../../model/operation';
import type { Root } from '../../../model/root';
import type { PolicySet, Rule } from '../../../model/rule';
import type { SessionSecrets } from '../../../model/secret-ports';
import type { FileReading, Secret } from '../../../model/secrets';
import { EFFECTS, refuses } from '../../../model/verdict';
import { exposureRule, watchesSecrets } from '../../../policy/exposure';
import type { Self } from '../self';
import { factsOf } from '../snapshot';
import { Vault } from './vault';

/** A large repository takes longer to search. Until then, what is committed there counts as secret. */
const COMMITTED_WAIT_MS = 1000;

export interface Watched extends Secret {
  rule: Rule;
  fingerprint?: bigint;
}

export class Watch {
  readonly vault = new Vault();
  /** What the kernel looks for now. A new array at each change. */
  values: Watched[] = [];
  private opened?: SessionSecrets;
  /** Files are read one batch after another. Never rejects. */
  private reading = Promise.resolve(true);
  /** By path: whether it need only be read if it has changed. */
  private readonly queued = new Map<string, boolean>();
  private isQueued = false;
  private knowsEnvironment = false;
  private readonly marked = new WeakMap<FileReading, string>();
  private rulesByFile = new WeakMap<PolicySet, Map<string, number | undefined>>();
  /** Tells whether the kernel has the values and rules of the last `apply` already. */
  private applied?: string;
  private warned = false;

  constructor(
    private readonly self: Self,
    private readonly roots: () => Root[],
  ) {}

  /** Present once some rule has had the session's secrets watched. */
  get port(): SessionSecrets | undefined {
    return this.opened;
  }

  /**
   * Reads these files, and the first time the environment. Resolves once the kernel knows what they hold, with whether
   * that succeeded. With `ifChanged`, a file that has its old stamp is passed over.
   */
  learn(paths: string[], ifChanged = false): Promise<boolean> {
    for (const path of paths) this.queued.set(path, ifChanged && (this.queued.get(path) ?? true));
    if (this.isQueued) return this.reading;
    this.isQueued = true;
    return (this.reading = this.reading.then(async () => {
      const batch = new Map(this.queued);
      this.queued.clear();
      this.isQueued = false;
      try {
        await this.read(batch);
        return true;
      } catch (error) {
        for (const path of batch.keys()) this.queued.set(path, false);
        return this.self.send({ type: 'failed', error });
      }
    }));
  }

  /** Follows a change of the rules, reads again the files that have changed, and finishes what a fault cut short. */
  refresh(): void {
    if (this.opened ?? this.queued.size > 0) void this.learn([...this.vault.files.keys()], true);
    this.apply();
  }

  /** Continues a process that the kernel stopped. An earlier daemon may have begun the watch. */
  resume(pid: number): void {
    const { ports, key, snapshot } = this.self;
    (this.opened ?? ports.openSecrets?.(key, () => snapshot.context.profile))?.kernel.resume(key, pid);
  }

  settled(): Promise<boolean> {
    return this.reading;
  }

  /** Writes what has changed to the kernel. */
  apply(): void {
    const { ports, key } = this.self;
    if (!this.opened || this.self.ended) return;
    const [[generation], facts] = [ports.generations(), this.facts()];
    if (!generation || !facts) return;
    const { set, number } = generation;
    const ruleOf = this.rulesByFile.get(set) ?? new Map<string, number | undefined>();
    this.rulesByFile.set(set, ruleOf);
    const governed = (file: string): { rule: Rule; index: number } | undefined => {
      if (!ruleOf.has(file)) ruleOf.set(file, exposureRule(set, facts, file));
      const index = ruleOf.get(file) ?? -1;
      return set.rules[index] && { rule: set.rules[index], index };
    };

    const strength = ({ rule }: { rule: Rule }): number => EFFECTS.indexOf(rule.effect);
    const wanted = this.vault.withheld().flatMap((sources) => {
      const ruled = sources.flatMap((secret) =>
        [governed(secret.file) ?? []].flat().map((by) => ({ ...secret, ...by })),
      );
      return ruled.sort((a, b) => strength(b) - strength(a)).find(({ rule }) => rule.effect !== 'Allow') ?? [];
    });
    const entries = wanted.map(({ value, index, rule }) => {
      const onlyReports = refuses(rule.effect) && (ports.dryRun || rule.shadow);
      return { value, rule: index, effect: onlyReports ? ('Alert' as const) : rule.effect };
    });
    const state = JSON.stringify([number, entries, this.vault.secretValues().length]);
    if (state !== this.applied) {
      this.opened.redact(this.vault.secretValues());
      const fingerprints = this.opened.kernel.watch(key, number, entries);
      this.values = wanted.map((each, at) => ({ ...each, fingerprint: fingerprints[at] }));
      this.applied = state;
      this.self.send({ type: 'secrets-changed' });
    }

    for (const [path, file] of this.vault.files) {
      const effect = governed(path)?.rule.effect;
      const content = !effect ? 'unknown' : effect === 'Allow' ? 'public' : this.vault.contentOf(file);
      if (this.marked.get(file) === content) continue;
      this.opened.kernel.mark(key, file, content, content === 'public' ? undefined : file.keys.join(', '));
      this.marked.set(file, content);
    }
  }

  private facts(): SessionFacts | undefined {
    const { profile } = this.self.snapshot.context;
    return profile && { ...factsOf(this.self.snapshot, profile), roots: this.roots() };
  }

  private async read(batch: Map<string, boolean>): Promise<void> {
    const { self, vault } = this;
    // The staged rules count too, so that their files are known by the time that they come into force.
    const [facts, sets] = [this.facts(), self.ports.generations().map(({ set }) => set)];
    if (!facts || self.ended || !(this.opened ?? sets.some((set) => watchesSecrets(set, facts)))) return;
    const port = (this.opened ??= self.ports.openSecrets?.(self.key, () => self.snapshot.context.profile));
    if (!port) return;
    let changed = !this.knowsEnvironment;
    if (changed) vault.addSecrets(port.environment());
    this.knowsEnvironment = true;
    const links = new Map([...vault.files].map(([path, { target }]) => [target, path]));
    for (const [opened, ifChanged] of batch) {
      // The kernel reports a file by its resolved path, and a rule may name only a link to it.
      const path = vault.files.has(opened) ? opened : (links.get(opened) ?? opened);
      const isWanted = (): boolean => sets.some((set) => exposureRule(set, facts, path) !== undefined);
      const reading = await port.read(path, ifChanged ? vault.files.get(path)?.stamp : undefined, isWanted);
      if (reading === 'unchanged') continue;
      vault.files.delete(path);
      if (reading === 'gone') continue;
      // Even a file that was not read is marked, so that the kernel asks about it no more.
      if (reading.secrets) vault.addFile(path, reading);
      else port.kernel.mark(self.key, reading, 'unknown');
      changed ||= reading.secrets !== undefined;
    }
    if (vault.overflowed && !this.warned) {
      this.warned = true;
      self.send({ type: 'secrets-overflowed' });
    }
    if (changed) {
      // The session's roots may have changed too.
      this.rulesByFile = new WeakMap();
      this.apply();
    }
    await this.dropCommitted(port);
  }

  private async dropCommitted(port: SessionSecrets): Promise<void> {
    const texts = this.vault.unchecked();
    if (texts.length === 0) return;
    const files = [...this.vault.files.keys()];
    const search = port
      .committed(files, texts)
      .then((found) => void this.self.send({ type: 'committed', texts: [...found] }));
    this.vault.noteChecked(texts);
    let cancel = (): void => {};
    await Promise.race([
      search,
      new Promise<void>((resolve) => (cancel = this.self.ports.clock.after(COMMITTED_WAIT_MS, resolve))),
    ]);
    cancel();
  }
}
