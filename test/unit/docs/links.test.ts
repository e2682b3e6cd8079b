import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { anchors, pagesIn, readPage, relativeLinks, ROOT } from '../../harness/markdown';

const PAGES = [...pagesIn('.', false), ...pagesIn('docs')];

const targetOf = (page: string, link: string): string =>
  link.startsWith('#') ? page : join(dirname(page), link.split('#')[0]);

function brokenLinks(page: string, text: string): string[] {
  return relativeLinks(text).filter((link) => {
    const [target, anchor] = [targetOf(page, link), link.split('#').at(1)];
    if (!existsSync(join(ROOT, target))) return true;
    return anchor !== undefined && !anchors(readPage(target)).includes(anchor);
  });
}

test('a missing file, image or heading is a broken link', () => {
  const good = '[a](#limits) [b](LICENSE) [c](https://example.com/x) `[d](code.md)`';
  const bad = '[e](none.md) ![f](none.png)\n\n| g |\n| - |\n| [h](README.md#none) |';
  expect(brokenLinks('README.md', `${good} ${bad}`)).toEqual(['none.md', 'none.png', 'README.md#none']);
});

test.each(PAGES)('every link in %s resolves', (page) => {
  expect(brokenLinks(page, readPage(page))).toEqual([]);
});

test('the README links to every page of the manual', () => {
  const linked = relativeLinks(readPage('README.md')).map((link) => targetOf('README.md', link));
  expect(pagesIn('docs').filter((page) => !linked.includes(page))).toEqual([]);
});
