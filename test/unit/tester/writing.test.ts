import { chmodSync, readdirSync, readFileSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { replaceFile } from '../../../src/tester/write-file.ts';
import { tempDir } from '../../support/temp.ts';

test('a file is replaced through its link, and stays private', () => {
  const folder = tempDir({ real: 'old' });
  const [real, link] = [join(folder, 'real'), join(folder, 'link')];
  chmodSync(real, 0o600);
  symlinkSync(real, link);
  replaceFile(link, 'new');
  expect([readFileSync(real, 'utf8'), statSync(real).mode & 0o777]).toEqual(['new', 0o600]);
});

test('a write that fails leaves nothing behind', () => {
  const folder = tempDir({ 'taken/inner': '' });
  expect(() => replaceFile(join(folder, 'taken'), 'new')).toThrow('taken: cannot be written');
  expect(readdirSync(folder)).toEqual(['taken']);
});
