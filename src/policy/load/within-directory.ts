import { alternativesOf, matchGlob, splitRoot, type Token } from '../../model/glob';
import { printTokens } from './tokens';

/**
 * Patterns for exactly the paths that match `pattern` and lie below `directory`, a literal pattern that ends with a
 * slash. Undefined if the two start from different roots, which only a session could relate.
 */
export function withinDirectory(pattern: string, directory: string): string[] | undefined {
  const path = splitRoot(pattern);
  const dir = splitRoot(directory);
  if (!path || !dir) return undefined;
  if (directory === '/') return [pattern];
  if (path.root !== dir.root && path.root !== 'floating') return undefined;

  const prefix = dir.rest.replace(/\\(.)/g, '$1');
  const tails = alternativesOf(path.rest, 'path')
    .flatMap(cuts)
    .filter(([head, tail]) => tail.length > 0 && matchGlob(printTokens(head), prefix))
    .map(([, tail]) => directory + printTokens(tail));
  return [...new Set(tails)];
}

/** Every way to part the tokens just after a slash. A token that can span the slash is in both parts. */
function cuts(tokens: Token[]): [head: Token[], tail: Token[]][] {
  return tokens.flatMap((token, at): [Token[], Token[]][] => {
    const [before, after] = [tokens.slice(0, at), tokens.slice(at + 1)];
    if (token.kind === 'star') return [];
    if (token.kind !== 'text') return [[[...before, token], token.kind === 'class' ? after : [token, ...after]]];
    return [...token.text.matchAll(/\//g)].map(({ index }) => {
      const [head, tail] = [token.text.slice(0, index + 1), token.text.slice(index + 1)];
      return [[...before, { kind: 'text', text: head }], tail ? [{ kind: 'text', text: tail }, ...after] : after];
    });
  });
}
