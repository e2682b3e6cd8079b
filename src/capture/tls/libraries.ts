/** Finds the functions of stripped C and Rust libraries by the errors that they raise. */
import type { Convention } from '../../model/probes';
import { readWide } from '../../model/wire';
import { type Routine, routinesAround } from './code';
import type { Elf } from './elf';
import { findTexts, pointersTo, type Region, relocatedData, stringStart } from './search';
import { Doubt, type Lead, only, type Site } from './site';

const MARK = {
  boringSsl: 'ssl/ssl_lib.cc\0',
  openSslRead: 'ssl_read_internal\0',
  openSslWrite: 'ssl_write_internal\0',
  awsLc: 'cipher/aead.c\0',
  ring: '/src/aead/algorithm.rs',
  rustls: 'rustls-0.',
};

/** Reason codes, which are public in both libraries. */
const SSL_R = { shouldNotHaveBeenCalled: 66, badLength: 111, handshakeFailure: 215, uninitialized: 226 };
const CIPHER_R = { badDecrypt: 101, invalidOperation: 112, tooLarge: 117 };
const MAX_COPIES = 16;

function site(convention: Convention, { start }: Routine): Site {
  return { convention, address: start, tier: /^(aead|ring)/.test(convention) ? 'T7-boundary' : 'T6-xref' };
}

/** Link-time optimisation may move an argument to another register, so any register counts. */
function loads({ steps }: Routine, ...values: number[]): boolean {
  return values.every((value) => steps.some(({ constant }) => constant?.value === value));
}

/** A library whose functions pass their source file's name when they raise an error. `pick` tells them apart. */
function bySourceFile(elf: Elf, marks: number[], pick: (routines: Routine[]) => Site[]): Lead {
  const targets = marks.map((mark) => stringStart(elf, mark));
  return {
    targets,
    follow(referencesTo): Site[] {
      const routines = routinesAround(elf, targets.flatMap(referencesTo));
      return routines.length ? pick(routines) : [];
    },
  };
}

function boringSsl(routines: Routine[]): Site[] {
  const handshaking = routines.filter((each) => loads(each, SSL_R.handshakeFailure, SSL_R.uninitialized));
  const writers = handshaking.filter((each) => loads(each, SSL_R.badLength, SSL_R.shouldNotHaveBeenCalled));
  const inner = handshaking.filter((each) => !loads(each, SSL_R.badLength)).map(({ start }) => start);
  const readers = routines.filter(
    (each) =>
      loads(each, SSL_R.shouldNotHaveBeenCalled) &&
      each.steps.some(({ flow, target = 0 }) => flow === 'call' && inner.includes(target)),
  );
  return [site('read', only(readers, "BoringSSL's SSL_read")), site('write', only(writers, "BoringSSL's SSL_write"))];
}

/** Each function passes its own name when it raises an error. */
function openSsl(elf: Elf, reads: number[], writes: number[]): Lead {
  return {
    targets: [...reads, ...writes],
    follow(referencesTo): Site[] {
      const [readers = [], writers = []] = [reads, writes].map((names) =>
        routinesAround(elf, names.flatMap(referencesTo)),
      );
      if (!readers.length && !writers.length) return [];
      return [
        site('read_ex', only(readers, "OpenSSL's ssl_read_internal")),
        site('write_ex', only(writers, "OpenSSL's ssl_write_internal")),
      ];
    },
  };
}

function awsLc(routines: Routine[]): Site[] {
  const raising = (reason: number): Routine[] =>
    routines.filter(({ steps }) => steps.some(({ constant }) => constant?.third && constant.value === reason));
  // Only TLS 1.2 needs this one, so a build may leave it out.
  const scatter = raising(CIPHER_R.invalidOperation);
  return [
    site('aead_open', only(raising(CIPHER_R.badDecrypt), "aws-lc's EVP_AEAD_CTX_open")),
    site('aead_seal', only(raising(CIPHER_R.tooLarge), "aws-lc's EVP_AEAD_CTX_seal")),
    ...(scatter.length ? [site('aead_seal_scatter', only(scatter, "aws-lc's EVP_AEAD_CTX_seal_scatter"))] : []),
  ];
}

/** Rust's `{file, length, line}` records for the source file whose name ends at `end`, by address. */
function panicLines(elf: Elf, data: Region[], end: number): [number, number][] {
  if (!/ring-0\.17\.\d+\/src\/aead\/algorithm\.rs$/.test(elf.load(end - 40, 40).toString('latin1'))) return [];
  return data.flatMap(({ address, bytes }) => {
    const lines: [number, number][] = [];
    for (let at = (8 - (address % 8)) % 8; at + 24 <= bytes.length; at += 8) {
      const length = readWide(bytes, at + 8);
      if (length > 0 && length < 1024 && readWide(bytes, at) + length === end) {
        lines.push([address + at, bytes.readUInt32LE(at + 16)]);
      }
    }
    return lines;
  });
}

/** Each cipher's table holds its two functions side by side, and the source has seal before open. */
function ring(elf: Elf, marks: number[]): Lead {
  const data = marks.length ? relocatedData(elf, /^\.data\.rel\.ro/) : [];
  const lines = new Map(marks.flatMap((mark) => panicLines(elf, data, mark + MARK.ring.length)));
  return {
    targets: [...lines.keys()],
    follow(referencesTo): Site[] {
      // Rust promises no calling convention, and the probes read the arguments where x86-64's builds have them.
      if (elf.machine !== 'x86-64') throw new Doubt(`ring's ciphers are not read on ${elf.machine}`);
      const lineOf = new Map<number, number>();
      for (const [location, line] of [...lines].slice(0, 64)) {
        for (const { start } of routinesAround(elf, referencesTo(location))) lineOf.set(start, line);
      }
      const sites = new Map<number, Convention>();
      for (const [first, firstLine] of lineOf) {
        for (const { bytes } of pointersTo(data, first)) {
          const second = bytes.length < 16 ? 0 : readWide(bytes, 8);
          const secondLine = lineOf.get(second) ?? firstLine;
          if (secondLine === firstLine) continue;
          sites.set(firstLine < secondLine ? first : second, 'ring_seal');
          sites.set(firstLine < secondLine ? second : first, 'ring_open');
        }
      }
      if (lineOf.size && sites.size !== 4) throw new Doubt(`${sites.size} functions could be ring's four ciphers`);
      return [...sites].map(([start, convention]) => site(convention, { start, steps: [] }));
    },
  };
}

/** The libraries whose marks the file holds. `ssl` is whether the SSL interface is still to be found. */
export function findLeads(elf: Elf, ssl: boolean): Lead[] {
  const found = findTexts(elf, Object.values(MARK));
  const at = (mark: string): number[] => found(mark).slice(0, MAX_COPIES);
  return [
    ...(ssl
      ? [bySourceFile(elf, at(MARK.boringSsl), boringSsl), openSsl(elf, at(MARK.openSslRead), at(MARK.openSslWrite))]
      : []),
    // Below an SSL library, probes on the ciphers would capture the same bytes twice.
    ...(at(MARK.rustls).length ? [bySourceFile(elf, at(MARK.awsLc), awsLc), ring(elf, at(MARK.ring))] : []),
  ].filter(({ targets }) => targets.length);
}
