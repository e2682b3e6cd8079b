/** The daemon behind one `agentknox run`. */
import { rmSync } from 'node:fs';
import type { Socket } from 'node:net';
import { join } from 'node:path';
import { checkSocketPath, socketIn } from '../control/address';
import { orWarn } from '../model/log';
import { loadConfig } from './config';
import { startDaemon, type Daemon } from './daemon';
import type { PrivateReply, PrivateRequest } from './lifeline';
import { createLogger } from './logger';
import { shareLogLater } from '../history/share-log';
import { scratchDirectory } from './scratch-directory';
import { stopSignal } from './signals';
import { createStateDir } from './state-lock';

async function start(request: PrivateRequest, stateDir: string): Promise<[Daemon, string[]]> {
  // The caller's variables may describe a host daemon. This one has its own folder and listens nowhere else.
  const places = { stateDir, walDir: join(stateDir, 'wal'), archiveDir: join(stateDir, 'scripts') };
  const { config, warnings } = loadConfig({
    search: [],
    env: { ...request.settings, AGENTKNOX_SCOPE: undefined },
    overrides: { ...places, grpcAddr: 'off', manageCgroup: false },
  });
  checkSocketPath(config.socketPath);
  createStateDir(stateDir);
  const log = createLogger(config.logLevel, join(stateDir, 'daemon.log'));
  // This process has no standard error to leave its last words on.
  process.on('uncaughtExceptionMonitor', (error) => log.error({ err: error }, 'crashed'));
  const share = request.readerGid === undefined ? undefined : shareLogLater(stateDir, request.readerGid);
  const shareLog = (): void => share && orWarn(log, {}, 'could not make the log readable to the caller', share);
  try {
    const daemon = await startDaemon({ config, policyPaths: request.policyPaths, role: 'private', log });
    return [{ ...daemon, close: () => daemon.close().then(shareLog) }, warnings];
  } catch (error) {
    // The next run must know this log for the caller's.
    shareLog();
    throw error;
  }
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
  const stop = stopSignal();
  const letGo = new Promise((resolve) => lifeline.once('end', resolve).once('close', resolve));
  // If `run` has gone, that is told by the close.
  lifeline.on('error', () => {}).resume();
  const reply = (message: PrivateReply): Promise<unknown> =>
    new Promise((resolve) => lifeline.write(`${JSON.stringify(message)}\n`, resolve));
  let scratch: string | undefined;
  let daemon: Daemon | undefined;
  try {
    const stateDir = request.stateDir ?? (scratch = scratchDirectory());
    const [started, warnings] = await start(request, stateDir);
    daemon = started;
    await reply({ socketPath: socketIn(stateDir), warnings });
    await serve(daemon, lifeline, letGo, stop);
  } catch (error) {
    await reply({ error: (error as Error).message });
  } finally {
    await daemon?.close();
    if (scratch) rmSync(scratch, { recursive: true, force: true });
  }
}
