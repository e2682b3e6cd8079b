import type { Hub } from '../export/hub';
import type { LoadedKernel } from '../kernel-maps';
import type { Log } from '../model/log';
import type { Generations } from '../reload/generations';
import type { Config } from './config';

/** The parts of a daemon that the others are wired to. */
export interface Parts {
  config: Config;
  kernel: LoadedKernel;
  generations: Generations;
  hub: Hub;
  log: Log;
}
