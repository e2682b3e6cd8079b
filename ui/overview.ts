import type { AnswerOf } from './api';

/** What every page is given. `beat` grows when the daemon may have news. */
export type Overview = AnswerOf<'overview'> & { beat: number };
