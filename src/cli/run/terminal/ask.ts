/** Puts one question to the user, over the session's screen. */
import { setTimeout as delay } from 'node:timers/promises';
import { AnswerReader } from './answer-reader';
import type { Size } from './keeper';
import { type Choice, choiceFor, type Question, SMALLEST, viewOf } from './question-view';
import type { Cover, Relay } from './relay';
import { CSI } from './sequences';

const SHOWN_WITHIN_MS = 10_000;
const ANSWERED_WITHIN_MS = 5 * 60_000;
/** How long a question that is put away early waits for the terminal's reports, which would otherwise be typed. */
const REPORTS_WITHIN_MS = 1000;

/** `later`: the user put it away. `unseen`: nobody answered, or it could not be shown. `withdrawn`: it was aborted. */
export type Answer = Choice | 'later' | 'unseen' | 'withdrawn';

const isTooSmall = ({ rows, columns }: Size): boolean => rows < SMALLEST.rows || columns < SMALLEST.columns;

class Prompt {
  readonly answer: Promise<Answer>;
  private readonly reader: AnswerReader;
  private readonly shown: Promise<void>;
  private settle!: (answer: Answer) => void;
  private deadline = setTimeout(() => this.settle('unseen'), SHOWN_WITHIN_MS);
  private page = 0;
  private pages = 1;

  constructor(
    private readonly cover: Cover,
    private readonly question: Question,
    signal: AbortSignal,
  ) {
    this.answer = new Promise((resolve) => (this.settle = resolve));
    let onShown = (): void => undefined;
    this.shown = new Promise((resolve) => (onShown = resolve));
    this.reader = new AnswerReader({
      onShown: () => {
        clearTimeout(this.deadline);
        this.deadline = setTimeout(() => this.settle('unseen'), ANSWERED_WITHIN_MS);
        onShown();
      },
      onReadiness: () => this.draw(),
      onKey: (key) => this.onKey(key),
      onScroll: (pages) => this.turnTo(Math.min(Math.max(this.page + pages, 0), this.pages - 1)),
      onInterrupt: () => this.settle('later'),
      onReply: (bytes) => cover.reply(bytes),
    });
    cover.listen({
      onInput: (bytes) => this.reader.feed(bytes),
      onResize: () => {
        this.reader.startOver();
        this.turnTo(0);
      },
      onRecalled: () => this.settle('withdrawn'),
    });
    signal.addEventListener('abort', () => this.settle('withdrawn'));
    if (signal.aborted) this.settle('withdrawn');
    cover.write(`${CSI}2J\x07`);
    this.draw();
    cover.write(this.reader.challenge);
  }

  async close(): Promise<void> {
    await Promise.race([this.shown, delay(REPORTS_WITHIN_MS)]);
    clearTimeout(this.deadline);
    this.cover.remove(this.reader.close());
  }

  private onKey(key: string): void {
    const choice = choiceFor(this.question, key);
    if (key === 'escape') this.settle('later');
    // Nothing is allowed that has not been shown to its end.
    else if (choice && (choice === 'no' || this.page === this.pages - 1)) this.settle(choice);
  }

  private turnTo(page: number): void {
    this.page = page;
    this.draw();
  }

  private draw(): void {
    const { cover, question, page, reader } = this;
    if (isTooSmall(cover.size())) return this.settle('unseen');
    const { output, pages } = viewOf(question, cover.size(), cover.behind, page, reader.isReady);
    this.pages = pages;
    cover.write(output);
  }
}

/** Resolves once the session's screen is back. */
export async function ask(relay: Relay, question: Question, signal: AbortSignal): Promise<Answer> {
  if (isTooSmall(relay.size)) return 'unseen';
  const answer = await relay.withCover(async (cover) => {
    const prompt = new Prompt(cover, question, signal);
    return prompt.answer.finally(() => prompt.close());
  });
  return answer ?? 'withdrawn';
}
