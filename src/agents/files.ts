/** Reads a folder of agent files. */
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { isMap, isNode, isScalar, LineCounter, parseDocument, visit } from 'yaml';
import { type AgentDefinition, agentSchema } from './definition';

const MAX_BYTES = 64 * 1024;

export interface Problem {
  file: string;
  line: number;
  column: number;
  severity: 'error';
  message: string;
}

/** A fault of the whole file is at 1:1. */
export function problem(file: string, message: string, { line, col } = { line: 1, col: 1 }): Problem {
  return { file, line, column: col, severity: 'error', message };
}

/** A file's definition, or what is wrong with it. */
export interface AgentFile {
  path: string;
  definition?: AgentDefinition;
  problems: Problem[];
}

function parse(path: string, text: string): AgentFile {
  const lineCounter = new LineCounter();
  const document = parseDocument(text.replace(/\r\n?/g, '\n'), { lineCounter, prettyErrors: false, merge: true });
  const at = (offset: number | undefined, message: string): Problem =>
    problem(path, message, lineCounter.linePos(offset ?? 0));
  const [fault] = document.errors;
  if (fault) return { path, problems: [at(fault.pos[0], `invalid YAML: ${fault.message}`)] };
  const problems: Problem[] = [];
  visit(document, {
    Alias(_, alias) {
      if (!alias.resolve(document)) problems.push(at(alias.range?.[0], 'put a value that starts with "*" in quotes'));
    },
  });
  if (problems.length > 0) return { path, problems };

  const { data: definition, error } = agentSchema.safeParse(document.toJS(), { reportInput: true });
  for (const issue of error?.issues ?? []) {
    const keys = issue.code === 'unrecognized_keys' ? [...issue.path, ...issue.keys.slice(0, 1)] : issue.path;
    const parent = document.getIn(keys.slice(0, -1), true);
    const pair = isMap(parent) ? parent.items.find(({ key }) => isScalar(key) && key.value === keys.at(-1)) : undefined;
    const node = issue.code === 'unrecognized_keys' ? pair?.key : document.getIn(keys, true);
    const message = issue.code === 'invalid_type' && issue.input === undefined ? 'this key is missing' : issue.message;
    problems.push(at(isNode(node) ? node.range?.[0] : 0, `${keys.join('.') || 'the file'}: ${message}`));
  }
  return { path, definition, problems };
}

/** Never throws. */
export function readAgentFile(path: string): AgentFile {
  try {
    const stats = statSync(path);
    if (!stats.isFile()) throw new Error('it is not a regular file');
    if (stats.size > MAX_BYTES) throw new Error(`it has ${stats.size} bytes, and the limit is 64 KiB`);
    return parse(path, new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(path)));
  } catch (error) {
    return { path, problems: [problem(path, `cannot be read: ${(error as Error).message}`)] };
  }
}

/** The folder's `.yaml` and `.yml` files, in order of their names. Only a folder that nobody named may be missing. Never throws. */
export function readAgentFiles(folder: string, named = false): AgentFile[] {
  try {
    const names = readdirSync(folder).filter((name) => /^[^.].*\.ya?ml$/i.test(name));
    return names.sort().map((name) => readAgentFile(join(folder, name)));
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    return code === 'ENOENT' && !named
      ? []
      : [{ path: folder, problems: [problem(folder, `cannot be listed: ${message}`)] }];
  }
}
