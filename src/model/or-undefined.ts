/** What `read` returns, or undefined if it throws. Only for a caller to whom the cause makes no difference. */
export function orUndefined<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
