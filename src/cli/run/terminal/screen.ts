/** Follows what the session has drawn, so that the screen can be covered and then put back. */
import { SerializeAddon } from '@xterm/addon-serialize';
import { Unicode11Addon } from '@xterm/addon-unicode11';
import { Terminal } from '@xterm/headless';
import type { Size } from './keeper';
import { CSI, ESC, unfinishedEnd } from './sequences';

/** The private modes that are followed, and whether each is on in a terminal that nobody has changed. */
const MODE = { cursorKeys: 1, wrap: 7, cursor: 25, focus: 1004, paste: 2004, frozen: 2026 };
const MOUSE_MODES = [9, 1000, 1002, 1003, 1006];
const ON_AT_FIRST = [MODE.wrap, MODE.cursor];
const FOLLOWED = [...Object.values(MODE), ...MOUSE_MODES];
/** What a cover needs: no wrapping and no cursor, pastes that are marked as such, and a screen that is updated. */
const COVER_MODES = new Map([
  [MODE.wrap, false],
  [MODE.cursor, false],
  [MODE.paste, true],
  [MODE.frozen, false],
]);
/** The emulator carries these commands out once for each of their count, however large. */
const COUNTED = [...'LMSTIZb'];
const LARGEST_COUNT = 9999;
const KEYBOARD_STACK_LIMIT = 64;
const ENTER_ALTERNATE = `${CSI}?1049h`;
const [SAVE_CURSOR, RESTORE_CURSOR] = [`${ESC}7`, `${ESC}8`];
const LEAVE_ALTERNATE = `${CSI}?1049l`;

const setMode = (mode: number, on: boolean): string => `${CSI}?${mode}${on ? 'h' : 'l'}`;

export class Screen {
  /** The last one that the session set. */
  title?: string;
  /** Bytes that the emulator has yet to take in. */
  backlog = 0;
  private readonly emulator = new Terminal({ scrollback: 0, allowProposedApi: true, logLevel: 'off' });
  private readonly serializer = new SerializeAddon();
  private readonly modesOn = new Set(ON_AT_FIRST);
  private unfinished = '';
  private scrollRegion = '';
  private keyboardPushes = 0;
  private modifiesKeys = false;

  /** `onProgress` is called whenever the emulator has taken in more. */
  constructor(private readonly onProgress: () => void) {
    const { emulator } = this;
    emulator.loadAddon(this.serializer);
    emulator.loadAddon(new Unicode11Addon());
    emulator.unicode.activeVersion = '11';
    emulator.onTitleChange((title) => (this.title = title));
    for (const final of COUNTED) emulator.parser.registerCsiHandler({ final }, ([n]) => Number(n) > LARGEST_COUNT);
    this.watch('?', 'h', (modes) => FOLLOWED.forEach((mode) => modes.includes(mode) && this.modesOn.add(mode)));
    this.watch('?', 'l', (modes) => modes.forEach((mode) => this.modesOn.delete(mode)));
    this.watch('', 'r', (rows) => (this.scrollRegion = rows.map((row) => row || '').join(';')));
    this.watch('>', 'u', () => (this.keyboardPushes = Math.min(this.keyboardPushes + 1, KEYBOARD_STACK_LIMIT)));
    this.watch('<', 'u', ([count]) => (this.keyboardPushes = Math.max(this.keyboardPushes - (count || 1), 0)));
    this.watch('>', 'm', ([, level]) => (this.modifiesKeys = Boolean(level)));
  }

  /** Whether the output so far ends between two characters or sequences, where other output can be put in. */
  get isAtRest(): boolean {
    return this.unfinished === '';
  }

  get wantsPastesMarked(): boolean {
    return this.modesOn.has(MODE.paste);
  }

  follow(bytes: Buffer): void {
    this.unfinished = unfinishedEnd(this.unfinished + bytes.toString('latin1'));
    this.backlog += bytes.length;
    this.emulator.write(bytes, () => {
      this.backlog -= bytes.length;
      this.onProgress();
    });
  }

