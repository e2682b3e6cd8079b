/** Describes a probed file in the terms of a session's `attach_plan`. */
import { basename } from 'node:path';
import {
  directionOf,
  type Overrides,
  type Probe,
  type Resolution,
  type Boundary,
  type Tier,
  type AttachPlan,
} from '../../model/probes';

const CONFIDENCE: Record<Tier, number> = {
  'T1-dynsym': 1,
  'T2-symtab': 1,
  'T4-offsetdb': 1,
  'T5-pattern': 0.9,
  'T6-xref': 0.9,
  'T7-boundary': 0.8,
  failed: 0,
};

export type Identity = Pick<AttachPlan, 'build_id' | 'known_good' | 'reference_set' | 'identity_changed'>;

/** Returns a function that compares a file with the offset DB, and with the files that it has seen before. */
export function identityJudge(): (resolution: Resolution, offsets: Overrides['offsets']) => Identity {
  const firstBuildIds = new Map<string, string>();
  return ({ buildId, code, probes }, offsets) => {
    if (buildId && probes.length && !firstBuildIds.has(code)) firstBuildIds.set(code, buildId);
    return {
      ...(buildId && { build_id: buildId }),
      known_good: buildId !== undefined && buildId in offsets,
      ...(Object.keys(offsets).length > 0 && { reference_set: true }),
      ...(buildId && (firstBuildIds.get(code) ?? buildId) !== buildId && { identity_changed: true }),
    };
  };
}

export function isTampered({ build_id, known_good, reference_set }: Identity): boolean {
  return build_id !== undefined && !known_good && reference_set === true;
}

function boundaryOf({ convention }: Probe): Boundary {
  if (convention.startsWith('go_')) return 'go-tls';
  return /^(aead|ring)_/.test(convention) ? 'aead' : 'ssl';
}

/** A second function with the same convention is `name_2`. */
export function offsetsOf(probes: Probe[]): Record<string, number> {
  const offsets: Record<string, number> = {};
  for (const { convention, offset } of probes) {
    if (convention !== 'go_read_return') offsets[convention in offsets ? `${convention}_2` : convention] = offset;
  }
  return offsets;
}

/** The boundary and tier are the first probe's. */
export function planOf(executable: string, file: string, probes: Probe[], identity: Identity): AttachPlan {
  const [first] = probes;
  const directions = new Set(probes.map(({ convention }) => directionOf(convention)));
  const returns = probes.filter(({ convention }) => convention === 'go_read_return').map(({ offset }) => offset);
  const tier = first?.tier ?? 'failed';
  return {
    binary_path: executable,
    library: file === executable ? '<self>' : basename(file),
    boundary: first ? boundaryOf(first) : 'none',
    tier,
    coverage: directions.size === 2 ? 'full' : first ? 'degraded' : 'none',
    confidence: CONFIDENCE[tier],
    ...identity,
    offsets: offsetsOf(probes),
    ...(returns.length > 0 && { go_read_rets: returns }),
  };
}
