/** Readers of single values. Each gives the canonical form, or reports why the value can never match. */
import { isIP } from 'node:net';
import { posix } from 'node:path';
import { domainToASCII } from 'node:url';
import { addressBytes, addressText } from '../../model/address';
import { escapeGlob, GlobError, parseGlob, splitRoot, type GlobMode } from '../../model/glob';
import { quote, unknown, type Place } from './diagnostic';
import { parseInteger, spellingOf } from './schema';

export type Reader<T> = (text: string, place: Place) => T | undefined;

/** The values that can match. Each of the others is reported as an error. */
export function readList<T>(texts: string[] | undefined, place: Place, read: Reader<T>): T[] | undefined {
  if (texts?.length === 0) place.report('error', 'an empty list matches nothing');
  return texts?.flatMap((text, index) => read(text, place.at(index)) ?? []);
}

function never(place: Place, text: string, why: string): undefined {
  place.report('error', `${quote(text)} can never match: ${why}`);
  return undefined;
}

export function word<T extends string>(what: string, valid: readonly T[]): Reader<T> {
  return (text, place) => {
    const spelling = spellingOf(text, valid);
    if (spelling === undefined) place.report('error', unknown(what, text, valid));
    return spelling;
  };
}

export function integer(low: number, high: number): Reader<number> {
  return (text, place) =>
    parseInteger(text, low, high) ?? never(place, text, `it is not a number from ${low} to ${high}`);
}

export function glob(mode: GlobMode): Reader<string> {
  return (text, place) => {
    try {
      parseGlob(text, mode);
      if (text.includes('[!')) place.report('warning', `${quote(text)}: "[!" does not negate a class; "[^" does`);
      return text;
    } catch (error) {
      if (!(error instanceof GlobError)) throw error;
      return never(place, text, error.message);
    }
  };
}

export const plainName: Reader<string> = (text, place) =>
  /^[^,]+$/.test(text.trim()) ? text.trim() : never(place, text, 'write one name, or a list such as [a, b]');

function singleWord(mode: GlobMode): Reader<string> {
  return (text, place) => {
    if (/^[^{]*[\s,|]/.test(text.trim())) {
      place.report('warning', `${quote(text)} is one word. Use a list for several, and "args" for arguments`);
    }
    return glob(mode)(text.trim(), place);
  };
}

export const programName: Reader<string> = (text, place) => {
  if (text.includes('/')) return never(place, text, '"program" is a base name. Use "path" for a whole path');
  return singleWord('name')(text, place);
};

export const subcommand: Reader<string> = (text, place) =>
  text.startsWith('-')
    ? never(place, text, 'an option is not a subcommand. Use "args"')
    : singleWord('argument')(text, place);

export const argument: Reader<string> = (text, place) => {
  if (/\s/.test(text) && !/[*{]/.test(text))
    place.report('warning', `${quote(text)} is one argument. Use a list for several`);
  if (/^(~|\$\{workspace\})(\/|$)/.test(text)) place.report('warning', `${quote(text)} is not expanded in an argument`);
  return glob('argument')(text, place);
};

/** A final slash means everything below. */
export const pathPattern: Reader<string> = (text, place) => {
  const path = cleanPath(text.replace(/^unix:/, ''), place);
  return path && glob('path')(path.endsWith('/') ? `${path}**` : path, place);
};

/** A plain prefix, as a pattern that ends with a slash. */
export const directory: Reader<string> = (text, place) => {
  if (text.includes('*')) return never(place, text, '"dir" is a plain prefix. Use "path" for a pattern');
  const path = cleanPath(text, place);
  if (path === undefined) return undefined;
  const { rest = '' } = splitRoot(path) ?? {};
  return glob('path')(`${path.slice(0, path.length - rest.length)}${escapeGlob(rest).replace(/\/?$/, '/')}`, place);
};

function cleanPath(text: string, place: Place): string | undefined {
  const split = splitRoot(text);
  if (!split) {
    const home = text.replace(/^\$(HOME|\{HOME\})/, '~');
    const guess = home === text ? `**/${text.trim().replace(/^\.\//, '')}` : home;
    const advice = /^[\w.*$]/.test(text) && !guess.includes('$') ? `. Did you mean ${quote(guess)}?` : '';
    return never(place, text, `a path starts with /, ~, \${workspace} or **${advice}`);
  }
  if (text.startsWith('@')) return text;
  if (split.rest.split('/').includes('..')) return never(place, text, 'rules see resolved paths, which have no ".."');
  if (/\$\{\w+\}/.test(split.rest)) return never(place, text, 'the only variable is ${workspace}, at the start');
  if (text !== text.trimEnd()) place.report('warning', `${quote(text)} ends with a space, which is part of the name`);
  if (/^[^{]*[,;\s] ?[/~]/.test(text)) place.report('warning', `${quote(text)} is one path. Use a list for several`);
  return text.slice(0, text.length - split.rest.length) + (split.rest && posix.normalize(split.rest));
}

export const domain: Reader<string> = (text, place) => {
  const name = text.trim().replace(/\.$/, '');
  if (isIP(name)) return never(place, text, 'use "cidr" for an address');
  if (/^\*?\./.test(name)) {
    return never(place, text, `a name covers its subdomains. Did you mean ${quote(name.replace(/^\*?\./, ''))}?`);
  }
  const ascii = /^[\p{L}\p{M}\p{N}_.-]+$/u.test(name) ? domainToASCII(name) : '';
  const valid = ascii.length <= 253 && ascii.split('.').every((label) => label.length >= 1 && label.length <= 63);
  return valid ? ascii : never(place, text, 'write a host name alone, with no scheme, port, path or wildcard');
};

export const host: Reader<string> = (text, place) =>
  /^\*?\./.test(text.trim())
    ? never(place, text, '"host" is one exact name. Use "fqdn" for a name with its subdomains')
    : domain(text, place);

/** An IPv4-mapped range becomes IPv4. A malformed one refuses the file. */
export const cidr: Reader<string> = (text, place) => {
  const [address = '', length = '', ...extra] = text.trim().split('/');
  const bits = isIP(address) === 4 ? 32 : 128;
  const prefix = parseInteger(length, 0, bits);
  if (!isIP(address) || prefix === undefined || extra.length > 0) {
    const advice = isIP(text.trim()) ? `Did you mean "${address}/${bits}"?` : 'Write it as 10.0.0.0/8 or fd00::/8';
    place.report('error', `${quote(text)} is not an address range. ${advice}`);
    return undefined;
  }
  if (bits === 32) return `${address}/${prefix}`;
  const canonical = addressText(addressBytes(address));
  if (isIP(canonical) === 6) return `${canonical}/${prefix}`;
  return prefix >= 96 ? `${canonical}/${prefix - 96}` : never(place, text, 'an IPv4-mapped range is /96 or longer');
};
