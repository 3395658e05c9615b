import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { z } from 'zod';
import { cli, cliJson, ROOT } from '../support/cli.ts';
import { tempDir } from '../support/temp.ts';

const [POLICY, TEST] = ['short-of-replicas.yaml', 'short-of-replicas.test.yaml'];
const read = (folder: string, file: string) => readFileSync(join(folder, file), 'utf8');

test('a new project passes its tests, and fails them once its policy is broken', async () => {
  const cwd = join(tempDir(), 'new', 'policies');
  expect((await cli(['init', cwd])).code).toBe(0);
  expect(await cliJson(['test'], { cwd })).toMatchObject({ code: 0, passed: 2, failed: 0, skipped: 0 });
  writeFileSync(join(cwd, POLICY), read(cwd, POLICY).replace('>=', '>'));
  expect(await cliJson(['test'], { cwd })).toMatchObject({ code: 1, passed: 1, failed: 1 });
});

test('editors are pointed at the stubs, and at schemas that accept the files and refuse a misspelt field', async () => {
  const cwd = tempDir();
  await cli(['init'], { cwd });
  const [library] = JSON.parse(read(cwd, '.luarc.json'))['workspace.library'];
  expect(read(cwd, `${library}/moonsieve.lua`)).toBe(read(ROOT, 'lua/types/moonsieve.lua'));
  for (const [file, field] of Object.entries({ [POLICY]: 'evaluate:', [TEST]: 'message:' })) {
    const text = read(cwd, file);
    const schema = z.fromJSONSchema(JSON.parse(read(cwd, /\$schema=(.*)/.exec(text)?.[1] ?? '')));
    expect(schema.safeParse(parse(text)).error).toBeUndefined();
    expect(schema.safeParse(parse(text.replace(field, `x${field}`))).success).toBe(false);
  }
});

test("the user's files are kept, and a policy of theirs is not given the example's test", async () => {
  const cwd = tempDir({ [POLICY]: 'mine', '.luarc.json': '{}' });
  expect(await cli(['init'], { cwd })).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('kept   .luarc.json'),
  });
  expect([read(cwd, POLICY), read(cwd, '.luarc.json'), existsSync(join(cwd, TEST))]).toEqual(['mine', '{}', false]);
  expect(existsSync(join(cwd, '.moonsieve/test.schema.json'))).toBe(true);
});

test('a file in the place of the folder is an error', async () => {
  expect(await cli(['init', 'taken'], { cwd: tempDir({ taken: '' }) })).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/^error: taken.*cannot be written/),
  });
});
