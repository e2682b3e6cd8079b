/** Tells undo where the session works, what it touches and which steps it takes; and names what undo cannot keep. */
import { dirname } from 'node:path';
import type { SessionView } from '../../model/events';
import type { KernelEvent } from '../../model/kernel';
import type { Root } from '../../model/root';
import type { Heard } from '../../model/semantic';
import type { Owner } from '../../model/session';
import { type LeftOut, type SessionUndo, type UndoGaps, UNKEPT_NAMES } from '../../model/undo';
import type { Self } from './self';

/** The kernel has room for 64 roots in all. */
const MOST_UNKEPT = 20;
/** Far more than a label shows, so that a secret in that part is still whole when it is looked for. */
const LABEL_LENGTH = 4096;

type Place = Pick<LeftOut, 'path' | 'isFolder'>;

/** Past the limit, the folder with the most of them stands for them. A workspace never does. */
function fewest(unkept: Place[], workspaces: string[]): Place[] {
  let places = unkept;
  while (places.length > MOST_UNKEPT) {
    const counts = new Map<string, number>();
    for (const { path } of places) counts.set(dirname(path), (counts.get(dirname(path)) ?? 0) + 1);
    const [folder] = [...counts]
      .filter(([path]) => workspaces.some((top) => path.startsWith(`${top}/`)))
      .sort(([a, inA], [b, inB]) => inB - inA || b.length - a.length)[0] ?? [undefined];
    if (!folder) break;
    places = [{ path: folder, isFolder: true }, ...places.filter(({ path }) => !`${path}/`.startsWith(`${folder}/`))];
  }
  return places.slice(0, MOST_UNKEPT);
}

export class Undo {
  /** For the session's view. */
  tally: Pick<SessionView, 'undo' | 'undo_gaps'> = {};
  private opened?: SessionUndo;
  private covered: Promise<unknown> = Promise.resolve();
  /** An agent may send a prompt again. It is a new one only after a call, or with other words. */
  private lastPrompt?: string;

  constructor(private readonly self: Self) {}

  /** Has every workspace among the session's roots kept. One that is covered already stays as it is. */
  cover(): void {
    const { self } = this;
    if (self.ended) return;
    // Undo works on the host's files, and the same paths there are not this session's.
    if (self.snapshot.context.profile?.contained) {
      if (self.ports.openUndo) this.tally = { undo_gaps: ['a session in a container has no undo'] };
      return;
    }
    const owner = (): Owner => ({ uid: self.key.uid, gids: self.snapshot.context.profile?.gids ?? [] });
    this.opened ??= self.ports.openUndo?.(self.key, owner, (gaps) => self.send({ type: 'undo-gaps', gaps }));
    this.covered = Promise.all(this.workspaces.map((path) => this.opened?.cover(path)));
  }

  async settled(): Promise<void> {
    await this.covered;
  }

  observe(event: KernelEvent, call?: string): void {
    if (event.type === 'operation') this.opened?.observe(event, call);
  }

  /** `isUsers` if a prompt at this moment would be the user's. */
  hear({ content, source, typed, tool, timeNs, repeated }: Heard, isUsers: boolean): void {
    const words = (text = ''): string =>
      this.self.ports.redact ? '' : text.trim().slice(0, LABEL_LENGTH).replace(/\s+/g, ' ');
    const { tool_use: use, kind, role, text } = content;
    const prompt = source === 'wire' ? typed : kind === 'prompt' && role === 'user' && text;
    if (use && !use.hosted) {
      this.lastPrompt = undefined;
      const label = `${use.name.slice(0, LABEL_LENGTH)} ${words(tool?.clues.commands[0] ?? tool?.clues.paths[0])}`;
      this.opened?.mark({ kind: 'call', timeNs, call: use.id, label: label.trim() });
    } else if (prompt && isUsers && !repeated && prompt !== this.lastPrompt) {
      this.lastPrompt = prompt;
      this.opened?.mark({ kind: 'prompt', timeNs, label: words(prompt) });
    }
  }

  /** Returns the roots by which rules know what is not kept. */
  onGaps({ unkept, failed, warnings }: UndoGaps): Root[] {
    const { ports, key } = this.self;
    for (const warning of warnings)
      if (!this.tally.undo_gaps?.includes(warning)) ports.log.warn({ session: key.id }, warning);
    this.tally = { ...(warnings.length > 0 && { undo_gaps: warnings }), ...(failed.length > 0 && { undo: undefined }) };
    const whole = failed.map((path) => ({ path, isFolder: true }));
    return [...whole, ...fewest(unkept, this.workspaces)].map(({ path, isFolder }) => ({
      kind: 'workspace',
      path,
      ...(isFolder ? { as: UNKEPT_NAMES.folders } : { as: UNKEPT_NAMES.files, isFile: true }),
    }));
  }

  async finish(): Promise<void> {
    await this.opened?.finish();
  }

  private get workspaces(): string[] {
    const roots = this.self.snapshot.context.profile?.roots ?? [];
    return roots.flatMap(({ kind, path }) => (kind === 'workspace' ? path : []));
  }
}
