import { posix } from 'node:path';
import type { OperationEvent } from '../../../model/kernel';

const PROMPTS_KEPT = 128;
const PROMPT_LIMIT = 16 * 1024;

/** Keeps count of the secrets that a session read and that its user had asked for by name. */
export class Mentions {
  private prompts: string[] = [];
  private named = 0;

  onPrompt(typed: string): void {
    this.prompts = [...this.prompts.slice(1 - PROMPTS_KEPT), typed.slice(0, PROMPT_LIMIT).toLowerCase()];
  }

  /** The new count, if this is one more such read. `.env.example` does not name `.env`. */
  onRead({ secret, resource }: OperationEvent): number | undefined {
    if (!secret) return undefined;
    const name = posix.basename(resource.toLowerCase()).replace(/[^\w]/g, '\\$&');
    const mention = new RegExp(`(?<![\\w.-])${name}(?!\\.?[\\w-])`);
    return this.prompts.some((prompt) => mention.test(prompt)) ? ++this.named : undefined;
  }

  /** The kernel's own count starts again when the session is untainted. */
  reset(): void {
    this.named = 0;
  }
}
