/** Compiles rules on database tables for the kernel's query scanner: see bpf/databases/table_guard.h. */
import { DB_ENGINES } from '../../model/attachment';
import { GUARD_LIMIT, TABLE_GUARD } from '../../model/generated/bpf';
import type { PolicySet, Rule } from '../../model/rule';
import { NO_RULE, SET_BYTES } from '../../model/tables';
import { refuses } from '../../model/verdict';
import { alternativesOf, type Token } from '../../model/glob';
import { blameOn, CompileError } from './error';

/** Each pattern takes one for each of its characters, and two more. */
const GUARD_POSITIONS = SET_BYTES * 8;

const QUERY_OPS = ['query', 'db_query', 'db'];
const QUERY_FIELDS = ['dbEngine', 'dbTable', 'dbOp'];
const TEXT_BYTES = Array.from({ length: 255 - GUARD_LIMIT.GUARD_SEPARATOR }, (_, index) => 255 - index);
const ANY: Token[] = [{ kind: 'star' }];

interface Position {
  bytes: number[];
  /** Any text may follow it. */
  repeats?: boolean;
}

/** Whether all that the rule asks of an event can be read from the query itself. */
function judgesQueryAlone({ system = {}, semantic = {}, condition, shadow }: Rule): boolean {
  const named = (predicate: object): string[] =>
    Object.entries(predicate).flatMap(([field, value]) => (value === undefined ? [] : [field]));
  const isQuery = system.op ? system.op.some((op) => QUERY_OPS.includes(op)) : named(semantic).length > 0;
  return (
    isQuery &&
    !shadow &&
    !condition?.after &&
    named(system).every((field) => field === 'op') &&
    named(semantic).every((field) => QUERY_FIELDS.includes(field))
  );
}

/** Whether the kernel stops a query for this rule before it is sent. */
export function guardsTables(rule: Rule): boolean {
  return refuses(rule.effect) && rule.semantic?.dbTable !== undefined && judgesQueryAlone(rule);
}

function bothCases(byte: number): number[] {
  return /[a-z]/i.test(String.fromCharCode(byte)) ? [byte | 0x20, byte & ~0x20] : [byte];
}

function positionsOf(first: number[], tokens: Token[]): Position[] {
  let last: Position = { bytes: first };
  const positions = [last];
  for (const token of tokens) {
    if (token.kind === 'text') {
      for (const byte of Buffer.from(token.text)) {
        positions.push((last = { bytes: byte > GUARD_LIMIT.GUARD_SEPARATOR ? bothCases(byte) : [] }));
      }
    } else if (token.kind === 'class') {
      const inRange = (byte: number): boolean => token.ranges.some(([low, high]) => byte >= low && byte <= high);
      positions.push((last = { bytes: TEXT_BYTES.filter(inRange).flatMap(bothCases) }));
    } else {
      last.repeats = true;
    }
  }
  return positions;
}

function patternsOf({ semantic: { dbEngine, dbOp, dbTable } = {} }: Rule): Position[][] {
  const engines = DB_ENGINES.flatMap((engine, index) => ((dbEngine?.includes(engine) ?? true) ? [index + 1] : []));
  const ops = dbOp?.map((text): Token[] => [{ kind: 'text', text }]) ?? [ANY];
  const tables = dbTable?.flatMap((pattern) => alternativesOf(pattern, 'name')) ?? [ANY];
  return ops.flatMap((op) =>
    tables.map((table) => [...positionsOf(engines, op), ...positionsOf([GUARD_LIMIT.GUARD_SEPARATOR], table)]),
  );
}

/** The rules that deny a table, and the earlier ones that let a query pass. */
function neededOf(rules: [number, Rule][]): [number, Rule][] {
  const held = rules.filter(([, rule]) => (refuses(rule.effect) ? guardsTables(rule) : judgesQueryAlone(rule)));
  return held.slice(0, held.findLastIndex(([, rule]) => guardsTables(rule)) + 1);
}

/** Throws unless the guard has room for a session that every rule applies to. */
export function checkTableGuard({ rules }: PolicySet): void {
  let used = 0;
  for (const [, rule] of neededOf([...rules.entries()])) {
    used += patternsOf(rule).reduce((sum, pattern) => sum + pattern.length, 0);
    if (used <= GUARD_POSITIONS) continue;
    throw new CompileError(
      `rule ${JSON.stringify(rule.name)} takes the patterns of "dbTable" and "dbOp" past ${GUARD_POSITIONS} characters ` +
        'in all. Name several tables with one "*"',
      blameOn(rules, guardsTables),
    );
  }
}

/** A `struct table_guard` for the rules with these indices, or undefined if none of them denies a table. */
export function compileTableGuard(set: PolicySet, armed: number[]): Uint8Array | undefined {
  const needed = neededOf([...set.rules.entries()].filter(([index]) => armed.includes(index)));
  if (!needed.length) return undefined;

  const guard = Buffer.alloc(TABLE_GUARD.size);
  const mark = (set: number, bit: number): number =>
    guard.writeUInt8(guard.readUInt8(set + (bit >> 3)) | (1 << (bit & 7)), set + (bit >> 3));
  let used = 0;
  for (const [index, rule] of needed) {
    for (const pattern of patternsOf(rule)) {
      for (const { bytes, repeats } of pattern) {
        for (const byte of bytes) mark(TABLE_GUARD.at.accepts + byte * SET_BYTES, used);
        if (repeats) mark(TABLE_GUARD.at.repeats, used);
        used++;
      }
      mark(TABLE_GUARD.at.finals, used - 1);
      guard.writeUInt16LE(refuses(rule.effect) ? index : NO_RULE, TABLE_GUARD.at.rule + 2 * (used - 1));
    }
  }
  return guard;
}
