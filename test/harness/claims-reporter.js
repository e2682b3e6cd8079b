const { readFileSync } = require('node:fs');
const { join } = require('node:path');
const { unprovenClaims } = require('./claims');

const DOCUMENT = 'docs/reference/threat-model.md';
/** In the guest, a title begins with its file. */
const FILE = /^test\/\S+\.test\.ts /;

/** A jest reporter for a whole run on one backend. It fails the run if the threat model claims more than passed. */
module.exports = class ClaimsReporter {
  onRunComplete(_contexts, { testResults }) {
    const tests = testResults.flatMap((file) => file.testResults);
    const passed = tests.filter(({ status }) => status === 'passed').map(({ fullName }) => fullName.replace(FILE, ''));
    const backend = process.env.AGENTKNOX_GUEST === '1' ? 'bpf-lsm' : 'fallback';
    this.faults = unprovenClaims(readFileSync(join(__dirname, '../..', DOCUMENT), 'utf8'), backend, passed);
    for (const fault of this.faults) console.error(`${DOCUMENT}: ${fault}`);
  }

  getLastError() {
    return this.faults?.length ? new Error(`${DOCUMENT} does not agree with the tests`) : undefined;
  }
};
