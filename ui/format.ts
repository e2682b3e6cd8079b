const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: 'medium', hourCycle: 'h23' });
const DAY = new Intl.DateTimeFormat(undefined, { month: 'short', day: 'numeric' });

export const clock = (time: string): string => CLOCK.format(new Date(time));

/** With the day, unless that is today. */
export function when(time: string): string {
  const date = new Date(time);
  return date.toDateString() === new Date().toDateString() ? clock(time) : `${DAY.format(date)}, ${clock(time)}`;
}

export function duration(ms: number): string {
  const seconds = Math.max(0, Math.round(ms / 1000));
  if (seconds < 60) return `${seconds} s`;
  const minutes = Math.floor(seconds / 60);
  return minutes < 60 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** A prefix of a session's id, which every command takes: the start time, and enough of the random part to be unique. */
export const shortId = (id: string): string => id.slice(0, 18);

/** Whether any of the values holds the text, in any letter case. */
export function mentions(text: string, ...values: (string | undefined)[]): boolean {
  const wanted = text.trim().toLowerCase();
  return values.some((value) => value?.toLowerCase().includes(wanted));
}

/** A session's agent or, if it is none that is known, its command. */
export const nameOf = ({ agent, command }: { agent: string; command?: string }): string =>
  agent === 'unknown' ? (command ?? agent) : agent;
