/** The daemon behind one `agentknox run`. */
import { rmSync } from 'node:fs';
import type { Socket } from 'node:net';
import { join } from 'node:path';
import { checkSocketPath, socketIn } from '../control/address';
import { orWarn } from '../model/log';
import { orUndefined } from '../model/or-undefined';
import { packagePath } from '../model/package-path';
import { USERS_DIR, type UserStore } from '../model/user-store';
import { loadConfig } from './config';
import { startDaemon, type Daemon } from './daemon';
import { beginRun, endRun, openUserStore, tidyAfter } from './kept-runs';
import type { PrivateReply, PrivateRequest, TidyRequest } from './lifeline';
import { createLogger } from './logger';
import { shareLogLater } from '../history/share-log';
import { scratchDirectory } from './scratch-directory';
import { stopSignal } from './signals';
import { createStateDir, lockStateDir } from './state-lock';

interface Places {
  stateDir: string;
  socketPath: string;
  store?: UserStore;
}

async function start(request: PrivateRequest, { stateDir, socketPath, store }: Places): Promise<[Daemon, string[]]> {
  // The caller's variables may describe a host daemon. This one has its own folder and listens nowhere else.
  const places = { stateDir, walDir: join(stateDir, 'wal'), archiveDir: join(stateDir, 'scripts') };
  const { config, warnings } = loadConfig({
    search: [],
    env: { ...request.settings, AGENTKNOX_SCOPE: undefined },
    overrides: { ...places, grpcAddr: 'off', manageCgroup: false },
  });
  checkSocketPath(socketPath);
  createStateDir(stateDir);
  const log = createLogger(config.logLevel, join(stateDir, 'daemon.log'));
  // This process has no standard error to leave its last words on.
  process.on('uncaughtExceptionMonitor', (error) => log.error({ err: error }, 'crashed'));
  const share = request.readerGid === undefined ? undefined : shareLogLater(stateDir, request.readerGid);
  const shareLog = (): void => share && orWarn(log, {}, 'could not make the log readable to the caller', share);
  try {
    const daemon = await startDaemon({
      ...{ config: { ...config, socketPath }, policyPaths: request.policyPaths, role: 'private', log },
      exceptionsDir: store?.exceptions,
      ignoresLocal: !request.user,
      // A state directory of the caller's choosing holds its own grants.
      grantsOf: request.stateDir === undefined ? store : undefined,
    });
    return [{ ...daemon, close: () => daemon.close().then(shareLog) }, warnings];
  } catch (error) {
    // The next run must know this log for the caller's.
    shareLog();
    throw error;
  }
}

/** The user's store, and this run's place in it. A host with no room for them still gets its guard. */
function recall({ user, stateDir }: PrivateRequest): { store?: UserStore; kept?: TidyRequest; warning?: string } {
  if (!user) return {};
  try {
    const store = openUserStore(user.uid);
    return { store, kept: stateDir === undefined ? { run: beginRun(store), user } : undefined };
  } catch (error) {
    return { warning: `nothing of this run will be remembered in ${USERS_DIR}: ${(error as Error).message}` };
  }
}

function tidyCommand(request: TidyRequest): string[] {
  return [process.execPath, packagePath('bin/agentknox'), 'private-daemon', JSON.stringify(request)];
}

function allEnded({ sessions }: Daemon): Promise<unknown> {
  return Promise.all(sessions.supervisor.living().map(({ finished }) => finished));
}

/** Serves until `run` has let go and the session has ended, or until a signal, which ends the session too. */
async function serve(daemon: Daemon, lifeline: Socket, letGo: Promise<unknown>, stop: Promise<unknown>): Promise<void> {
  const { supervisor } = daemon.sessions;
  const done = letGo.then(() => {
    // Background processes stay guarded, and `run` does not wait for them.
    if (supervisor.living().some((session) => supervisor.view(session).members)) lifeline.destroy();
    return allEnded(daemon);
  });
  await Promise.race([done, stop]);
  for (const session of supervisor.living()) session.send({ type: 'kill', cause: 'the private daemon was stopped' });
  await allEnded(daemon);
}

export async function runPrivateDaemon(request: PrivateRequest, lifeline: Socket): Promise<void> {
  // sudo passes the caller's on, and the user must be able to read the grants and exceptions that root writes.
  process.umask(0o022);
  const stop = stopSignal();
  const letGo = new Promise((resolve) => lifeline.once('end', resolve).once('close', resolve));
  // If `run` has gone, that is told by the close.
  lifeline.on('error', () => {}).resume();
  const reply = (message: PrivateReply): Promise<unknown> =>
    new Promise((resolve) => lifeline.write(`${JSON.stringify(message)}\n`, resolve));
  const { store, kept, warning } = recall(request);
  let scratch: string | undefined;
  let daemon: Daemon | undefined;
  try {
    const socketDir = request.stateDir ?? (scratch = scratchDirectory(kept && tidyCommand(kept)));
    // The lock tells other runs that the folder is in use. A daemon takes only that of its state directory.
    if (kept) lockStateDir(socketDir);
    const places = { stateDir: kept?.run ?? socketDir, socketPath: socketIn(socketDir), store };
    const [started, warnings] = await start(request, places);
    daemon = started;
    if (warning) warnings.push(warning);
    await reply({ socketPath: places.socketPath, warnings, keepsLog: places.stateDir !== scratch });
    await serve(daemon, lifeline, letGo, stop);
  } catch (error) {
    await reply({ error: (error as Error).message });
  } finally {
    await daemon?.close();
    // If this fails, as on a full disk, `tidyAfter` tries again.
    if (kept) orUndefined(() => endRun(kept.run, kept.user));
    if (scratch) rmSync(scratch, { recursive: true, force: true });
  }
  lifeline.destroy();
  if (kept) await tidyAfter(kept.run, kept.user);
}
