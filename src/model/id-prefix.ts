import { Refusal } from './refusal';

/** The one session whose id starts so. Otherwise throws: `ifEmpty`, or `no session "<prefix>"` and then `ifNone`. */
export function findByPrefix<T extends { id: string }>(all: T[], prefix: string, ifEmpty: string, ifNone: string): T {
  const wanted = prefix.trim().toLowerCase();
  if (!wanted) throw new Refusal('invalid', ifEmpty);
  const [found, ...others] = all.filter(({ id }) => id.startsWith(wanted));
  if (!found) throw new Refusal('not-found', `no session "${wanted.slice(0, 64)}"${ifNone}`);
  if (others.length === 0) return found;
  const ids = [found, ...others.slice(0, 4)].map(({ id }) => id).join(', ');
  const more = others.length > 4 ? ', ...' : '';
  throw new Refusal('invalid', `"${wanted}" fits ${others.length + 1} sessions: ${ids}${more}`);
}
