/** A policy file that the daemon refused at its latest load. */
export interface InvalidPolicy {
  path: string;
  /** It loaded at some earlier time, and the rules that it had then are in force. */
  last_good: boolean;
}

export function describeInvalid({ path, last_good }: InvalidPolicy): string {
  return last_good
    ? `${path} is invalid, so its last good rules are in force`
    : `${path} is invalid and has never loaded, so none of its rules is in force`;
}
