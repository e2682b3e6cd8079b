/** The hosts file and name servers of each session that has its own. */
import type { BpfObject } from '../../native/binding';
import { HOST_KEY } from '../model/generated/bpf';
import type { NameService, SessionKey } from '../model/kernel';
import { mapOf } from './bpf-map';
import { encodeNames, hostKey } from './host-facts';

/** Its entry among the resolvers says that the session has servers of its own. */
const NO_ADDRESS = '::';

export interface NameServices {
  /** A session's never changes, so only the first call for it writes. */
  write(session: SessionKey, service: NameService): void;
  release(session: SessionKey): void;
}

export function openNameServices(
  object: BpfObject,
  seed: bigint,
  living: Set<number>,
  onFull: () => void,
): NameServices {
  const [hosts, resolvers] = [mapOf(object, 'own_hosts'), mapOf(object, 'own_resolvers')];
  const written = new Set<number>();

  function keepOnly(keeps: (serial: number) => boolean): void {
    for (const map of [hosts, resolvers]) {
      for (const { key } of map.entries()) if (!keeps(key.readUInt32LE(HOST_KEY.at.serial))) map.delete(key);
    }
  }
  keepOnly((serial) => living.has(serial));

  return {
    write({ serial }, service): void {
      if (written.has(serial)) return;
      written.add(serial);
      for (const address of [...service.resolvers, NO_ADDRESS])
        resolvers.set(hostKey(address, serial), Uint8Array.of(1));
      try {
        for (const [address, names] of service.names) hosts.set(hostKey(address, serial), encodeNames(seed, names));
      } catch {
        onFull();
      }
    },
    release({ serial }): void {
      if (written.delete(serial)) keepOnly((other) => other !== serial);
    },
  };
}
