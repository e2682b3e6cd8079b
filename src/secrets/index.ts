/** The port through which a session learns its secrets from the host. */
import { overwriteOwned, readOwnedPart } from '../export/owned-file';
import { setKnownSecrets } from '../export/secrets/known';
import type { SecretKernel, SessionSecrets } from '../model/secret-ports';
import { windowOf } from '../model/secret-window';
import { ENVIRONMENT, type FileStamp } from '../model/secrets';
import type { Owner } from '../model/session';
import { resolved } from '../sensors/workspace';
import { openCommitted } from './committed';
import { secretsAmong, secretsIn } from './recognise';

const FILE_BYTES = 4 << 20;

export interface SecretSources {
  kernel: SecretKernel & { stamp(path: string): Promise<FileStamp> };
  serial: number;
  owner: Owner;
  workspaces(): string[];
  variables(): Record<string, string>;
}

export function openSecrets(sources: SecretSources): SessionSecrets {
  const { kernel, serial, owner } = sources;
  const committed = openCommitted(owner);
  return {
    kernel,
    environment() {
      const settings = Object.entries(sources.variables()).map(([key, value]) => ({ key, value }));
      return secretsAmong(ENVIRONMENT, settings).secrets;
    },
    async read(path, since, isWanted) {
      const target = await resolved(path, owner.view).catch(() => path);
      // Stamped first, so that a change during the reading is noticed later.
      const stamp = await kernel.stamp((owner.view ?? '') + target).catch(() => undefined);
      if (!stamp || stamp.stamp === since) return stamp ? 'unchanged' : 'gone';
      if (!isWanted()) return stamp;
      const reader = { ...owner, alsoShared: true };
      const read = await readOwnedPart(target, reader, 0, FILE_BYTES, FILE_BYTES).catch(() => undefined);
      return read ? { ...stamp, target, ...secretsIn(path, read.content) } : stamp;
    },
    committed: (files, texts) => committed(sources.workspaces(), files, texts),
    redact: (values) => setKnownSecrets(serial, values),
    erase: (path, values) =>
      overwriteOwned(path, owner, [...values.map((value) => Buffer.from(value)), ...values.map(windowOf)]),
  };
}
