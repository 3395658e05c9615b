import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';

const ROOT = fileURLToPath(new URL('../../..', import.meta.url));

const read = (path: string) => readFileSync(join(ROOT, path), 'utf8');
const readProse = (path: string) => read(path).replace(/```.*?```/gs, '');

const listFiles = (folder: string, pattern: RegExp) =>
  readdirSync(join(ROOT, folder), { recursive: true, encoding: 'utf8' })
    .filter((name) => pattern.test(name))
    .map((name) => join(folder, name));

/** Returns the anchors that GitHub gives to a page's headings. */
function listAnchors(page: string): string[] {
  const headings = readProse(page).match(/(?<=^#+ ).*/gm) ?? [];
  return headings.map((heading) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );
}

/** `link` is relative to the root of the repository. */
function isBroken(link: string): boolean {
  const [path = '', anchor] = link.split('#');
  return !existsSync(join(ROOT, path)) || (anchor !== undefined && !listAnchors(path).includes(anchor));
}

const PAGES = listFiles('docs', /\.md$/);

test.each(['README.md', 'CHANGELOG.md', ...PAGES])('every link in %s leads to a file and a heading', (page) => {
  const links = readProse(page).match(/(?<=\]\()(?!https?:)[^)\s]+(?=\))/g) ?? [];
  const resolved = links.map((link) => (link.startsWith('#') ? page + link : join(dirname(page), link)));
  expect(resolved.filter(isBroken)).toEqual([]);
});

test('every page that the source, scripts and manifests refer to exists', () => {
  const files = ['src', 'scripts', 'deploy', 'examples', 'lua'].flatMap((it) => listFiles(it, /\.(ts|mjs|yaml|lua)$/));
  const links = files.flatMap((file) => read(file).match(/\bdocs\/[\w-]+\.md(#[\w-]+)?/g) ?? []);
  expect(links).not.toEqual([]);
  expect(links.filter(isBroken)).toEqual([]);
});

test('the README links to every page of the manual', () => {
  const readme = read('README.md');
  expect(PAGES.filter((page) => !readme.includes(`](${page})`))).toEqual([]);
});
