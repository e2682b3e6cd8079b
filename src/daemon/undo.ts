/** Undo, wired to the settings and the kernel. */
import { realpathSync } from 'node:fs';
import type { SessionPorts } from '../actors/ports';
import { redactSecrets } from '../export/secrets';
import { totalLost } from '../model/losses';
import { orUndefined } from '../model/or-undefined';
import { USERS_DIR } from '../model/user-store';
import { filesWrittenBy } from '../sensors/processes';
import { DAY_MS, DEFAULT_LIMITS, type Limits, MIB } from '../undo/limits';
import { UndoService } from '../undo/record/service';
import { makeUserFolder } from '../undo/store/places';
import type { Config } from './config';
import type { Parts } from './parts';

function limitsOf({ undoDays, undoMiB, undoFileMiB }: Config): Limits {
  return {
    ...DEFAULT_LIMITS,
    ...(undoDays && { ageMs: undoDays * DAY_MS }),
    ...(undoMiB && { storeBytes: undoMiB * MIB }),
    ...(undoFileMiB && { fileBytes: undoFileMiB * MIB }),
  };
}

export function openUndo({ config, kernel, log }: Parts): { open: SessionPorts['openUndo']; close(): Promise<void> } {
  const { stateDir, walDir, archiveDir } = config;
  const service = new UndoService({
    folderOf: (user) => makeUserFolder(stateDir, user),
    excluded: [stateDir, walDir, archiveDir, USERS_DIR].map((path) => orUndefined(() => realpathSync(path)) ?? path),
    limits: limitsOf(config),
    drain: () => kernel.drain(),
    withoutSecrets: redactSecrets,
    log,
  });
  return {
    open: (session, user, onGaps) =>
      service.open({
        ...{ id: session.id, user, onGaps },
        openFiles: () =>
          new Set(kernel.members(session).flatMap((pid) => orUndefined(() => filesWrittenBy(pid)) ?? [])),
        losses: () => totalLost(kernel.lossesOf(session)),
      }),
    close: () => service.close(),
  };
}
