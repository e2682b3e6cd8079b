/** Tells the gate, through the kernel, which calls to hold and when to let go. See bpf/hooks/held_calls.h. */
import type { BpfObject } from '../../native/binding';
import { HOLD_ORDER, HOLD_STATE } from '../model/generated/bpf';
import type { HeldCalls } from '../model/kernel';
import { mapOf } from './bpf-map';

export function openHeldCalls(object: BpfObject): HeldCalls {
  const [attended, orders] = [mapOf(object, 'attended'), mapOf(object, 'hold_orders')];
  return {
    attend({ serial }, ms): void {
      const until = Buffer.alloc(8);
      until.writeBigUInt64LE(process.hrtime.bigint() + BigInt(ms) * 1_000_000n);
      attended.set(serial, until);
    },
    order(pid, state): void {
      const order = Buffer.alloc(HOLD_ORDER.size);
      order.writeBigUInt64LE(process.hrtime.bigint(), HOLD_ORDER.at.given_ns);
      order.writeUInt32LE(HOLD_STATE[state], HOLD_ORDER.at.state);
      orders.set(pid, order);
    },
  };
}
