const { faultsOf, passedTitles } = require('./claims');

/** A jest reporter for a whole run on the host. It fails the run if the threat model claims more than passed. */
module.exports = class ClaimsReporter {
  onRunComplete(_contexts, results) {
    this.faults = faultsOf('fallback', passedTitles(results));
    for (const fault of this.faults) console.error(fault);
  }

  getLastError() {
    return this.faults?.length ? new Error('The threat model does not agree with the tests') : undefined;
  }
};
