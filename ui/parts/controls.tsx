import type { JSX } from 'preact';

interface ChoiceProps<T> {
  label: string;
  options: readonly T[];
  value: T;
  onChange(value: NoInfer<T>): void;
}

export function Choice<T extends string>({ label, options, value, onChange }: ChoiceProps<T>): JSX.Element {
  return (
    <div class="choice" role="group" aria-label={label}>
      {options.map((option) => (
        <button key={option} aria-pressed={option === value} onClick={() => onChange(option)}>
          {option}
        </button>
      ))}
    </div>
  );
}

interface SearchProps {
  label: string;
  value: string;
  onChange(text: string): void;
}

export function Search({ label, value, onChange }: SearchProps): JSX.Element {
  return (
    <input
      type="search"
      aria-label={label}
      aria-keyshortcuts="/"
      placeholder={label}
      value={value}
      maxLength={1024}
      onInput={(event) => onChange(event.currentTarget.value)}
    />
  );
}
