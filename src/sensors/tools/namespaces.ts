import { stringOf } from '../protocols/json';

/** The default namespace, and those in which Codex groups tools of its own that have telling names. */
const UNNAMED = /^(functions|collaboration|multi_agent_v\d+|message_user|goals)?$/;

/** A tool's whole name in the Responses API, as Codex's programs spell it: `mcp__files__read`, `web__run`. */
export function nameIn(namespace: unknown, name: unknown): string {
  const [group, tool] = [stringOf(namespace) ?? '', stringOf(name) ?? ''];
  return UNNAMED.test(group) ? tool : `${group.replace(/__$/, '')}__${tool.replace(/^__/, '')}`;
}
