import { dirname } from 'node:path';
import pLimit from 'p-limit';
import { catalog } from '../agents/catalog';
import type { Generation } from '../actors/ports';
import type { PolicyStatus } from '../control/ports';
import type { Audit, AuditEntry } from '../model/audit';
import type { ReasonWriter } from '../kernel-maps/reason-writer';
import type { Kernel } from '../model/kernel';
import type { Log } from '../model/log';
import type { PolicySet, Rule, Tables } from '../model/rule';
import type { RuleBook } from '../model/session';
import { formatDiagnostic, type LoadedPolicies } from '../policy';
import { withHeirs } from '../policy/chart/heirs';
import type { Misfit } from '../policy/compile/error';
import { loadCompiledAsync } from '../policy/load/compilable';
import type { PlacedRule } from '../policy/load/diagnostic';
import { policyDigest } from '../policy/digest';
import type { Journal } from '../sessions/journal';
import type { LastGood } from './last-good';
import type { LocalPolicies } from './local-policies';
import { fingerprint } from './policy-watcher';
import { reasonsOf } from './reason-texts';
import { type Sources, sourcesOf, standingOf } from './sources';

/** The rings are drained at each reload, so no event is older than this many generations. */
const BOOKS_KEPT = 4;
const ARMING_ATTEMPTS = 3;

export interface GenerationPorts {
  kernel: Pick<Kernel, 'generation' | 'stage' | 'flip'> & { drain(): void; reasonWriter: Pick<ReasonWriter, 'learn'> };
  journal: Journal;
  log: Log;
  audit: Audit;
  paths: string[];
  /** The one among `paths` that holds the lasting exceptions. */
  exceptionsDir?: string;
  /** Users and trusted repositories may lift the default pack's rules. */
  packIsLiftable?: boolean;
  local?: LocalPolicies;
  builtins: Rule[];
  lastGood: LastGood;
  compile(set: PolicySet): Promise<Tables | Misfit>;
  /** Arms every live session for the generations that `live` lists. Resolves with the ids of those that failed. */
  armAll(): Promise<string[]>;
  /** The new generation is in force, and the old one's events are delivered. */
  onFlipped(set: PolicySet): void;
  /** Keeps a load on disk, before it decides anything. Never throws. */
  keep(loaded: LoadedPolicies, local: PlacedRule[]): void;
}

function bookOf(generation: number, { version, rules, charts }: PolicySet): RuleBook {
  const entries = rules.map(({ name, policy, origin, effect, reason }) => ({ name, policy, origin, effect, reason }));
  return { generation, version, rules: entries, charts };
}

function identityOf({ files }: LoadedPolicies, exceptionsDir?: string): Pick<PolicyStatus, 'digest' | 'exceptions'> {
  const exceptions = files.filter(({ path }) => dirname(path) === exceptionsDir);
  return {
    digest: policyDigest(files.filter((file) => !exceptions.includes(file))),
    exceptions: exceptions.flatMap(({ contents }) => contents?.rules ?? []).length,
  };
}

/** Loads the policy files into the kernel, one whole generation at a time. */
export class Generations {
  /** The files as the latest load found them. */
  fingerprint = '';
  /** From the next load on, these come before every other rule. */
  extraBuiltins: Rule[] = [];
  /** Of the rules in force. */
  sources: Sources = () => undefined;
  private current?: Generation;
  private staged?: Generation;
  /** The load behind the generation in force. */
  private loaded?: LoadedPolicies;
  private identity = { digest: '', exceptions: 0 };
  private diagnostics: PolicyStatus['diagnostics'] = [];
  private readonly books: Map<number, RuleBook>;
  private readonly oneAtATime = pLimit(1);

  constructor(private readonly ports: GenerationPorts) {
    this.books = new Map(ports.journal.read('rules').map((book) => [book.generation, book]));
  }

  get exceptionsDir(): string | undefined {
    return this.ports.exceptionsDir;
  }

  /** The generation in force and, during a reload, the staged one. */
  live(): Generation[] {
    return [this.current, this.staged].filter((generation) => generation !== undefined);
  }

  book(generation: number): RuleBook | undefined {
    return this.books.get(generation);
  }

  status(): PolicyStatus {
    return {
      version: this.current?.set.version ?? '',
      ...this.identity,
      generation: this.current?.number ?? 0,
      rules:
        this.current?.set.rules.filter((rule) => rule.origin !== 'built-in' && !rule.event && !rule.selector.owner)
          .length ?? 0,
      files: this.loaded?.files.map((file) => file.path) ?? [],
      invalid: (this.loaded?.files ?? [])
        .filter(({ valid }) => !valid)
        .map(({ path, contents }) => ({ path, last_good: contents !== undefined })),
      diagnostics: this.diagnostics,
    };
  }

