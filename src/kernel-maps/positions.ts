/** Where each session is in its charts. */
import { type BpfObject, native } from '../../native/binding';
import type { Kernel } from '../model/kernel';
import { CHART_MOVE, LIMIT, SESSION } from '../model/generated/bpf';
import { readPosition, writePosition } from '../model/wire';
import { mapOf } from './bpf-map';

export function openPositions(object: BpfObject): Pick<Kernel, 'positions' | 'moveChart'> {
  const sessions = mapOf(object, 'sessions');
  return {
    positions({ slot, serial }) {
      const entry = sessions.at(slot);
      if (entry.readUInt32LE(SESSION.at.serial) !== serial) return undefined;
      return Array.from({ length: LIMIT.CHART_PLACES }, (_, place) => {
        const chart = entry.readUInt32LE(SESSION.at.chart + place * 4);
        return readPosition(entry, SESSION.at.position + place * 8, chart);
      }).filter(({ chart }) => chart !== 0);
    },
    moveChart({ slot, serial }, from, to) {
      const context = Buffer.alloc(CHART_MOVE.size);
      context.writeUInt32LE(slot, CHART_MOVE.at.slot);
      context.writeUInt32LE(serial, CHART_MOVE.at.serial);
      context.writeUInt32LE(from.chart, CHART_MOVE.at.chart);
      writePosition(context, CHART_MOVE.at.from, from);
      if (to) writePosition(context, CHART_MOVE.at.to, to);
      return native.run(object.programFd('move_chart'), context) !== 0;
    },
  };
}
