/** Loads the optional sinks, if the settings ask for any. */
import { createRequire } from 'node:module';
import type * as Bundle from '../export/sinks';
import type { SinkParts, Sinks, SinkSettings } from '../export/sinks/sink';
import { packagePath } from '../model/package-path';
import { sha256Hex } from '../model/sha256';
import { packageVersion } from '../model/version';

export async function loadSinks(parts: Omit<SinkParts, 'version'>): Promise<Sinks | undefined> {
  const { metricsAddr, otlpEndpoint, ocsfFile, webhookUrl } = parts.settings;
  if (!(metricsAddr || otlpEndpoint || ocsfFile || webhookUrl)) return undefined;
  const file = packagePath('dist/sinks.js');
  const { openSinks } = createRequire(file)(file) as typeof Bundle;
  return openSinks({ ...parts, version: packageVersion() });
}

/** A URL's path is often its secret. For the record, a digest stands for it, which still shows a change. */
export function withoutUrlSecrets<T extends SinkSettings>(settings: T): T {
  const hide = (url?: string): string | undefined => url && `${new URL(url).origin}/#${sha256Hex(url).slice(0, 8)}`;
  return { ...settings, webhookUrl: hide(settings.webhookUrl), otlpEndpoint: hide(settings.otlpEndpoint) };
}
