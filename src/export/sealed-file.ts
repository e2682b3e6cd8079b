/** A file of JSON under the log's key. It is rewritten in place at one size, so that it needs no room on a full disk. */
import * as fs from 'node:fs';
import { join } from 'node:path';
import { orUndefined } from '../model/or-undefined';
import { macOf } from './chain';
import { readIfThere } from './log-files';

export interface SealedFile {
  /** Throws if the value does not fit or cannot be written. */
  write(value: object): void;
  sync(): void;
  close(): void;
}

/** Undefined if the file is missing, is no JSON, or was not written with this key. With no key, the MAC is not checked. */
export function readSealed(dir: string, name: string, key: Buffer | undefined): unknown {
  const [, mac, json = ''] = /^(\w+) (.*)\n/.exec(readIfThere(join(dir, name))?.toString() ?? '') ?? [];
  if (key && mac !== macOf({ key, name }, json)) return undefined;
  return orUndefined((): unknown => JSON.parse(json));
}

export function openSealed(dir: string, name: string, key: Buffer, size: number): SealedFile {
  const { O_WRONLY, O_CREAT, O_NOFOLLOW, O_NONBLOCK } = fs.constants;
  const fd = fs.openSync(join(dir, name), O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK, 0o600);
  if (fs.fstatSync(fd).nlink > 1) {
    fs.closeSync(fd);
    throw new Error(`${name} is a link to another file`);
  }
  return {
    write(value) {
      const json = JSON.stringify(value);
      const text = `${macOf({ key, name }, json)} ${json}\n`.padEnd(size);
      if (fs.writeSync(fd, text, 0) < text.length) throw new Error(`${name} was written in part`);
    },
    sync: () => fs.fsyncSync(fd),
    close: () => fs.closeSync(fd),
  };
}
