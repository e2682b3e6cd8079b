/** Carries bytes, sizes and job control between the user's terminal and the session's own. */
import type { Socket } from 'node:net';
import { setTimeout as delay } from 'node:timers/promises';
import { Keeper, type Size, USUAL_SIZE } from './keeper';
import { Screen } from './screen';
import { withoutPasteMarks } from './sequences';
import { TitleNotice } from './title-notice';
import { inForeground, openDisplay } from './user-terminal';

/** Past these, the session's writes wait: output that the emulator has yet to take in, and output behind a cover. */
const BACKLOG_LIMIT = 256 * 1024;
const HELD_LIMIT = 8 * 1024 * 1024;
/** A cover waits for a gap in the output, so that it seldom comes in the middle of a redraw. */
const GAP_MS = 20;
const GAPS_TRIED = 10;
/** A shell sends no signal when it brings a running job to the foreground. */
const FOREGROUND_CHECK_MS = 200;

export interface CoverListener {
  /** Bytes as Latin-1 text. */
  onInput(bytes: string): void;
  onResize(): void;
  /** The cover must be removed, since the command has stopped or ended. */
  onRecalled(): void;
}

/** The user's terminal, while the session can neither write to it nor read from it. */
export interface Cover {
  /** The text of the session's screen. */
  behind: string[];
  size(): Size;
  listen(listener: CoverListener): void;
  write(output: string): void;
  /** Passes input on to the session at once. */
  reply(bytes: string): void;
  /** Puts the session's screen back, and gives it what was typed for it. */
  remove(typed: string): void;
}

export class Relay {
  /** Resolves to the command's status, once its output is shown and the terminal has its settings back. */
  readonly exited: Promise<number>;
  size = USUAL_SIZE;
  /** When the terminal last sent anything to the session, as `performance.now()` has it. */
  lastInputAt = 0;
  private readonly keeper: Keeper;
  private readonly display = openDisplay();
  private readonly screen = new Screen(() => this.onProgress());
  private readonly title = new TitleNotice(this.screen, () => this.showNotice());
  private state: 'starting' | 'foreground' | 'background' | 'ended' = 'starting';
  /** The session's output, while a cover keeps it back. */
  private held?: { chunks: Buffer[]; bytes: number };
  private listener?: CoverListener;
  private covering?: Promise<unknown>;
  private chunksSeen = 0;
  private undo = '';
  /** Changes of state run one at a time. */
  private changes: Promise<unknown> = Promise.resolve();

  constructor(
    link: Socket,
    keys: Socket,
    private readonly isStopped: () => boolean,
  ) {
    let onExited!: (status: number) => void;
    this.exited = new Promise<number>((resolve) => (onExited = resolve)).then((status) =>
      this.change(() => this.end(status)),
    );
    this.keeper = new Keeper(link, keys, {
      onOutput: (bytes) => this.onOutput(bytes),
      onStopped: () => void this.change(() => this.suspend()),
      onExited,
    });
  }

  get isInForeground(): boolean {
    return this.state === 'foreground';
  }

  /** Takes over the user's terminal. */
  start(): Promise<void> {
    const hangUp = (): void => this.keeper.hangUp();
    process.stdin.pause().on('end', hangUp).on('error', hangUp);
    process.stdin.on('data', (bytes: Buffer) => this.onInput(bytes));
    process.on('SIGWINCH', () => void this.change(() => this.resize()));
    process.on('SIGTSTP', this.passStop);
    // After a SIGSTOP of our own, the shell has had the terminal.
    process.on('SIGCONT', () => void this.change(async () => this.isInForeground && this.resume()));
    return this.change(() => this.resume());
  }

  kill(signal: NodeJS.Signals): void {
    if (this.held && this.held.bytes > HELD_LIMIT) this.listener?.onRecalled();
    this.keeper.signal(signal);
  }

  notice(text: string): void {
    if (this.isInForeground) this.title.show(text);
  }

  /** `use` must remove the cover before it resolves. Undefined if the terminal is not ours to cover now. */
  async withCover<T>(use: (cover: Cover) => Promise<T>): Promise<T | undefined> {
    for (let tries = 0, seen = -1; tries < GAPS_TRIED && seen !== this.chunksSeen; tries++) {
      seen = this.chunksSeen;
      await delay(GAP_MS);
    }
    const { used } = await this.change(async () => {
      if (!this.isInForeground) return {};
      this.held = { chunks: [], bytes: 0 };
      await this.screen.caughtUp();
      this.leaveUndo();
      this.display(this.screen.cover());
      const used = use(this.cover());
      this.covering = used;
      return { used };
    });
    return used;
  }

