import { expect, test } from 'vitest';
import { cli } from '../support/cli.ts';
import { startFleet } from '../support/fleet.ts';
import { tempFile } from '../support/temp.ts';

const writeAction = (fields: string) =>
  tempFile(
    'tidy.yaml',
    `apiVersion: moonsieve.dev/v1\nkind: Action\nmetadata: {name: tidy}\nspec:\n  actionType: Delete\n${fields}\n`,
  );

const WEEKLY = '  use: finished-jobs\n  schedule: 0 3 * * sun';

test('a submit says what it changes in a stored scheduled Action, and refuses to take its schedule out', async () => {
  const { redis } = await startFleet();
  const submit = (fields: string, ...flags: string[]) =>
    cli(['submit', writeAction(fields), '--cluster', 'prod', '--redis', redis.url, ...flags]);
  const keeping = ['--param', 'keepNames=[backup]'];
  expect((await submit(WEEKLY, ...keeping)).stderr).not.toContain('this submit changes');
  expect((await submit(`${WEEKLY}\n  suspend: true`, ...keeping)).stderr).not.toContain('this submit changes');
  expect(await submit(WEEKLY)).toMatchObject({
    code: 0,
    stderr: expect.stringContaining('this submit changes parameters of Action/tidy on all of its clusters'),
  });
  expect(await submit('  use: finished-jobs')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('would lose its schedule'),
  });
});

test.each([
  ['  use: finished-jobs\n  schedule: @daily', "tidy.yaml:7: invalid YAML: quote a value that starts with '@'"],
  [
    '  use: finished-jobs\n  schedule: 0 3 * * sunday',
    'tidy.yaml:7: spec.schedule: the day of week "sunday" must be *, a value (1 or mon)',
  ],
  [
    '  use: checks\n---\napiVersion: moonsieve.dev/v1\nkind: Selection\nmetadata: {name: checks}\nspec: {resourceSelectors: [{kind: Pod, health: "return {}"}]}',
    'tidy.yaml:6: spec.use: checks reports health',
  ],
])('%j is refused, with its line', async (fields, message) => {
  const { redis } = await startFleet();
  expect(await cli(['submit', writeAction(fields), '--cluster', 'prod', '--redis', redis.url])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(message),
  });
});
