/** The daemon's hold on one keeper process. */
import { type ChildProcess, fork } from 'node:child_process';
import { once } from 'node:events';
import { packagePath } from '../../model/package-path';
import type { LeftOut } from '../../model/undo';
import type { FromKeeper, KeeperSettings, ToKeeper } from './protocol';
import type { Report } from './recorder';

/** A file system that hangs must not hold up a session's start or end for good. */
const PATIENCE_MS = 60_000;
const LEAVING_MS = 10_000;
const MOST_RESTARTS = 3;

export interface KeeperListener {
  /** One report for each live session. */
  collect(): Report[];
  onUnkept(unkept: LeftOut[]): void;
  onTrouble(error: string): void;
}

export class KeeperLink {
  private child?: ChildProcess;
  /** What settles each order that is not yet answered. */
  private readonly waiting = new Map<string, (error?: string) => void>();
  private readonly begun = new Set<string>();
  private isStirred = false;
  private restarts = 0;

  constructor(
    private readonly settings: KeeperSettings,
    private readonly listener: KeeperListener,
  ) {}

  /** Resolves with what went wrong, if anything did. */
  order(type: 'begin' | 'end', session: string): Promise<string | undefined> {
    if (type === 'begin') this.begun.add(session);
    else if (!this.begun.delete(session)) return Promise.resolve(undefined);
    return new Promise((resolve) => {
      const timer = setTimeout(() => settle(`there was no answer in ${PATIENCE_MS / 1000} s`), PATIENCE_MS);
      const settle = (error?: string): void => {
        clearTimeout(timer);
        this.waiting.delete(`${type} ${session}`);
        resolve(error);
      };
      this.waiting.set(`${type} ${session}`, settle);
      this.send({ type, session });
    });
  }

  stir(): void {
    if (!this.isStirred && this.child) this.send({ type: 'stir' });
    this.isStirred = true;
  }

  /** The keeper finishes what it can without the daemon, such as trimming the store, and ends. */
  async close(): Promise<void> {
    const { child } = this;
    this.child = undefined;
    for (const settle of this.waiting.values()) settle('the daemon stopped');
    if (!child?.connected) return;
    const exit = once(child, 'exit', { signal: AbortSignal.timeout(LEAVING_MS) });
    child.disconnect();
    await exit.catch(() => child.kill('SIGKILL'));
    child.unref();
    child.stderr?.destroy();
  }

  private send(message: ToKeeper): void {
    try {
      (this.child ??= this.start()).send(message, () => {});
    } catch (error) {
      for (const settle of this.waiting.values()) settle((error as Error).message);
    }
  }

  private start(): ChildProcess {
    const child = fork(packagePath('dist/keeper.js'), [JSON.stringify(this.settings)], {
      ...{ cwd: '/', env: {}, execArgv: [], detached: true },
      stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
    });
    let said = '';
    child.stderr?.on('data', (bytes: Buffer) => (said = (said + bytes.toString()).slice(-2000)));
    child.on('message', (message: FromKeeper) => child === this.child && this.hear(message));
    child.on('error', (error) => this.onDeath(child, error.message));
    child.on('close', (status, signal) => {
      this.onDeath(child, /^\w*Error.*/m.exec(said)?.[0] ?? `its process ended with ${signal ?? `status ${status}`}`);
    });
    return child;
  }

  private hear(message: FromKeeper): void {
    if (message.type === 'done') return this.waiting.get(`${message.order} ${message.session}`)?.(message.error);
    if (message.type === 'unkept') return this.listener.onUnkept(message.unkept);
    if (message.type === 'trouble') return this.listener.onTrouble(message.error);
    const reports = this.listener.collect();
    this.isStirred = false;
    this.send({ type: 'reports', reports });
    // What a report claims is cleared by one more scan.
    if (reports.some(({ touches }) => touches.some(({ writes, removes }) => writes || removes))) this.stir();
  }

  private onDeath(child: ChildProcess, cause: string): void {
    if (child !== this.child) return;
    this.child = undefined;
    for (const settle of this.waiting.values()) settle(cause);
    this.listener.onTrouble(cause);
    if (this.restarts++ < MOST_RESTARTS) for (const session of this.begun) this.send({ type: 'begin', session });
  }
}
