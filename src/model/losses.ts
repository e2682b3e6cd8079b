/** Events that were lost, counted by where. */

export type LossCounts = Record<string, number>;

/** The losses that leave a hole in a session's record. Any other kind is a copy that a reader or a sink missed. */
export const RECORD_LOSSES: Record<string, string> = {
  urgent: "Verdicts and state changes that found the kernel's rings full",
  bulk: "Other events that found the kernel's ring full",
  crash: 'Events that a daemon had taken from the kernel and not yet logged when it died',
  actors: "Events that a session's actor could not take",
  log: 'Records that could not be written, as on a full disk',
};

export function totalLost(losses: LossCounts = {}): number {
  return Object.values(losses).reduce((sum, count) => sum + count, 0);
}

/** For example "1,203 events lost (bulk: 1,200, log: 3)". */
export function describeLosses(losses: LossCounts): string {
  const total = totalLost(losses);
  const parts = Object.entries(losses).flatMap(([where, count]) =>
    count > 0 ? `${where}: ${count.toLocaleString('en')}` : [],
  );
  return `${total.toLocaleString('en')} ${total === 1 ? 'event' : 'events'} lost (${parts.join(', ')})`;
}
