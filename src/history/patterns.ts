/** Recorded names, as a policy would write them. */
import { isIP } from 'node:net';
import { Document, isScalar, visit } from 'yaml';
import type { Operation } from '../model/operation';
import { escapeGlob } from '../model/glob';
import type { Root } from '../model/root';
import { ownRoots } from '../policy/match/path';

const PREFIXES = { workspace: '${workspace}', home: '~' };
/** A collection of single values goes on one line if it is no longer than this. */
const LINE_LIMIT = 88;

/** One character that is not visible ASCII. With `?`, an agent could have `id_rs` and a control stand for `id_rsa`. */
export const UNSEEN = '[^!-~]';
/** What the log has lost or hidden. */
export const LOST = /(\uFFFD|<redacted:[^>]*>)+/g;

/** The pattern for this text. What a person could not see stands as `UNSEEN`, and what is `LOST` as `*`. */
export function literal(text: string): string {
  return escapeGlob(text)
    .replace(/[\p{C}\p{Zl}\p{Zp}]/gu, UNSEEN)
    .replace(LOST, '*');
}

/** The pattern for one path, from the workspace or the home if it lies in one. */
export function pathPattern(path: string, roots: Root[]): string {
  const holding = ownRoots(roots).filter((root) => `${path}/`.startsWith(`${root.path}/`));
  const root = holding.find(({ kind }) => kind === 'workspace') ?? holding[0];
  return root ? PREFIXES[root.kind] + literal(path.slice(root.path.length)) : literal(path);
}

/** The operation's host names that an Allow can match. */
export function trustedNames({ hosts = [] }: Operation): string[] {
  return hosts
    .filter(({ trusted }) => trusted)
    .map(({ name }) => name.toLowerCase().replace(/\.$/, ''))
    .filter((name) => /^[\w-]{1,63}(\.[\w-]{1,63})*$/.test(name) && !/(^|\.)\d+$/.test(name));
}

export function singleAddress(address: string): string {
  return `${address}/${isIP(address) === 4 ? 32 : 128}`;
}

/** A list of one is written as that one. */
export function oneOrMany<T>(values: T[]): T | T[] | undefined {
  return values.length > 1 ? values : values[0];
}

export function policyText(name: string, spec: object, comment: string[]): string {
  const policy = { apiVersion: 'security.boanlab.com/v1', kind: 'AgentKnoxPolicy', metadata: { name }, spec };
  const document = new Document(policy, { aliasDuplicateObjects: false });
  document.commentBefore = comment.map((line) => ` ${line}`).join('\n');
  visit(document, {
    Seq(_, list) {
      list.flow = list.items.every(isScalar) && JSON.stringify(list).length <= LINE_LIMIT;
    },
  });
  return document.toString({ lineWidth: 0, flowCollectionPadding: false, singleQuote: true });
}
