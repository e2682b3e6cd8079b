import type { ComponentChildren, JSX } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import type { Tone } from './badge';

interface Props {
  tone: Tone;
  /** For one that takes the place of the button that was pressed. */
  focus?: boolean;
  children: ComponentChildren;
}

export function Notice({ tone, focus, children }: Props): JSX.Element {
  const element = useRef<HTMLParagraphElement>(null);
  useLayoutEffect(() => void (focus && element.current?.focus()), []);
  return (
    <p
      ref={element}
      class={`notice ${tone}`}
      role={tone === 'bad' ? 'alert' : undefined}
      tabIndex={focus ? -1 : undefined}
    >
      {children}
    </p>
  );
}

export function Problem({ error }: { error?: string }): JSX.Element | null {
  return error ? <Notice tone="bad">{error}</Notice> : null;
}

export function Empty({ children }: { children: ComponentChildren }): JSX.Element {
  return <p class="empty">{children}</p>;
}
