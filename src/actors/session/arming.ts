/** Keeps the kernel's rules, roots and watched files in step with the session's state. */
import type { SessionFacts } from '../../model/operation';
import type { Root } from '../../model/root';
import { sameItems } from '../../model/same-items';
import type { Call } from '../../model/semantic';
import type { Profile } from '../../model/session';
import { followsCalls, withCalls } from '../../policy';
import { guardsTables } from '../../policy/compile/table-guard';
import type { Generation } from '../ports';
import type { Self } from './self';
import { factsOf } from './snapshot';

interface Armed {
  rules: number[];
  tableGuard?: Uint8Array;
}

function distinct<T>(items: T[], keyOf: (item: T) => string): T[] {
  return [...new Map(items.map((item) => [keyOf(item), item])).values()];
}

export class Arming {
  /** The roots in the kernel's map. */
  roots: Root[];
  /** More of them, which name what undo cannot keep. */
  unkept: Root[] = [];
  /** Overrides the profile, which says only that undo was meant to keep the workspace. */
  undoHasFailed = false;
  /** By object, since the number of a withdrawn generation is used again. */
  private readonly armed = new WeakMap<Generation, Armed>();
  /** Rounds run one after another, so the last write is always from the newest state. Each tells if it succeeded. */
  private rounds = Promise.resolve(true);
  private queued = false;
  /** Searches for named files have a queue of their own, so that a slow disk never holds up a quarantine. */
  private searches = Promise.resolve(true);
  /** What the last search went by. */
  private searched?: (Generation | Profile)[];
  private stopped = false;

  constructor(
    private readonly self: Self,
    private readonly calls: () => Call[],
    /** Resolves once the kernel knows what these files hold, with whether that succeeded. */
    private readonly learnSecrets: (paths: string[]) => Promise<boolean>,
  ) {
    this.roots = self.snapshot.context.profile?.roots ?? [];
  }

  /** The rules that the kernel holds for this generation, if it has been given any. */
  rulesIn(generation: Generation): number[] | undefined {
    return this.armed.get(generation)?.rules;
  }

  /** Begins a round, unless one is waiting to begin. */
  request(): void {
    if (this.queued) return;
    this.queued = true;
    this.rounds = this.follow(this.rounds, () => {
      this.queued = false;
      return this.armOnce();
    });
  }

  /** Resolves once the work that is under way is over, with whether it succeeded. */
  async settled(): Promise<boolean> {
    const armed = await this.rounds;
    return (await this.searches) && armed;
  }

  /** Amends the pool's last answer for the calls now in flight. This races the tool, so it waits for no thread. */
  followCalls(): void {
    const { profile } = this.self.snapshot.context;
    for (const generation of this.self.ports.generations().toReversed()) {
      const armed = this.armed.get(generation);
      if (profile && armed && generation.set.rules.some(followsCalls)) this.writeRules(generation, armed, profile);
    }
  }

  writeControl(): void {
    const { key, ports, snapshot } = this.self;
    const { endpoints = [], homeLink, nameService } = snapshot.context.profile ?? {};
    const roots = [...this.roots, ...this.unkept];
    ports.kernel.control(key, { roots, endpoints, homeLink, nameService, killed: snapshot.value.posture === 'killed' });
  }

  /** The kernel holds one guard and obeys it at once, so a staged generation's waits for the flip. */
  writeTableGuard(): void {
    const { key, ports } = this.self;
    const inForce = ports.generations().find(({ number }) => number === ports.kernel.generation());
    const armed = inForce && this.armed.get(inForce);
    if (armed) ports.kernel.guardTables(key, inForce.number, armed.tableGuard);
  }

  stop(): void {
    this.stopped = true;
  }

  private get isOver(): boolean {
    return this.stopped || this.self.ended;
  }

  private async follow(earlier: Promise<boolean>, work: () => Promise<void>): Promise<boolean> {
    await earlier;
    try {
      if (!this.stopped) await work();
      return true;
    } catch (error) {
      return this.self.send({ type: 'failed', error });
    }
  }

  private async readProfile(): Promise<Profile> {
    const profile = await this.self.ports.readProfile(this.self.snapshot.context);
    this.roots = profile.roots;
    this.self.send({ type: 'profiled', profile });
    return profile;
  }

  private async armOnce(): Promise<void> {
    const { ports } = this.self;
    const profile = this.self.snapshot.context.profile ?? (await this.readProfile());
    const facts = factsOf(this.self.snapshot, this.undoHasFailed ? { ...profile, undo: false } : profile);
    const { posture } = this.self.snapshot.value;
    const generations = [...ports.generations()];
    const answers = new Map<Generation, Armed>();
    // The staged generation is written first and with no pause, so a flip at any moment finds it no weaker.
    for (const generation of generations.toReversed()) {
      if (this.isOver) return;
      const { set } = generation;
      const rules = await ports.pool.armedRules(set, facts);
      const tableGuard = set.rules.some(guardsTables) ? await ports.pool.tableGuard(set, facts) : undefined;
      answers.set(generation, { rules, tableGuard });
    }
    if (this.isOver) return;
    for (const [generation, answer] of answers) this.writeRules(generation, answer, profile);
    this.writeTableGuard();
    // After the rules, so that a child which is released does not wake to a refusal.
    ports.kernel.quarantine(this.self.key, posture === 'quarantined');

    if (this.searched && sameItems(this.searched, [profile, ...generations])) return;
    this.searched = [profile, ...generations];
    this.searches = this.follow(this.searches, () =>
      this.watchNamedFiles(generations, facts).catch((error: unknown) => {
        this.searched = undefined;
        throw error;
      }),
    );
  }

  private writeRules(generation: Generation, answer: Armed, profile: Profile): void {
    const { key, ports, snapshot } = this.self;
    const rules = withCalls(generation.set, answer.rules, { ...factsOf(snapshot, profile), calls: this.calls() });
    ports.kernel.arm(key, generation.number, rules);
    this.armed.set(generation, { ...answer, rules });
  }

  /** Until the flip, the files of both generations must be watched. */
  private async watchNamedFiles(generations: Generation[], facts: SessionFacts): Promise<void> {
    const { key, ports } = this.self;
    const place = { view: ports.viewOf(key), mounted: this.self.snapshot.context.profile?.mounted };
    const found = await Promise.all(generations.map(({ set }) => ports.pool.findNamedFiles(set, facts, place)));
    if (this.isOver) return;
    const roots = [...this.self.snapshot.context.profile!.roots, ...found.flatMap((each) => each.roots)];
    this.roots = distinct(roots, (root) => JSON.stringify([root.kind, root.path, root.as]));
    this.writeControl();
    const files = found.flatMap((each) => each.files);
    await ports.kernel.watchFiles(
      key,
      distinct(files, (file) => file.path),
      place.view,
    );
    const secretFiles = found.flatMap((each) => each.secretFiles ?? []);
    if (!(await this.learnSecrets(secretFiles))) throw new Error("the session's secrets could not be learnt");
    const incomplete = new Set(
      ports.kernel.backend === 'fallback' ? found.flatMap((each) => each.incomplete ?? []) : [],
    );
    const warnings = [...incomplete].map(
      (top) => `${top} is too large to mark whole, so only \`run\` refuses every open in it`,
    );
    for (const warning of warnings) ports.log.warn({ session: this.self.snapshot.context.session.id }, warning);
    this.self.send({ type: 'armed', warnings });
  }
}
