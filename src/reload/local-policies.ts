/** The policies of the users and repositories that have a live session, and their place in each generation. */
import type { PolicySet, Tables } from '../model/rule';
import type { Owner } from '../model/selector';
import { RATED_SLOTS } from '../model/tables';
import type { Misfit } from '../policy/compile/error';
import { diagnostic, formatDiagnostic } from '../policy/load/diagnostic';
import { loadLocal, type LocalFolder, type LocalPolicy } from '../policy/load/local';
import { mayLoosen, type Standing, withLayers } from '../policy/load/precedence';
import { readLocalFolders, type Whereabouts } from '../sessions/local-folders';

/** In all of one user's folders, so that nobody can use up the tables. */
const USER_RULES = 384;

interface Entry {
  /** Changes with the folder's content and its trust. */
  stamp: string;
  /** As last read. */
  latest: LocalPolicy;
  /** What is in force, which is an earlier one or none while `latest` does not fit. */
  inForce?: LocalPolicy;
  misfit?: string;
}

/** What a session's user should know of its local policies. */
export interface LocalReport {
  diagnostics: { severity: 'error' | 'warning'; text: string }[];
  /** Some file's rules are not in force at all. */
  incomplete: boolean;
}

const keyOf = ({ owner, path }: LocalFolder): string => `${owner.uid} ${path}`;

export class LocalPolicies {
  private readonly entries = new Map<string, Entry>();
  /** The folders that the latest look found. */
  private present = new Set<string>();
  /** Where that look went. */
  private looked: Whereabouts[] = [];
  /** Something has changed that no generation has yet. */
  private changed = false;

  /** `sessions` lists where the live sessions are. */
  constructor(private readonly sessions: () => Whereabouts[]) {}

  /** Reads the folders again. Resolves to whether they call for a new generation. One call at a time. */
  async look(): Promise<boolean> {
    this.looked = [...new Map(this.sessions().map((place) => [JSON.stringify(place), place])).values()];
    const folders = (await Promise.all(this.looked.map(readLocalFolders))).flat();
    this.present = new Set(folders.map(keyOf));
    for (const folder of new Map(folders.map((each) => [keyOf(each), each])).values()) {
      const [entry, stamp] = [this.entries.get(keyOf(folder)), `${folder.digest} ${folder.trusted}`];
      if (entry?.stamp === stamp) continue;
      const inForce = entry?.inForce && { ...entry.inForce, trusted: entry.inForce.trusted && folder.trusted };
      this.entries.set(keyOf(folder), { stamp, latest: loadLocal(folder, inForce), inForce });
      this.changed = true;
    }
    // A folder whose sessions have ended stays until the next generation, which saves one for each session.
    for (const [key, { latest, misfit }] of this.entries) {
      const removed = !this.present.has(key) && this.looked.some((place) => isOwnedAt(latest.owner, place));
      if (removed || (misfit && !this.present.has(key))) this.entries.delete(key);
      this.changed ||= removed;
    }
    return this.changed;
  }

  /**
   * The set with the local rules in it, compiled. A folder that does not fit falls back on what it had in force, or else on
   * nothing. `base` compiles by itself, so this never costs the administrator a rule.
   */
  async fit(
    base: { set: PolicySet; tables: Tables },
    standing: Standing,
    compile: (set: PolicySet) => Promise<Tables | Misfit>,
  ): Promise<{ set: PolicySet; tables: Tables }> {
    for (const key of this.entries.keys()) if (!this.present.has(key)) this.entries.delete(key);
    const entries = [...this.entries.values()];
    const chosen = new Map(entries.map((entry) => [entry, entry.misfit ? entry.inForce : entry.latest]));
    for (;;) {
      const layers = [...chosen.values()].filter((layer) => layer !== undefined);
      const set = withLayers(base.set, usersFirst(layers), standing);
      const result = set === base.set ? base.tables : (excessIn(set) ?? (await compile(set).catch(misfitFor(set))));
      if (!('blame' in result)) {
        for (const [entry, layer] of chosen) entry.inForce = layer;
        return { set, tables: result };
      }
      const culprit = culpritOf(chosen, set, result);
      const isNew = chosen.get(culprit) !== culprit.inForce;
      culprit.misfit = result.message;
      chosen.set(culprit, isNew ? culprit.inForce : undefined);
    }
  }

