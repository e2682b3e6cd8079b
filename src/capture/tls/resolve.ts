/** Finds where a file's TLS code handles plaintext. */
import { createHash } from 'node:crypto';
import { type Convention, CONVENTIONS, type Overrides, type Probe, type Resolution } from '../../model/probes';
import { findCalled, findReferences } from './code';
import { buildIdOf, type Elf, ElfError, type Extent } from './elf';
import { frameAt } from './frames';
import { findGo } from './go';
import { findLeads } from './libraries';
import { findPattern } from './patterns';
import { Doubt, only, type Site } from './site';
import { findSymbols } from './symbols';

/** The conventions that one offset describes in full. */
export const OVERRIDABLE: Convention[] = CONVENTIONS.filter((convention) => !/^(ring|go)_/.test(convention));
export const NO_OVERRIDES: Overrides = { offsets: {}, signatures: [] };

const SAMPLES = 64;
const SAMPLE_SIZE = 4096;

/** A digest of each extent's size, and of samples spread over it. */
export function sampleDigest(elf: Elf, extents: Omit<Extent, 'address'>[]): string {
  const hash = createHash('sha256');
  for (const { offset, size } of extents) {
    const stride = Math.max(SAMPLE_SIZE, Math.ceil(size / SAMPLES));
    hash.update(`${size}:`);
    for (let at = 0; at < size; at += stride) hash.update(elf.read(offset + at, Math.min(SAMPLE_SIZE, size - at)));
  }
  return hash.digest('hex');
}

/** Throws unless each site begins a function: a probe anywhere else could crash the program. */
function proven(elf: Elf, sites: Site[]): Site[] {
  const unframed = sites.map(({ address }) => address).filter((address) => !frameAt(elf, address));
  const called = findCalled(elf, unframed);
  for (const { address, convention } of sites) {
    const frame = frameAt(elf, address);
    if (frame ? frame.start !== address || !frame.isEntry : !called.includes(address)) {
      throw new Doubt(`nothing shows that a function begins where \`${convention}\` should`);
    }
  }
  return sites;
}

/**
 * For each convention the first source that has it wins: the offset DB, symbols, signatures, then the code itself.
 * Throws an `ElfError` for a malformed file.
 */
export function resolve(elf: Elf, overrides: Overrides = NO_OVERRIDES): Resolution {
  const buildId = buildIdOf(elf);
  const probes: Probe[] = [];
  const doubts: string[] = [];
  const has = (convention: Convention): boolean => probes.some((probe) => probe.convention === convention);

  function take(source: string, find: () => Site[]): void {
    try {
      const found = find().map(({ address, ...site }): Probe => {
        const offset = elf.offsetOf(address);
        if (offset === undefined || elf.codeAddressOf(offset) !== address) {
          throw new ElfError(`\`${site.convention}\` lies outside its code`);
        }
        return { ...site, offset };
      });
      probes.push(
        ...found.filter((each) => !has(each.convention) && !probes.some(({ offset }) => offset === each.offset)),
      );
    } catch (error) {
      if (!(error instanceof Doubt)) throw error;
      doubts.push(`${source}${error.message}`);
    }
  }

  const listed = overrides.offsets[buildId ?? ''] ?? {};
  const symbols = findSymbols(elf);
  for (const convention of OVERRIDABLE) {
    const offset = listed[convention];
    if (!offset) continue;
    take('the offset DB was not used: ', () => {
      const address = elf.codeAddressOf(offset);
      if (address === undefined) throw new Doubt(`\`${convention}\` lies outside the code`);
      const site: Site = { convention, address, tier: 'T4-offsetdb' };
      return symbols.some((symbol) => symbol.address === address) ? [site] : proven(elf, [site]);
    });
  }
  take('', () => symbols);
  for (const { name, pattern } of overrides.signatures) {
    const convention = OVERRIDABLE.find((each) => each === name);
    const matches = convention && !has(convention) ? findPattern(elf, pattern) : [];
    if (!convention || !matches.length) continue;
    take('a signature was not used: ', () =>
      proven(elf, [{ convention, address: only(matches, `\`${name}\``), tier: 'T5-pattern' }]),
    );
  }
  take('', () => findGo(elf));

  const leads = findLeads(elf, !symbols.length);
  const targets = leads.flatMap((lead) => lead.targets);
  const referencesTo = findReferences(elf, targets);
  for (const lead of leads) take('', () => proven(elf, lead.follow(referencesTo)));
  return { buildId, code: sampleDigest(elf, elf.code), probes, doubts };
}
