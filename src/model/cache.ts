import { LRUCache } from 'lru-cache';

/** Holds `limit` entries, and drops the one used longest ago. With `max`, lru-cache would allocate them all at once. */
export function growingCache<Key extends string | number, Value extends object | string | number>(
  limit: number,
  dispose?: (value: Value) => void,
): LRUCache<Key, Value> {
  return new LRUCache({ maxSize: limit, sizeCalculation: () => 1, dispose });
}