  /**
   * Resolves once the files' rules are in force for every session. A file that is invalid or does not fit keeps its
   * last good rules. If a session cannot be armed, it rejects and the old rules stay. `onStaged` runs before the arming.
   */
  reload(onStaged?: () => void, by?: AuditEntry['by']): Promise<PolicyStatus> {
    return this.oneAtATime(async () => {
      const { kernel, log, paths } = this.ports;
      this.fingerprint = fingerprint(paths);
      await this.lookAtLocal();
      const { loaded, number } = await this.stage().catch((error: Error) => {
        this.ports.audit({ action: 'policy.refuse', by, detail: { error: error.message } });
        throw error;
      });
      const local = this.ports.local?.inForce() ?? [];
      this.ports.keep(
        loaded,
        local.flatMap(({ rules }) => rules),
      );
      onStaged?.();
      await this.armStaged(by);
      kernel.flip();
      this.ports.lastGood.write(loaded.files);
      [this.current, this.staged, this.loaded] = [this.staged, undefined, loaded];
      this.ports.local?.onFlipped();
      this.sources = sourcesOf(loaded.files, local, this.ports);
      this.identity = identityOf(loaded, this.ports.exceptionsDir);
      this.forgetBooksBefore(number);
      this.ports.onFlipped(loaded.set);
      const { version, rules, files } = this.status();
      log.info({ generation: number, version, rules, files: files.length }, 'policies loaded');
      const errors = this.diagnostics.filter(({ severity }) => severity === 'error').length;
      this.ports.audit({ action: 'policy.load', by, detail: { version, generation: number, rules, errors, files } });
      return this.status();
    });
  }

  /** Resolves once the policies of the live sessions' users and repositories are in force as their files are now. */
  async followLocal(): Promise<void> {
    if (await this.oneAtATime(() => this.lookAtLocal())) await this.reload();
  }

  /** Resolves once no reload is under way. */
  idle(): Promise<void> {
    return this.oneAtATime(() => {});
  }

  private async lookAtLocal(): Promise<boolean> {
    return (await this.ports.local?.look()) ?? false;
  }

  private async stage(): Promise<{ loaded: LoadedPolicies; number: number }> {
    const { kernel, log, paths, lastGood } = this.ports;
    const builtins = [...this.extraBuiltins, ...this.ports.builtins];
    const previous = this.loaded ?? { files: lastGood.read() };
    const inherit = (set: PolicySet): PolicySet => withHeirs(set, this.book(kernel.generation())?.charts);
    try {
      const compile = (set: PolicySet): Promise<Tables | Misfit> => this.ports.compile(inherit(set));
      const base = await loadCompiledAsync({ paths, builtins, previous }, compile);
      const standing = standingOf(sourcesOf(base.files, [], this.ports));
      const { tables, ...loaded } = { ...base, ...(await this.ports.local?.fit(base, standing, compile)) };
      this.diagnostics = [...catalog().problems, ...loaded.diagnostics].map((found) => ({
        severity: found.severity,
        text: formatDiagnostic(found),
      }));
      for (const { severity, text } of this.diagnostics) log[severity === 'error' ? 'error' : 'warn']({}, text);
      const set = inherit(loaded.set);
      const number = kernel.stage(tables);
      this.ports.kernel.reasonWriter.learn(number, reasonsOf(set.rules));
      const book = bookOf(number, set);
      this.books.set(number, book);
      this.ports.journal.write('rules', number, book);
      this.staged = { number, set };
      return { loaded, number };
    } catch (error) {
      const text = `the policies cannot be loaded: ${(error as Error).message}`;
      this.diagnostics = [...this.diagnostics.filter((earlier) => earlier.text !== text), { severity: 'error', text }];
      throw new Error(text, { cause: error });
    }
  }

  /** A session that is not armed at the flip falls back to its agent's template, and would lose a quarantine. */
  private async armStaged(by?: AuditEntry['by']): Promise<void> {
    let unarmed: string[] = [];
    for (let attempt = 0; attempt < ARMING_ATTEMPTS; attempt++) {
      unarmed = await this.ports.armAll();
      if (unarmed.length === 0) return;
    }
    this.staged = undefined;
    // A change of state that came meanwhile failed along with the staged rules.
    await this.ports.armAll();
    const text = `the policies cannot be loaded: they could not be armed for session ${unarmed.join(', ')}`;
    this.diagnostics.push({ severity: 'error', text });
    this.ports.audit({ action: 'policy.refuse', by, detail: { error: text } });
    throw new Error(text);
  }

  private forgetBooksBefore(newest: number): void {
    this.ports.kernel.drain();
    for (const generation of this.books.keys()) {
      if (generation <= newest && generation > newest - BOOKS_KEPT) continue;
      this.books.delete(generation);
      this.ports.journal.remove('rules', generation);
    }
  }
}