  private cover(): Cover {
    return {
      behind: this.screen.rows(),
      size: () => this.size,
      listen: (listener) => (this.listener = listener),
      write: this.display,
      reply: (bytes) => this.keeper.type(Buffer.from(bytes, 'latin1')),
      remove: (typed) => {
        const chunks = this.held?.chunks ?? [];
        this.held = this.listener = undefined;
        this.screen.resize(this.size);
        this.display(this.screen.uncover());
        for (const chunk of chunks) this.onOutput(chunk);
        this.onProgress();
        const keys = this.screen.wantsPastesMarked ? typed : withoutPasteMarks(typed);
        this.keeper.type(Buffer.from(keys, 'latin1'));
        void this.change(() => this.resize());
      },
    };
  }

  private change<T>(step: () => Promise<T>): Promise<T> {
    const done = this.changes.then(step);
    this.changes = done;
    return done;
  }

  private onInput(bytes: Buffer): void {
    if (this.listener) return this.listener.onInput(bytes.toString('latin1'));
    this.lastInputAt = performance.now();
    this.keeper.type(bytes);
  }

  private onOutput(bytes: Buffer): void {
    this.chunksSeen++;
    if (this.held) {
      this.held.chunks.push(bytes);
      this.held.bytes += bytes.length;
    } else {
      this.display(bytes);
      this.screen.follow(bytes);
    }
    this.regulate();
  }

  private onProgress(): void {
    this.regulate();
    this.leaveUndo();
    this.showNotice();
  }

  private regulate(): void {
    this.keeper.setFlowing(this.screen.backlog <= BACKLOG_LIMIT && (this.held?.bytes ?? 0) <= HELD_LIMIT);
  }

  private leaveUndo(): void {
    const undo = this.screen.undo(this.held !== undefined);
    if (undo !== this.undo) this.keeper.leaveUndo((this.undo = undo));
  }

  private showNotice(): void {
    const output = this.screen.isAtRest && !this.held ? this.title.due() : '';
    if (output) this.display(output);
  }

  /** Behind a cover the session is not told, since it would ask where its cursor is and get no answer. */
  private async resize(): Promise<void> {
    if (!this.isInForeground) return;
    // The keeper's reply would wait behind output that is not being read.
    if (this.held && this.held.bytes > HELD_LIMIT / 2) return this.listener?.onRecalled();
    this.size = await this.keeper.order(this.held ? 'measure' : 'resize');
    if (this.held) this.listener?.onResize();
    else this.screen.resize(this.size);
  }

  private async resume(): Promise<void> {
    if (this.state === 'ended') return;
    if (!inForeground()) {
      this.state = 'background';
      process.stdin.pause();
      return void setTimeout(() => void this.change(() => this.resume()), FOREGROUND_CHECK_MS).unref();
    }
    await this.keeper.order('take');
    this.state = 'foreground';
    process.stdin.resume();
    await this.resize();
  }

  private async giveBack(state: 'background' | 'ended'): Promise<void> {
    const wasOurs = this.isInForeground;
    this.state = state;
    this.listener?.onRecalled();
    await this.covering;
    await this.screen.caughtUp();
    this.title.clear();
    if (wasOurs) process.stdin.pause();
  }

  private readonly passStop = (): void => this.keeper.signal('SIGTSTP', 'job');

  /** Stops as the command has, with the rest of our job, and carries on when the shell says so. */
  private async suspend(): Promise<void> {
    // The daemon stops a process for a moment, now and then.
    if (this.state === 'starting' || this.state === 'ended' || !this.isStopped()) return;
    await this.giveBack('background');
    await this.keeper.order('give');
    process.off('SIGTSTP', this.passStop);
    process.kill(0, 'SIGTSTP');
    process.on('SIGTSTP', this.passStop);
    await this.resume();
    this.keeper.signal('SIGCONT', 'job');
  }

  private async end(status: number): Promise<number> {
    const wasOurs = this.isInForeground;
    await this.giveBack('ended');
    if (wasOurs && status > 128) this.display(this.screen.undo());
    await this.keeper.order('give');
    this.keeper.close();
    process.off('SIGTSTP', this.passStop);
    return status;
  }
}
