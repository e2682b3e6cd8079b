/** Says something without touching the screen: in the terminal's title for a while, with a bell and a notification. */
import { printable } from '../../../model/printable';
import type { Screen } from './screen';
import { CSI, ESC } from './sequences';

const SHOWN_MS = 10_000;
const LENGTH_LIMIT = 160;
const [SAVE_TITLE, RESTORE_TITLE] = [`${CSI}22;2t`, `${CSI}23;2t`];

const setTitle = (title: string): string => `${ESC}]2;${title}\x07`;

export class TitleNotice {
  private wanted?: string;
  private shown?: string;
  /** The session's own title when the notice was last written. */
  private covered?: string;
  private timer?: NodeJS.Timeout;

  /** `onDue` is called when `due` has something new. */
  constructor(
    private readonly screen: Pick<Screen, 'title'>,
    private readonly onDue: () => void,
  ) {}

  show(text: string): void {
    const characters = [...printable(`AgentKnox ${text}`)];
    this.wanted = characters.slice(0, LENGTH_LIMIT).join('') + (characters.length > LENGTH_LIMIT ? '...' : '');
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.clear(), SHOWN_MS).unref();
    this.onDue();
  }

  clear(): void {
    this.wanted = undefined;
    this.onDue();
  }

  /** What to write to the terminal now. A run of notices rings once. */
  due(): string {
    const { wanted, shown, covered } = this;
    const { title } = this.screen;
    [this.shown, this.covered] = [wanted, title];
    if (!wanted) return shown ? RESTORE_TITLE + (title === undefined ? '' : setTitle(printable(title))) : '';
    if (!shown) return `${SAVE_TITLE}${setTitle(wanted)}${ESC}]9;${wanted}\x07\x07`;
    return wanted === shown && title === covered ? '' : setTitle(wanted);
  }
}
