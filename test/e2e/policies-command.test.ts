import { existsSync, readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { cli, cliJson, ROOT } from '../support/cli.ts';
import { tempDir } from '../support/temp.ts';

const NAMES = readdirSync(`${ROOT}lua/policies`).sort();
const PACKS = readdirSync(`${ROOT}lua/packs`).map((file) => file.replace('.yaml', ''));

const listFirstWords = (table = '') => table.match(/^\S+/gm);

test('it lists every policy on one line, and then every pack', async () => {
  const { code, stdout, stderr } = await cli(['policies']);
  const [policies, packs] = stdout.split('\n\n');
  expect([code, stderr]).toEqual([0, '']);
  expect(listFirstWords(policies)).toEqual(['NAME', ...NAMES]);
  expect(listFirstWords(packs)).toEqual(['PACK', ...PACKS.sort()]);
});

test('a pack lists the policies that select runs for it', async () => {
  const stdin = JSON.stringify({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'a' } });
  const { results } = await cliJson(['select', 'recommended', '--from', '-'], { stdin });
  const members = results.map(({ name }: any) => name).sort();
  const { policies, packs } = await cliJson(['policies', 'recommended']);
  expect(packs).toMatchObject([{ name: 'recommended' }]);
  expect(policies).toMatchObject(
    members.map((name: string) => ({ name, packs: expect.arrayContaining(['recommended']) })),
  );
  const { stdout } = await cli(['policies', 'recommended']);
  expect(listFirstWords(stdout.split('\n\n').at(-1))).toEqual(['NAME', ...members]);
});

test('a name describes the bundled policy, whatever the working directory holds', async () => {
  const cwd = tempDir({ 'failed-jobs': 'version: v1\nkind: Pod' });
  const { policies } = await cliJson(['policies', 'failed-jobs'], { cwd });
  expect(policies).toMatchObject([{ name: 'failed-jobs', kinds: expect.arrayContaining(['batch/Job']) }]);
  expect(existsSync(policies[0].file)).toBe(true);
  expect((await cli(['policies', 'failed-jobs'], { cwd })).stdout).toContain(policies[0].file);
});

test('every parameter has its default, and the comment that stands above it in its file', async () => {
  const { policies } = await cliJson(['policies']);
  expect(policies.find(({ name }: any) => name === 'crash-looping-pods')).toMatchObject({
    parameters: { restarts: 3 },
    parameterDescriptions: { restarts: expect.stringMatching(/^[^#]* this many restarts [^#]*$/) },
  });
  const unexplained = policies.filter((it: any) => Object.values(it.parameterDescriptions).includes(''));
  expect(unexplained.map(({ name }: any) => name)).toEqual([]);
});

test('an unknown name exits 2 with the nearest names', async () => {
  expect(await cli(['policies', 'faild-jobs'])).toEqual({
    code: 2,
    stdout: '',
    stderr: expect.stringMatching(/is called "faild-jobs"\nerror: Did you mean failed-jobs/),
  });
});
