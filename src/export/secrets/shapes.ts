/** Secrets that are known by their own shape, wherever they stand. */
import { redactKnown } from './known';
import { HIDDEN } from './names';
import SECRETLINT_SHAPES from './secretlint-shapes.json';

/** Kinds that secretlint lacks, or knows only at one exact length. */
const OWN_SHAPES = [
  String.raw`(?:sk|glpat|tskey)-[\w-]{20}`,
  String.raw`[sr]k_(?:live|test)_\w{16}`,
  String.raw`(?:gh[pousr]|github_pat)_\w{30}`,
  String.raw`(?:xox[abeoprs]-|xapp-\d)[\w-]{10}`,
  String.raw`(?:npm_|hf_|whsec_|do[opr]_v1_|sbp_|r8_|xai-|pplx-)[A-Za-z0-9]{30}`,
  String.raw`AIza[\w-]{35}`,
  String.raw`(?:GOCSPX|nvapi)-[\w-]{28}`,
  String.raw`ya29\.[\w.-]{20}[\w.-]*`,
  String.raw`SG\.[\w-]{22}\.[\w-]{43}`,
  String.raw`pypi-[\w-]{50}`,
  String.raw`AGE-SECRET-KEY-1\w{50}`,
];
const SHAPES = [...SECRETLINT_SHAPES, ...OWN_SHAPES].join('|');
/** Its parts have no bound, so it is tried only at the start of a word. */
const JSON_WEB_TOKEN = String.raw`(?<!-|[\w-]_)eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.`;

/** A token that is longer than its shape goes whole. */
const TOKEN = new RegExp(String.raw`(?<![^\W_])(?:${SHAPES}|${JSON_WEB_TOKEN})[\w-]*`, 'g');
/** Without the look-behinds a search skips ahead, which matters on the path of every event. */
const MAYBE_TOKEN = new RegExp(`${SHAPES}|eyJ`);

export function tokensIn(text: string): string[] {
  return text.match(TOKEN) ?? [];
}

/** Also takes out the values that the secret guard knows. */
export function redactShapes(whole: string): string {
  const text = redactKnown(whole);
  return MAYBE_TOKEN.test(text) ? text.replace(TOKEN, HIDDEN) : text;
}
