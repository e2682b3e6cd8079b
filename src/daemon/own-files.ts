import { dirname, join } from 'node:path';
import { grantKeyIn } from '../approvals/store';
import { KEY_FILE } from '../export/log-head';
import { socketFor } from '../control/address';
import { packagePath } from '../model/package-path';
import type { Rule } from '../model/rule';
import { builtinRules } from '../policy';
import { signaturesBeside } from '../capture/tls/overrides';
import { escapeGlob } from '../model/glob';
import { USERS_DIR } from '../model/user-store';
import { isWithin } from '../undo/paths';
import { folderAmongRuns, undoDirIn } from '../undo/store/places';
import type { Config } from './config';

/** What the daemon runs, as root, out of its package. */
const PACKAGE_PARTS = ['agents', 'bin', 'dist', 'build', 'proto', 'policies', 'statecharts'];

/** The built-in rules, protecting everything that this daemon runs from, reads or writes. The pins are in `stateDir`. */
export function builtinsFor(config: Config, settingFiles: string[]): Rule[] {
  const { stateDir, walDir, archiveDir, offsetDBPath, tlsCertFile, tlsKeyFile, tlsClientCAFile } = config;
  const configured = [stateDir, walDir, archiveDir, offsetDBPath, tlsCertFile, tlsKeyFile, tlsClientCAFile];
  const forwarding = [
    ...[config.aggregatorCAFile, config.aggregatorCertFile, config.aggregatorKeyFile],
    ...[config.aggregatorReaderCertFile, config.aggregatorReaderKeyFile],
  ];
  const tlsKeys = [tlsKeyFile, config.aggregatorKeyFile, config.aggregatorReaderKeyFile];
  const headers = [config.otlpHeadersFile, config.webhookHeadersFile];
  const findings = config.ocsfFile ? [config.ocsfFile, `${config.ocsfFile}.1`] : [];
  return builtinRules({
    protectedPaths: [
      process.execPath,
      ...PACKAGE_PARTS.map((part) => packagePath(part)),
      ...settingFiles,
      dirname(config.socketPath),
      config.agentDir,
      signaturesBeside(offsetDBPath),
      ...(config.cedarPolicies ? [config.cedarPolicies] : []),
      ...[...configured, ...forwarding, ...headers, ...findings].filter((path) => path !== undefined),
    ],
    keyFiles: [
      join(stateDir, KEY_FILE),
      grantKeyIn(stateDir),
      ...[...tlsKeys, ...headers].filter((path) => path !== undefined),
    ],
    protectsUsers: true,
    undoFolders: [
      folderAmongRuns('*'),
      ...(isWithin(stateDir, USERS_DIR) ? [] : [`${escapeGlob(undoDirIn(stateDir))}/*`]),
    ],
    protectedSockets: [config.socketPath],
    workerSocket: socketFor(config.socketPath, 'worker'),
    sensitivePaths: config.sensitivePaths,
    modelEndpoints: config.modelEndpoints,
    unclassifiedTools: config.unclassifiedTools,
    provider: config.cedarPolicies !== undefined,
  });
}
