import { escapeGlob, type Token } from '../../model/glob';

/** The path pattern that parses to these tokens. */
export function printTokens(tokens: Token[]): string {
  return tokens
    .filter((token, at) => token.kind !== 'star' || tokens[at - 1]?.kind !== 'star')
    .map(printToken)
    .join('');
}

function printToken(token: Token): string {
  switch (token.kind) {
    case 'text':
      return escapeGlob(token.text);
    case 'class':
      return `[${token.ranges.map((ends) => ends.map((end) => `\\${String.fromCodePoint(end)}`).join('-')).join('')}]`;
    case 'star':
      return '*';
    case 'anything':
      return '**';
    case 'directories':
      return '**/';
  }
}
