import { Claims } from '../../../src/undo/record/claims';

const NOW = Date.now();
const touch = (path: string, deed: object) => ({ path, firstMs: NOW, lastMs: NOW, ...deed });

test("a folder's mode is the session's if its event came with that of the folder's making", () => {
  const claims = new Claims();
  claims.add(touch('/w/d', { writes: true }), NOW);
  expect(claims.find('/w/d', Infinity)).toBeDefined();
  claims.expire(NOW);
  expect(claims.find('/w/d', Infinity)).toBeDefined();
  claims.expire(Date.now() + 1);
  expect(claims.find('/w/d', Infinity)).toBeUndefined();
});

test("a write after the session has closed the file is somebody else's", () => {
  const claims = new Claims();
  claims.add(touch('/w/f', { writes: true }), NOW);
  expect(claims.find('/w/f', NOW)).toBeDefined();
  claims.expire(NOW);
  expect([claims.find('/w/f', NOW), claims.find('/w/f', Date.now() + 1)]).toEqual([expect.anything(), undefined]);
});

test('an operation that is delayed keeps its claim, and one that failed loses it', () => {
  const claims = new Claims();
  for (const path of ['/w/delayed', '/w/failed']) claims.add(touch(path, { removes: true, isGone: true }), NOW);
  claims.expire(NOW + 1000);
  expect([claims.find('/w/delayed', undefined), claims.find('/w/failed', NOW)]).toEqual([expect.anything(), undefined]);
  claims.expire(NOW + 3000);
  expect(claims.find('/w/failed', undefined)).toBeUndefined();
});
