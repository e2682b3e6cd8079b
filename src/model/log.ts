export type Log = Record<'info' | 'warn' | 'error', (fields: object, message: string) => void>;

/** For a step that the daemon can go on without: what it throws becomes a warning, and its result undefined. */
export function orWarn<T>(log: Pick<Log, 'warn'>, fields: object, message: string, step: () => T): T | undefined {
  try {
    return step();
  } catch (error) {
    log.warn({ ...fields, err: error }, message);
    return undefined;
  }
}
