import { spawn } from 'node:child_process';
import { availableParallelism } from 'node:os';

/** Starts a busy loop for each core. They end when this process does, however it ends. */
export function keepCoresBusy() {
  for (let core = 0; core < availableParallelism(); core++) {
    spawn('setpriv', ['--pdeathsig', 'KILL', 'sh', '-c', 'while :; do :; done'], { stdio: 'ignore' }).unref();
  }
}
