/** The link to the process that keeps a session's own terminal. native/gate/terminal.c has the protocol. */
import type { Socket } from 'node:net';
import { constants } from 'node:os';

const HEADER_SIZE = 3;
const KILLED = 137;

export interface Size {
  rows: number;
  columns: number;
}

/** For a terminal that has no size set. */
export const USUAL_SIZE: Size = { rows: 24, columns: 80 };

export interface KeeperEvents {
  onOutput(bytes: Buffer): void;
  onStopped(): void;
  /** With the command's status, as a shell gives it. Called again if the link closes later. */
  onExited(status: number): void;
}

export class Keeper {
  private unread = Buffer.alloc(0);
  private readonly waiting: ((size: Size) => void)[] = [];

  constructor(
    private readonly link: Socket,
    private readonly keys: Socket,
    private readonly events: KeeperEvents,
  ) {
    keys.on('error', () => undefined);
    link.on('error', () => undefined).on('data', (bytes: Buffer) => this.receive(bytes));
    link.on('close', () => {
      for (const resolve of this.waiting.splice(0)) resolve(USUAL_SIZE);
      events.onExited(KILLED);
    });
  }

  /** Resolves, once the order is carried out, to the size of the user's terminal. */
  order(order: 'take' | 'give' | 'measure' | 'resize'): Promise<Size> {
    if (this.link.destroyed) return Promise.resolve(USUAL_SIZE);
    this.link.write(`${order}\n`);
    return new Promise((resolve) => this.waiting.push(resolve));
  }

  signal(signal: NodeJS.Signals, whom: 'signal' | 'job' = 'signal'): void {
    this.link.write(`${whom} ${constants.signals[signal]}\n`);
  }

  leaveUndo(text: string): void {
    this.link.write(`undo ${text}\n`);
  }

  type(bytes: Buffer): void {
    if (this.keys.writable) this.keys.write(bytes);
  }

  hangUp(): void {
    this.keys.destroy();
  }

  /** While the link is not read, the session's writes to its terminal wait, and so do the replies to orders. */
  setFlowing(flowing: boolean): void {
    if (flowing) this.link.resume();
    else this.link.pause();
  }

  close(): void {
    this.link.destroy();
    this.keys.destroy();
  }

  private receive(bytes: Buffer): void {
    this.unread = Buffer.concat([this.unread, bytes]);
    while (this.unread.length >= HEADER_SIZE) {
      const end = HEADER_SIZE + this.unread.readUInt16LE(1);
      if (this.unread.length < end) return;
      const [kind, body] = [this.unread.toString('latin1', 0, 1), this.unread.subarray(HEADER_SIZE, end)];
      this.unread = this.unread.subarray(end);
      if (kind === 'o') this.events.onOutput(body);
      else if (kind === 's') this.events.onStopped();
      else if (kind === 'x') this.events.onExited(body.readUInt8());
      else this.waiting.shift()?.(sizeIn(body));
    }
  }
}

function sizeIn(winsize: Buffer): Size {
  return { rows: winsize.readUInt16LE(0) || USUAL_SIZE.rows, columns: winsize.readUInt16LE(2) || USUAL_SIZE.columns };
}
