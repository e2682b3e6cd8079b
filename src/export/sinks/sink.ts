/** What the optional sinks share. They are a bundle of their own, which a daemon loads only if one is configured. */
import type { Alert, SessionView } from '../../model/events';
import type { Log } from '../../model/log';
import type { Hub } from '../hub';

export interface SinkSettings {
  nodeName: string;
  metricsAddr?: string;
  otlpEndpoint?: string;
  otlpHeadersFile?: string;
  otlpContent?: boolean;
  ocsfFile?: string;
  ocsfFileMiB?: number;
  webhookUrl?: string;
  webhookHeadersFile?: string;
  webhookFormat?: 'alert' | 'ocsf';
  webhookSeverity?: Alert['severity'];
}

/** The daemon at the moment of a scrape. */
export interface Readings {
  status: {
    backend: string;
    dry_run: boolean;
    policy: { version: string; rules: number; diagnostics: { severity: string }[] };
    losses: Record<string, number>;
  };
  sessions: SessionView[];
  queues: Record<string, number>;
}

export interface SinkParts {
  settings: SinkSettings;
  hub: Pick<Hub, 'subscribe' | 'losses' | 'waiting'>;
  log: Log;
  version: string;
  /** Undefined while the daemon starts or stops. */
  read(): Readings | undefined;
  /** The wait after a first failure. */
  retryMs?: number;
}

export interface Sink {
  lost(): number;
  waiting(): number;
  /** Delivers what it can in a few seconds, and counts the rest as lost. */
  close(): Promise<void>;
}

export interface Sinks {
  /** By the name of each sink that is on. */
  losses(): Record<string, number>;
  close(): Promise<void>;
}
