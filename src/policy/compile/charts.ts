/** The charts' part of the tables. */
import { chartOf, isActive, type Chart, type FlatState } from '../../model/chart';
import type { PolicySet, Rule } from '../../model/rule';
import { CHART, FLAT_STATE } from '../../model/generated/bpf';
import { encodeSet, ROW_SIZE } from '../../model/tables';
import { nextOf } from '../chart/flatten';
import { blameOn, CompileError } from './error';

/** The rows of every chart, and the `struct chart` for each, given that the rows begin at `firstRow`. */
export function encodeCharts({ rules, charts = [] }: PolicySet, firstRow: number): { slots: Buffer; rows: Buffer } {
  const slots = Buffer.alloc(charts.length * CHART.size);
  const rows: Buffer[] = [];
  for (const [slot, chart] of charts.entries()) {
    checkIds(chart, charts, rules);
    const own = rowsOf(chart, rules);
    slots.writeUInt32LE(chart.id, slot * CHART.size + CHART.at.id);
    slots.writeUInt32LE(firstRow + rows.length, slot * CHART.size + CHART.at.first);
    slots.writeUInt32LE(own.length, slot * CHART.size + CHART.at.rows);
    rows.push(...own);
  }
  return { slots, rows: Buffer.concat(rows) };
}

function checkIds({ name, id, flat }: Chart, all: Chart[], rules: Rule[]): void {
  if (all.filter((other) => other.id === id).length > 1 || new Set(flat.map((state) => state.id)).size < flat.length) {
    throw new CompileError(
      `two names have the same hash. Rename chart ${JSON.stringify(name)}`,
      blameOn(rules, (rule) => rule.event && rule.policy === name),
    );
  }
}

function rowsOf({ name, flat, heirs = [] }: Chart, rules: Rule[]): Buffer[] {
  const events = rules.filter((rule) => rule.event && rule.policy === name);
  const asking = [...rules.entries()].flatMap(([index, { condition }]) =>
    condition?.state?.some((state) => chartOf(state) === name) ? [{ index, states: condition.state }] : [],
  );

  function encode(state: FlatState, id: number): Buffer {
    const row = Buffer.alloc(ROW_SIZE);
    const barred = asking.filter(({ states }) => !states.some((path) => isActive(path, state.leaves)));
    row.set(encodeSet(barred.map(({ index }) => index)), FLAT_STATE.at.barred);
    row.writeUInt32LE(id, FLAT_STATE.at.id);
    for (const rule of events) {
      row.writeUInt16LE((nextOf(state, rule.name) ?? -1) + 1, FLAT_STATE.at.next + (rule.event?.index ?? 0) * 2);
    }
    return row;
  }

  const inherited = heirs.flatMap(([id, index]) => (flat[index] ? [encode(flat[index], id)] : []));
  return [...flat.map((state) => encode(state, state.id)), ...inherited];
}
