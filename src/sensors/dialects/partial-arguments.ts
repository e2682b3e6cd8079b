/** Vertex can stream a Gemini call's arguments value by value, each with its JSON path. */
import { type Fields, isFields, stringOf } from '../protocols/json';

/** `.name`, `[0]` or `['name']`. */
const STEP = /\.([^.[]+)|\[(\d{1,4})\]|\[['"](.*?)['"]\]/g;
const DEPTH_LIMIT = 32;

/** Puts one value into `input`. A string is added to what came before at its path. */
export function addArgument(input: Fields, { jsonPath, stringValue, numberValue, boolValue }: Fields): void {
  const steps = [...(stringOf(jsonPath) ?? '').matchAll(STEP)].map(([, name, index, quoted = '']) =>
    index ? Number(index) : (name ?? quoted),
  );
  if (steps.length > DEPTH_LIMIT) return;
  let holder = input;
  for (const [at, step] of steps.entries()) {
    // Neither a prototype nor an array's length is the peer's to set, and an array has no gaps.
    const fits = Array.isArray(holder) ? typeof step === 'number' && step <= holder.length : step !== '__proto__';
    if (!fits) return;
    const before = Object.hasOwn(holder, step) ? holder[step] : undefined;
    const next = steps[at + 1];
    if (next === undefined) {
      const text = stringOf(stringValue);
      holder[step] = text === undefined ? (numberValue ?? boolValue ?? null) : (stringOf(before) ?? '') + text;
    } else {
      if (!isFields(before) && !Array.isArray(before)) holder[step] = typeof next === 'number' ? [] : {};
      holder = holder[step] as Fields;
    }
  }
}
