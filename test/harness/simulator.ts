/** The kernel's decision code, on operations that are described and not done. */
import { native } from '../../native/binding';
import { mapOf } from '../../src/kernel-maps/bpf-map';
import { openControls } from '../../src/kernel-maps/controls';
import { openGenerations } from '../../src/kernel-maps/generations';
import { structOf } from '../../src/kernel-maps/mirrors';
import { loadPrograms } from '../../src/kernel-maps/programs';
import { addressBytes } from '../../src/model/address';
import { ACTIONS, MARKERS, type Operation } from '../../src/model/operation';
import { packagePath } from '../../src/model/package-path';
import type { Root } from '../../src/model/root';
import { SIGNALS, type Tables } from '../../src/model/rule';
import { NO_RULE } from '../../src/model/tables';
import { EFFECTS } from '../../src/model/verdict';
import { maskOf } from '../../src/model/wire';

const SESSION = { slot: 0, serial: 1 };

export function openSimulator() {
  const object = new native.BpfObject(packagePath('build/simulator.bpf.o'));
  const { size, at } = structOf(object.typeOf('simulations').fields!.value!);
  loadPrograms(object, ['simulate']);
  const generations = openGenerations(object);
  const controls = openControls(object, generations.seed);
  const simulations = mapOf(object, 'simulations');
  const given = Buffer.alloc(size);
  let written: { roots?: Root[]; armed?: number[] } = {};

  function encode(operation: Operation, args: Buffer) {
    given.fill(0, 0, at.texts);
    let used = 0;
    const text = (offset: number, value = '') => {
      const length = given.write(value, at.texts + used);
      given.writeUInt32LE(used, offset);
      given.writeUInt32LE(length, offset + 4);
      used += length;
    };
    given.writeUInt32LE(ACTIONS.indexOf(operation.action), at.action);
    given.writeUInt32LE(maskOf(operation.facts), at.facts);
    given.writeUInt32LE(Number(operation.untrusted ?? false), at.untrusted);
    given.writeUInt32LE(args.length, at.args_size);
    if (operation.address) {
      given.writeUInt32LE(1, at.has_address);
      given.set(addressBytes(operation.address), at.destination);
      given.writeUInt32LE(operation.port ?? 0, at.destination + 16);
    }
    operation.hosts?.forEach(({ name, trusted }, index) => {
      text(at.host + 8 * index, name.toLowerCase());
      given[at.trusted_hosts] |= Number(trusted) << index;
    });
    text(at.executable, operation.by?.[0]);
    text(at.script, operation.by?.[1]);
    text(at.invoked, operation.invoked);
    text(at.path, operation.path);
    MARKERS.forEach((marker, index) => {
      const since = operation.since?.[marker];
      if (since !== undefined) given.writeBigUInt64LE(BigInt(since) + 1n, at.since_ns + 8 * index);
    });
    return given;
  }

  return {
    load(tables: Tables) {
      generations.stage(tables);
      generations.flip();
      written = {};
    },
    decide(armed: number[], roots: Root[], operation: Operation) {
      if (roots !== written.roots) controls.control(SESSION, { roots, endpoints: [], killed: false });
      if (armed !== written.armed) controls.arm(SESSION, generations.active(), armed);
      written = { roots, armed };
      const args = Buffer.from((operation.argv ?? []).map((argument) => `${argument}\0`).join(''));
      simulations.set(0, encode(operation, args));
      const context = Buffer.alloc(8);
      context.writeBigUInt64LE(native.addressOf(args));
      if (native.run(object.programFd('simulate'), context)) throw new Error('the simulation did not run');
      const answer = simulations.at(0);
      const rule = (offset: number) =>
        answer.readUInt32LE(offset) === NO_RULE ? undefined : answer.readUInt32LE(offset);
      return {
        effect: EFFECTS[answer.readUInt32LE(at.effect)],
        rule: rule(at.rule),
        shadow: rule(at.shadow),
        signals: SIGNALS.filter((_, bit) => answer.readUInt32LE(at.signals) & (1 << bit)),
      };
    },
    close: () => object.close(),
  };
}
