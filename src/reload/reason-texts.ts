/** What a refused command reads on its standard error. */
import { GUARD_REASONS } from '../actors/session/payloads';
import type { Reasons } from '../kernel-maps/reason-writer';
import { REASON_TEXT } from '../model/generated/bpf';
import { printable } from '../model/printable';
import type { Rule } from '../model/rule';
import { refuses } from '../model/verdict';

const CUT = '…\n';

/** One line, of fewer than `REASON_TEXT.size` bytes. */
function reasonLine(name: string, reason = ''): string {
  const words = reason.trim().replace(/\s+/g, ' ');
  const line = `${printable(`agentknox: stopped by rule ${name}${words && `: ${words}`}`)}\n`;
  if (Buffer.byteLength(line) < REASON_TEXT.size) return line;
  const { read } = new TextEncoder().encodeInto(line, new Uint8Array(REASON_TEXT.size - 1 - Buffer.byteLength(CUT)));
  return line.slice(0, read) + CUT;
}

export function reasonsOf(rules: Rule[]): Reasons {
  const guards = Object.entries(GUARD_REASONS).map(([guard, reason]) => [guard, reasonLine(guard, reason)]);
  return {
    rules: rules.map(({ effect, name, reason }) => (refuses(effect) ? reasonLine(name, reason) : undefined)),
    guards: Object.fromEntries(guards) as Reasons['guards'],
  };
}
