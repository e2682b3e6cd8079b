import { createContext } from 'preact';
import type { AnswerOf } from '../src/control/web/api';

/** What every page is given. `beat` grows when the server may have news. */
export type Overview = AnswerOf<'overview'> & { beat: number };

/** The same, for parts that lie deep in a page. */
export const OverviewContext = createContext<Overview | undefined>(undefined);
