// A policy worker whose set says how to fail for one user: `faults` is a file with one fault on each line.
const fs = require('node:fs');

module.exports = ({ kind, set, facts }) => {
  if (!set) return { needsSet: true };
  if (kind === 'findNamedFiles') return { result: { roots: [], files: [] } };
  if (facts.user === set.victim) {
    const [fault, ...rest] = fs.readFileSync(set.faults, 'utf8').split('\n');
    fs.writeFileSync(set.faults, rest.join('\n'));
    if (fault === 'die') process.exit(1);
    if (fault === 'fail') return { failure: 'too many states' };
    while (fault === 'hang');
  }
  return { result: [facts.user.length] };
};
