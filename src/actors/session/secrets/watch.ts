/** Learns a session's secrets, and keeps the kernel's values and marks in step with them and with the rules. */
import type { SessionFacts } from '../../../model/operation';
import type { Root } from '../../../model/root';
import type { PolicySet, Rule } from '../../../model/rule';
import { type FileReading, type Secret, type SessionSecrets } from '../../../model/secrets';
import { EFFECTS, refuses } from '../../../model/verdict';
import { exposureRule, watchesSecrets } from '../../../policy/exposure';
import type { Self } from '../self';
import { factsOf } from '../snapshot';
import { MOST_FILES, MOST_VALUES, Vault } from './vault';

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
  private reading = Promise.resolve();
  private readonly queued = new Set<string>();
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

  /** Reads these files, and the first time the environment. Resolves once the kernel knows what they hold. */
  learn(paths: string[]): Promise<void> {
    const isQueued = this.queued.size > 0;
    for (const path of paths) this.queued.add(path);
    if (isQueued) return this.reading;
    const work = this.reading.then(() => this.readQueued());
    return (this.reading = work.catch((error: unknown) => void this.self.send({ type: 'failed', error })));
  }

  /** Follows a change of the rules, and reads again the files that have changed. */
  refresh(): void {
    this.apply();
    void this.learn([...this.vault.files.keys()]);
  }

  /** Continues a process that the kernel stopped. An earlier daemon may have begun the watch. */
  resume(pid: number): void {
    const { ports, key, snapshot } = this.self;
    (this.opened ?? ports.openSecrets?.(key, () => snapshot.context.profile))?.kernel.resume(key, pid);
  }

  settled(): Promise<void> {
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

  private async readQueued(): Promise<void> {
    const { self, vault } = this;
    const paths = [...this.queued];
    this.queued.clear();
    // The staged rules count too, so that their files are known by the time that they come into force.
    const [facts, sets] = [this.facts(), self.ports.generations().map(({ set }) => set)];
    if (!facts || self.ended || !(this.opened ?? sets.some((set) => watchesSecrets(set, facts)))) return;
    const isFirst = !this.opened;
    const port = (this.opened ??= self.ports.openSecrets?.(self.key, () => self.snapshot.context.profile));
    if (!port) return;
    if (isFirst) vault.addSecrets(port.environment());
    let changed = isFirst;
    for (const path of paths) {
      const known = vault.files.get(path);
      // A file that no rule names is only stamped, so that the kernel asks about it no more.
      const isWanted = (): boolean => sets.some((set) => exposureRule(set, facts, path) !== undefined);
      const reading = await port.read(
        path,
        known?.isRead || (known && !isWanted()) ? known.stamp : undefined,
        isWanted,
      );
      if (reading) vault.addFile(path, reading);
      changed ||= reading !== undefined;
    }
    if (vault.overflowed && !this.warned) {
      const limits = `${MOST_VALUES} values and ${MOST_FILES} files`;
      self.ports.log.warn({ session: self.key.id }, `some secrets are not watched: a session has room for ${limits}`);
      this.warned = true;
    }
    if (!changed) return;
    // The session's roots may have changed too.
    this.rulesByFile = new WeakMap();
    this.apply();
    await this.dropCommitted(port);
  }

  private async dropCommitted(port: SessionSecrets): Promise<void> {
    const texts = this.vault.takeUnchecked();
    if (texts.length === 0) return;
    const files = [...this.vault.files.keys()];
    const search = port
      .committed(files, texts)
      .then((found) => void this.self.send({ type: 'committed', texts: [...found] }));
    let cancel = (): void => {};
    await Promise.race([
      search,
      new Promise<void>((resolve) => (cancel = this.self.ports.clock.after(COMMITTED_WAIT_MS, resolve))),
    ]);
    cancel();
  }
}
