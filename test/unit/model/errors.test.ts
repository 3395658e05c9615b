import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';

const read = (path: string) => readFileSync(new URL(`../../../${path}`, import.meta.url), 'utf8');

test("the manual's table lists exactly the reasons that exist", () => {
  const reasons = read('src/model/errors.ts').match(/\w+(?=: (?:true|false),)/g);
  const table = read('docs/selections.md').split('### Reasons')[1];
  const listed = table?.match(/^\| `[^|]*/gm)?.flatMap((cell) => cell.match(/\w+/g) ?? []);
  expect(reasons).toContain('Invalid');
  expect(listed?.sort()).toEqual(reasons?.sort());
});
