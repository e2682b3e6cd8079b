import * as fs from 'node:fs';
import { join } from 'node:path';
import { offsetdb, type OffsetDbFlags } from '../../../src/cli/commands/offsetdb';
import { readOffsetDb, readSignatures } from '../../../src/capture/tls/overrides';
import { BUILD_ID, dir, program, resolved, written } from './programs';

const { path: binary, at } = program();

async function command(flags: Partial<OffsetDbFlags>) {
  const printed = jest.spyOn(console, 'log').mockImplementation(() => {});
  try {
    await offsetdb({ siglen: '24', ...flags });
    return JSON.parse(printed.mock.calls[0][0]);
  } finally {
    printed.mockRestore();
  }
}

test('entries are merged into the file, name by name, and printed', async () => {
  const out = join(dir, 'new/offsetdb');
  await command({ binary, out });
  await command({ set: 'AB12: read=0x10, handshake=ff', pid: '1', out });
  const printed = await command({ set: `${BUILD_ID}:write=20`, out });

  expect(printed).toMatchObject({ [BUILD_ID]: { read: at.read, write: 32 }, ab12: { read: 16, handshake: 255 } });
  expect(readOffsetDb(out)).toEqual(printed);
});

test("--pid lists the files that hold a process's TLS code", async () => {
  const entries = Object.values(await command({ pid: `${process.pid}` }));
  expect(entries).toEqual([expect.objectContaining({ read: expect.any(Number), write: expect.any(Number) })]);
});

test('signatures taken from one build find the functions in another', async () => {
  const out = join(dir, 'signatures.json');
  const printed = await command({ signatures: true, binary, out });
  const other = program('-Wl,--build-id=none');

  expect(Object.keys(printed)).toEqual(['boringssl', 'openssl', 'aws-lc']);
  expect(printed.boringssl._offsets).toEqual({ read: at.read, write: at.write });
  expect(resolved(other.path, { signatures: readSignatures(out) }).probes).toContainEqual({
    convention: 'write',
    offset: other.at.write,
    tier: 'T5-pattern',
  });
});

test.each([
  [{}, 'give one of --set, --pid and --binary'],
  [{ set: 'xyz:read=1' }, '--set takes'],
  [{ set: 'ab:raed=1' }, 'unknown offset name "raed"'],
  [{ set: 'ab:read=1g' }, 'must be in hex'],
  [{ pid: '0' }, '--pid takes a process id'],
  [{ pid: '99999999' }, 'there is no process 99999999'],
  [{ binary: '/bin/sh' }, '/bin/sh: it holds no known TLS library'],
  [{ binary: dir }, 'it is not a regular file'],
  [{ binary, signatures: true, siglen: '7' }, '--siglen takes a number from 8 to 256'],
  [{ binary, signatures: true, siglen: '8' }, 'Raise --siglen'],
])('%j is refused', (flags, message) => expect(command(flags)).rejects.toThrow(message));

test('a malformed file is named, and left as it is', async () => {
  const out = written('broken', '{"ab": {"read": "12"}}');
  await expect(command({ binary, out })).rejects.toThrow(`${out}: ab.read: Invalid input: expected number`);
  expect(fs.readFileSync(out, 'utf8')).toBe('{"ab": {"read": "12"}}');
});

test('a file saved with a BOM, CRLF and capitals reads like a clean one', () => {
  expect(readOffsetDb(written('saved', '\ufeff{\r\n"AB": {"read": 12}\r\n} \r\n'))).toEqual({ ab: { read: 12 } });
});
