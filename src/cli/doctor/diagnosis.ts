export interface Diagnosis {
  /** A `gap` weakens the guard; a `fail` keeps it from running; `unknown` could not be checked. */
  level: 'ok' | 'gap' | 'fail' | 'unknown';
  subject: string;
  text: string;
  /** What to do, a line each. */
  fix?: string[];
}
