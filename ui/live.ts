/** Answers that keep themselves up to date. */
import { useEffect, useRef, useState } from 'preact/hooks';
import type { AnswerOf, CallName, RequestOf } from '../src/control/web/api';
import { call } from './api';

const REST_MS = 250;
const RETRY_MS = 2000;
/** The server of `run --ui` ends once no page has asked for some minutes. */
const HIDDEN_MS = 60_000;
/** A refresh waits this many times as long as the last one took, which bounds what an open page costs the daemon. */
const REST_FACTOR = 4;

export interface Asked<T> {
  /** The latest answer. While `loading`, it is to an earlier request. */
  data?: T;
  error?: string;
  loading: boolean;
}

const pause = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms));

/** A number that grows when the daemon may have news, and why the daemon cannot be heard, if so. */
export function usePulse(): { beat: number; error?: string } {
  const [pulse, setPulse] = useState<{ beat: number; error?: string }>({ beat: 0 });
  useEffect(() => {
    void (async () => {
      for (let known = -1, askedAt = 0; ; await pause(REST_MS)) {
        // A browser opens six connections to one server, so a hidden tab must not hold one.
        if (document.hidden && Date.now() - askedAt < HIDDEN_MS) continue;
        askedAt = Date.now();
        try {
          known = await call('revision', { known });
          setPulse(({ beat }) => ({ beat: beat + 1 }));
        } catch (error) {
          setPulse(({ beat }) => ({ beat, error: (error as Error).message }));
          await pause(RETRY_MS);
        }
      }
    })();
  }, []);
  return pulse;
}

/** Asks when the request changes, and again, at a measured pace, when `version` does. One call is in flight at most. */
export function useAnswer<Name extends CallName>(
  name: Name,
  request: RequestOf<Name> | undefined,
  version: number | string = 0,
): Asked<AnswerOf<Name>> {
  const key = JSON.stringify(request);
  const [settled, setSettled] = useState<{
    key?: string;
    version?: typeof version;
    data?: AnswerOf<Name>;
    error?: string;
    restedAt: number;
  }>({ restedAt: 0 });
  const inFlight = useRef(false);

  useEffect(() => {
    if (!request || inFlight.current || (settled.key === key && settled.version === version)) return;
    async function ask(wanted: RequestOf<Name>): Promise<void> {
      inFlight.current = true;
      const start = performance.now();
      const result = await call(name, wanted).then(
        (data) => ({ data }),
        (error: Error) => ({ error: error.message, data: settled.key === key ? settled.data : undefined }),
      );
      inFlight.current = false;
      const end = performance.now();
      setSettled({ ...result, key, version, restedAt: end + REST_FACTOR * (end - start) });
    }
    const timer = setTimeout(() => void ask(request), settled.key === key ? settled.restedAt - performance.now() : 0);
    return () => clearTimeout(timer);
  }, [key, version, settled]);

  if (!request) return { loading: false };
  return { data: settled.data, error: settled.key === key ? settled.error : undefined, loading: settled.key !== key };
}
