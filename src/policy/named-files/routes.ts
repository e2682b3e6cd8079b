/** Turns a path pattern into directions for a walk. */
import { alternativesOf, splitRoot, type Token } from '../../model/glob';
import type { Root } from '../../model/root';

export interface Route {
  /** Where the walk starts; empty for `/`. */
  start: string;
  /** Set if a symbolic link on the way can be made a root of this kind. */
  kind?: Root['kind'];
  /** One pattern for each component, up to the first that holds `**`. */
  steps: Token[][];
  /** The pattern for all that lies below the steps, if there is a `**`. */
  below?: Token[];
}

/**
 * A floating pattern is looked for throughout the workspace and at the top of the home. One that names all of
 * `/`, the home or the workspace has no route.
 */
export function routesOf(pattern: string, roots: Root[]): Route[] {
  const split = splitRoot(pattern);
  if (!split || pattern.startsWith('@')) return [];
  const { root, rest } = split;
  const routes = (rest === '' ? [[]] : alternativesOf(rest, 'path')).flatMap((tokens): Route[] => {
    if (root === 'absolute') return [{ start: '', ...divide(tokens) }];
    if (root !== 'floating') {
      return roots
        .filter(({ kind }) => kind === root)
        .map(({ kind, path }) => ({ start: path, kind, ...divide(tokens) }));
    }
    if (!tokens.some(isSpecific)) return [];
    const atTop: Token[] = tokens[0]?.kind === 'directories' ? tokens.slice(1) : [{ kind: 'star' }, ...tokens.slice(1)];
    return roots.map(({ kind, path }) =>
      kind === 'home' ? { start: path, ...divide(atTop) } : { start: path, steps: [], below: tokens },
    );
  });
  return routes.filter(({ steps, below }) => !below || [...steps.flat(), ...below].some(isSpecific));
}

/** Whether the token narrows a pattern to some names rather than all. */
export function isSpecific(token: Token): boolean {
  return token.kind === 'class' || (token.kind === 'text' && token.text !== '/');
}

function divide(tokens: Token[]): Pick<Route, 'steps' | 'below'> {
  const steps: Token[][] = [];
  let current: Token[] = [];
  for (const [index, token] of tokens.entries()) {
    if (token.kind === 'anything' || token.kind === 'directories') {
      return { steps, below: [...current, ...tokens.slice(index)] };
    }
    if (token.kind !== 'text') {
      current.push(token);
      continue;
    }
    for (const [position, text] of token.text.split('/').entries()) {
      if (position > 0 && current.length > 0) steps.push(current);
      if (position > 0) current = [];
      if (text) current.push({ kind: 'text', text });
    }
  }
  return { steps: current.length > 0 ? [...steps, current] : steps };
}