  /** Resolves once the emulator has taken in all output so far. What follows is only right after that. */
  caughtUp(): Promise<void> {
    return new Promise((resolve) => this.emulator.write('', resolve));
  }

  resize({ rows, columns }: Size): void {
    if (rows === this.emulator.rows && columns === this.emulator.cols) return;
    this.scrollRegion = '';
    this.emulator.resize(columns, rows);
  }

  /** The text of each row. */
  rows(): string[] {
    const { active } = this.emulator.buffer;
    return Array.from({ length: this.emulator.rows }, (_, row) => active.getLine(row)?.translateToString(true) ?? '');
  }

  /**
   * Makes the terminal ready to be drawn on, whatever state the session has left it in. The normal screen is set aside
   * in the terminal itself, with its scrollback.
   */
  cover(): string {
    const plainCharacters = `${ESC}(B\x0f`;
    const [absoluteRows, noSideMargins, overwrite] = [setMode(6, false), setMode(69, false), `${CSI}4l`];
    return [
      ...[this.cutShort(), this.savesCursor ? SAVE_CURSOR : '', this.isAlternate ? '' : ENTER_ALTERNATE],
      ...[plainCharacters, absoluteRows, noSideMargins, overwrite, `${CSI}0m`],
      ...[...COVER_MODES].map(([mode, on]) => setMode(mode, on)),
    ].join('');
  }

  uncover(): Buffer {
    const modes = [...COVER_MODES.keys()].map((mode) => setMode(mode, this.modesOn.has(mode)));
    const { insertMode } = this.emulator.modes;
    const restored = [
      this.isAlternate ? this.repaint() : LEAVE_ALTERNATE,
      this.savesCursor ? RESTORE_CURSOR : '',
      ...modes,
      insertMode ? `${CSI}4h` : '',
    ];
    return Buffer.concat([Buffer.from(restored.join('')), Buffer.from(this.unfinished, 'latin1')]);
  }

  /** Switches off what the session has switched on, for when it cannot do so itself. */
  undo(isCovered = false): string {
    const changed = FOLLOWED.filter(
      (mode) => this.modesOn.has(mode) !== ON_AT_FIRST.includes(mode) || (isCovered && COVER_MODES.has(mode)),
    );
    return [
      this.keyboardPushes > 0 ? `${CSI}<${this.keyboardPushes}u` : '',
      this.modifiesKeys ? `${CSI}>4m` : '',
      this.scrollRegion && `${SAVE_CURSOR}${CSI}r${RESTORE_CURSOR}`,
      this.isAlternate || isCovered ? LEAVE_ALTERNATE : '',
      ...changed.map((mode) => setMode(mode, ON_AT_FIRST.includes(mode))),
    ].join('');
  }

  private get isAlternate(): boolean {
    return this.emulator.buffer.active.type === 'alternate';
  }

  /** A change of screen saves the cursor by itself, but tmux then leaves out the origin mode. */
  private get savesCursor(): boolean {
    return this.isAlternate || this.emulator.modes.originMode;
  }

  private cutShort(): string {
    return this.isAtRest ? '' : `\x18${ESC}\\`;
  }

  private repaint(): string {
    const both = this.serializer.serialize({ excludeModes: true });
    const cells = both.slice(both.indexOf(ENTER_ALTERNATE) + ENTER_ALTERNATE.length);
    return `${CSI}0m${CSI}r${CSI}2J${setMode(MODE.wrap, true)}${cells}${CSI}${this.scrollRegion}r`;
  }

  /** Sees a command's numbers before the emulator acts on it. */
  private watch(prefix: string, final: string, see: (numbers: number[]) => void): void {
    this.emulator.parser.registerCsiHandler({ ...(prefix && { prefix }), final }, (numbers) => {
      see(numbers.flat());
      return false;
    });
  }
}
