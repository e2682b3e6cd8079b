import { useEffect, useState } from 'preact/hooks';
import { orUndefined } from '../src/model/or-undefined';

function current(): { parts: string[]; params: URLSearchParams } {
  const [, path = '', query] = /^#?\/?([^?]*)\??(.*)$/s.exec(location.hash) ?? [];
  const decoded = (part: string): string => orUndefined(() => decodeURIComponent(part)) ?? part;
  return { parts: path.split('/').map(decoded), params: new URLSearchParams(query) };
}

export function href(...parts: string[]): string {
  return `#/${parts.map(encodeURIComponent).join('/')}`;
}

/** Changes the address in place, so that Back and a reload come to this very view. */
function replace(parts: string[], params: URLSearchParams): void {
  history.replaceState(null, '', href(...parts) + (params.size > 0 ? `?${params}` : ''));
}

/** What `read` gives, read again whenever a link or Back changes the address. */
function useAddress<T>(read: () => T): [T, (value: T) => void] {
  const [value, setValue] = useState(read);
  useEffect(() => {
    const follow = (): void => setValue(read());
    addEventListener('hashchange', follow);
    return () => removeEventListener('hashchange', follow);
  }, []);
  return [value, setValue];
}

/** The parts of `#/sessions/<id>/<event>`. The fragment alone changes, so the token stays in the address. */
export function useRoute(): string[] {
  return useAddress(() => current().parts)[0];
}

/** State that is kept in the route's last part, which is at `index`. */
export function usePart(index: number): [string | undefined, (value: string | undefined) => void] {
  const [value, setValue] = useAddress(() => current().parts[index] || undefined);
  function set(next: string | undefined): void {
    const { parts, params } = current();
    setValue(next);
    replace([...parts.slice(0, index), ...(next ? [next] : [])], params);
  }
  return [value, set];
}

/** State that is kept after the route, as in `#/sessions?q=codex`. It is empty until it is set. */
export function useParam(name: string): [string, (value: string) => void] {
  const [value, setValue] = useAddress(() => current().params.get(name) ?? '');
  function set(next: string): void {
    const { parts, params } = current();
    if (next) params.set(name, next);
    else params.delete(name);
    setValue(next);
    replace(parts, params);
  }
  return [value, set];
}

/** The same for one of a few options. */
export function useChoice<T extends string>(name: string, options: readonly T[], fallback: T): [T, (value: T) => void] {
  const [value, set] = useParam(name);
  const [initial] = useState(fallback);
  return [options.find((option) => option === value) ?? initial, set];
}
