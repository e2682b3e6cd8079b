const { PASSED, passedTitles } = require('./claims');

/** A jest reporter for a guest. It tells the host which tests passed, since a backend's are spread over several guests. */
module.exports = class PassedReporter {
  onRunComplete(_contexts, results) {
    process.stdout.write(`${PASSED}${JSON.stringify(passedTitles(results))}\n`);
  }
};
