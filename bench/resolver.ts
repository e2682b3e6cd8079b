/** How long finding the TLS functions takes: with no cache entry, and with one. Takes files, or the test agents. */
import { mkdtempSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { packagePath } from '../src/model/package-path';
import { resolveFile } from '../src/capture/tls/cache';
import { NO_OVERRIDES } from '../src/capture/tls/resolve';
import { report } from './report';

const AGENTS = [
  '@openai/codex-linux-x64/vendor/x86_64-unknown-linux-musl/bin/codex',
  '@anthropic-ai/claude-code/bin/claude.exe',
  'opencode-ai/bin/opencode.exe',
  '@github/copilot-linux-x64/copilot',
  '.bin/crush',
].map((path) => packagePath('.cache/agents/node_modules', path));

const cacheDir = mkdtempSync(join(tmpdir(), 'agentknox-bench-'));
const given = process.argv.slice(2);
for (const path of given.length ? given : AGENTS) {
  const timed = (): number => {
    const start = performance.now();
    resolveFile({ path, overrides: NO_OVERRIDES, cacheDir });
    return performance.now() - start;
  };
  const [cold, cached] = [timed(), timed()];
  const measure = `${basename(path)}, ${Math.round(statSync(path).size / 1e6)} MB`;
  report({ measure, value: cold, unit: 'ms', beside: `with a cache entry ${cached.toFixed(0)} ms` });
}
rmSync(cacheDir, { recursive: true });