  /** The generation that `fit` made is in force. */
  onFlipped(): void {
    this.changed = false;
  }

  /** The folders whose rules are in force. */
  inForce(): LocalPolicy[] {
    return [...this.entries.values()].flatMap(({ inForce }) => inForce ?? []);
  }

  report(concerns: (owner: Owner) => boolean): LocalReport {
    const own = [...this.entries].flatMap(([key, entry]) =>
      this.present.has(key) && concerns(entry.latest.owner) ? entry : [],
    );
    const diagnostics = own.flatMap(({ latest, inForce, misfit }) => {
      const place = { file: latest.path, line: 1, column: 1 };
      const untrusted = inForce && !inForce.trusted && mayLoosen(inForce.rules);
      return [
        ...latest.diagnostics,
        ...(misfit
          ? [
              diagnostic(
                place,
                'error',
                'its rules do not fit in the kernel beside the others. Use fewer rules or simpler patterns',
              ),
            ]
          : []),
        ...(untrusted
          ? [diagnostic(place, 'warning', 'these rules only tighten, until you read them and run `akctl trust`')]
          : []),
      ];
    });
    return {
      diagnostics: diagnostics.map((found) => ({ severity: found.severity, text: formatDiagnostic(found) })),
      incomplete: own.some(({ inForce }) => inForce?.incomplete ?? true),
    };
  }
}

export function isOwnedAt({ uid, root }: Owner, place: Whereabouts): boolean {
  return uid === place.uid && (root.kind === 'home' ? place.homes.includes(root.path) : place.workspace === root.path);
}

export function usersFirst(layers: LocalPolicy[]): LocalPolicy[] {
  return layers.toSorted((a, b) => Number(a.owner.root.kind !== 'home') - Number(b.owner.root.kind !== 'home'));
}

/** A compile that fails or takes too long is blamed on every local rule alike. */
function misfitFor({ rules }: PolicySet): (error: Error) => Misfit {
  return ({ message }) => ({ message, blame: rules.map(({ selector }) => Number(selector.owner !== undefined)) });
}

function excessIn({ rules }: PolicySet): Misfit | undefined {
  const counts = new Map<number | undefined, number>();
  for (const { selector } of rules) counts.set(selector.owner?.uid, (counts.get(selector.owner?.uid) ?? 0) + 1);
  const [uid] = [...counts].find(([user, count]) => user !== undefined && count > USER_RULES) ?? [];
  if (uid !== undefined)
    return { message: 'too many rules', blame: rules.map((rule) => Number(rule.selector.owner?.uid === uid)) };
  const rated = rules.map(({ rateLimit }) => Number(rateLimit !== undefined));
  return rated.filter(Boolean).length > RATED_SLOTS ? { message: 'too many rates', blame: rated } : undefined;
}

/** A folder that has just changed goes before one that fitted until now, and then the one that bears the most blame. */
function culpritOf(chosen: Map<Entry, LocalPolicy | undefined>, { rules }: PolicySet, { blame }: Misfit): Entry {
  const suspects = [...chosen].flatMap(([entry, layer]) => {
    if (!layer?.rules.length) return [];
    const share = rules.reduce(
      (sum, rule, at) => sum + (rule.selector.owner === layer.owner ? (blame[at] ?? 0) : 0),
      0,
    );
    return { entry, share, isNew: layer !== entry.inForce };
  });
  return suspects.sort((a, b) => Number(b.isNew) - Number(a.isNew) || b.share - a.share)[0]!.entry;
}
