/** Finds secrets in a conversation, also in the encodings that a command applies in one step. */
import { Needles } from '../model/needles';
import { windowOf } from '../model/secret-window';

export interface Sighting {
  value: string;
  form: string;
}

/** Bytes have three spellings in base64, by where they start. The characters at each end depend on their neighbours. */
function base64Of(bytes: Buffer): string[] {
  return [0, 1, 2].map((before) => {
    const encoded = Buffer.concat([Buffer.alloc(before), bytes]).toString('base64');
    return encoded.slice(Math.ceil((before * 4) / 3), Math.floor(((before + bytes.length) * 4) / 3));
  });
}

function formsOf(value: string): Record<string, string[]> {
  const window = windowOf(value);
  const [text, hex, base64] = [window.toString(), window.toString('hex'), base64Of(window)];
  return {
    plain: [text, value, JSON.stringify(text).slice(1, -1)],
    base64: [...base64, ...base64.map((each) => each.replaceAll('+', '-').replaceAll('/', '_'))],
    hex: [hex, hex.toUpperCase()],
    'a URL': [encodeURIComponent(text)],
    'reversed text': [[...text].reverse().join('')],
  };
}

/** Returns a search that reports each value at most once. */
export function searchFor(values: string[]): (text: string) => Sighting[] {
  const needles = new Needles<Sighting>(
    values.flatMap((value) =>
      Object.entries(formsOf(value)).flatMap(([form, texts]) =>
        [...new Set(texts)].map((text) => [text, { value, form }] as const),
      ),
    ),
  );
  return (text) => {
    if (values.length === 0) return [];
    // Encoders wrap their lines, and put spaces between bytes.
    const found = [text, text.replace(/\s+|\\n/g, '')].flatMap((each) => needles.findIn(each));
    const sightings = found
      .map(({ label }) => label)
      .sort((a, b) => Number(a.form === 'plain') - Number(b.form === 'plain'));
    return [...new Map(sightings.map((each) => [each.value, each])).values()];
  };
}
