const typescript = { '\\.ts$': ['@swc/jest', { jsc: { target: 'es2022' } }] };

/** Guards against hangs, sized for a busy machine. No test measures speed. */
const TIMEOUT_MS = { host: 120_000, guest: 600_000 };

const unit = { displayName: 'unit', roots: ['<rootDir>/test/unit'], transform: typescript };

const host = {
  displayName: 'host',
  roots: ['<rootDir>/test'],
  testMatch: ['<rootDir>/test/{kernel,host}/**/*.test.ts'],
  transform: typescript,
  globalSetup: '<rootDir>/test/harness/global-setup.ts',
  globalTeardown: '<rootDir>/test/harness/global-teardown.ts',
};

/** These drive a guest from outside. Their own file sets their time limit. */
const systemd = {
  displayName: 'systemd',
  roots: ['<rootDir>/test/systemd'],
  transform: typescript,
  testEnvironment: '<rootDir>/scripts/test/guest-environment.js',
};

/** Compiling under emulation is too slow, so the guest is started in a folder of bundled tests. */
const guest = {
  rootDir: process.cwd(),
  transform: {},
  testEnvironment: require.resolve('./scripts/test/guest-environment.js'),
  globalSetup: '<rootDir>/test/harness/global-setup.js',
  globalTeardown: '<rootDir>/test/harness/global-teardown.js',
};

module.exports = {
  // Tests that load BPF programs share one daemon, and must run one at a time.
  maxWorkers: 1,
  ...(process.env.AGENTKNOX_GUEST
    ? { ...guest, testTimeout: TIMEOUT_MS.guest }
    : { projects: [unit, host, systemd], testTimeout: TIMEOUT_MS.host }),
};
