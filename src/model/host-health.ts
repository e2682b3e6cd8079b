/** What is wrong with a host of the fleet, in the words that `akctl` and the dashboard both show. */
import type { FleetSource, Heartbeat } from './fleet';

const given = (notes: (string | false | 0 | undefined)[]): string[] => notes.filter((note) => !!note) as string[];

/** Why the host refuses nothing. */
export function disarmedBy({ dry_run, rules }: Heartbeat): string[] {
  return given([dry_run && 'dry run', rules === 0 && 'no rules']);
}

/** What keeps the host from seeing, refusing or recording all that it should. */
export function degradedBy(heartbeat: Heartbeat): string[] {
  const { never_loaded = [], policy_errors, capture, detects, log_fault, forward_error } = heartbeat;
  return given([
    never_loaded.length > 0 && `never loaded: ${never_loaded.join(' ')}`,
    policy_errors && `policy errors: ${policy_errors}`,
    capture === false && 'capture off',
    detects?.length === 0 && 'no signature of a known agent',
    log_fault && `log not being written: ${log_fault}`,
    forward_error && `events held up: ${forward_error}`,
  ]);
}

/** All of the above, and then what a reader of the host's records should know. */
export function notesOn({ heartbeat, gap, evicted }: FleetSource): string[] {
  const lost = Object.entries(heartbeat?.losses ?? {}).filter(([where, count]) => count > 0 && where !== 'forward');
  const { scope, detects = [], misses = [], exceptions } = heartbeat ?? {};
  return given([
    ...(heartbeat ? [...disarmedBy(heartbeat), ...degradedBy(heartbeat)] : []),
    detects.length > 0 && misses.length > 0 && `does not detect ${misses.join(' ')}`,
    scope && 'scoped',
    exceptions && `exceptions: ${exceptions}`,
    gap > 0 && `gap: ${gap}`,
    evicted && `removed from a full store: ${evicted}`,
    ...lost.map(([where, count]) => `lost in ${where}: ${count}`),
  ]);
}
