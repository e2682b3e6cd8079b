import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { checkListenerSettings } from '../control/listener-settings';
import { completeConfig, type Config, CONFIG_KEYS, type ConfigKey, settingsSchema } from './config-schema';
import { environmentSource, fileSource, type Setting } from './config-sources';

export type { Config };

/** In the original format, a value of these that is not known means the default. */
const FORGIVING: ConfigKey[] = ['enforcerBackend', 'logLevel'];

export interface ConfigRequest {
  /** From `--config`. It must exist. */
  file?: string;
  /** Where to look for `agentknox.yaml` if no file is named. */
  search?: string[];
  env?: NodeJS.ProcessEnv;
  /** From flags. */
  overrides?: Partial<Record<ConfigKey, string | number | boolean | string[]>>;
}

export interface LoadedConfig {
  config: Config;
  /** The absolute path of the file that was read. */
  file?: string;
  warnings: string[];
}

function flagSettings(overrides: ConfigRequest['overrides'] = {}): Setting[] {
  return CONFIG_KEYS.flatMap((key) => {
    const value = overrides[key];
    if (value === undefined) return [];
    return { key, value: Array.isArray(value) ? value : String(value), place: 'the command line' };
  });
}

function faultOf({ key, value, place }: Setting): string | undefined {
  const issue = settingsSchema.shape[key].safeParse(value).error?.issues[0];
  if (!issue) return undefined;
  const wrong: unknown = Array.isArray(value) && issue.path.length > 0 ? value[Number(issue.path[0])] : value;
  return `${place}: ${key}: ${issue.message}${typeof wrong === 'string' ? `, got ${JSON.stringify(wrong)}` : ''}`;
}

/** Half a set of TLS files must not mean plain text. */
function checkAggregatorTls(config: Config): { key: ConfigKey; message: string } | undefined {
  const host: ConfigKey[] = ['aggregatorCAFile', 'aggregatorCertFile', 'aggregatorKeyFile'];
  const reader: ConfigKey[] = ['aggregatorReaderCertFile', 'aggregatorReaderKeyFile'];
  const isSet = (key: ConfigKey): boolean => config[key as keyof Config] !== undefined;
  const needed = reader.some(isSet) ? [...reader, ...host] : host;
  const key = needed.find(isSet);
  const missing = needed.filter((other) => !isSet(other));
  return key && missing.length > 0 ? { key, message: `mutual TLS also needs ${missing.join(' and ')}` } : undefined;
}

/**
 * Defaults, then the file, then variables, then flags. Throws one error with a line for each wrong value, naming its
 * key and place.
 */
export function loadConfig(request: ConfigRequest = {}): LoadedConfig {
  const { env = process.env, search = [process.cwd(), '/etc/agentknox'] } = request;
  const found = request.file ?? search.map((dir) => resolve(dir, 'agentknox.yaml')).find(existsSync);
  const file = found === undefined ? undefined : resolve(found);
  const sources = [...(file ? [fileSource(file)] : []), environmentSource(env)];
  const warnings = sources.flatMap((source) => source.warnings);
  const given = [...sources.flatMap((source) => source.settings), ...flagSettings(request.overrides)];
  const settings = new Map(given.map((setting) => [setting.key, setting]));

  const errors = sources.flatMap((source) => source.errors);
  const values: Partial<Record<ConfigKey, unknown>> = {};
  for (const [key, setting] of settings) {
    const fault = faultOf(setting);
    if (!fault) values[key] = setting.value;
    else if (FORGIVING.includes(key)) warnings.push(`${fault}. Using ${String(settingsSchema.parse({})[key])}`);
    else errors.push(fault);
  }
  if (errors.length > 0) throw new Error(errors.join('\n'));

  const config = completeConfig(settingsSchema.parse(values), file);
  const fault = checkListenerSettings(config) ?? checkAggregatorTls(config);
  if (fault) throw new Error(`${settings.get(fault.key)?.place}: ${fault.key}: ${fault.message}`);
  return { config, file, warnings };
}
