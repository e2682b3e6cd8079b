// A policy worker whose set says how to fail for one user: `faults` is a file with one fault on each line.
// A search lasts while the set's `hold` file exists, and a guard says whether the set came with its task.
const fs = require('node:fs');

const sets = new Map();

module.exports = ({ kind, setId, set: sent, facts }) => {
  if (sent) sets.set(setId, sent);
  const set = sets.get(setId);
  if (!set) return { needsSet: true };
  if (kind === 'findNamedFiles') {
    if (set.hold) fs.appendFileSync(set.hold, 'x');
    while (set.hold && fs.existsSync(set.hold)) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 10);
    return { result: { roots: [], files: [] } };
  }
  if (kind === 'guard') return { result: sent !== undefined };
  if (facts.user === set.victim) {
    const [fault, ...rest] = fs.readFileSync(set.faults, 'utf8').split('\n');
    fs.writeFileSync(set.faults, rest.join('\n'));
    if (fault === 'die') process.exit(1);
    if (fault === 'fail') return { failure: 'too many states' };
    while (fault === 'hang');
  }
  return { result: [facts.user.length] };
};
