import { expect, test } from 'vitest';
import { lacksBrowser, launchBrowser, openPage } from '../support/browser.ts';
import { cli } from '../support/cli.ts';
import { FAR_OFF, OLD, startSchedules } from '../support/schedules.ts';
import { tempFile } from '../support/temp.ts';
import { ours } from '../support/writes.ts';

const TIME = String.raw`\d{4}-\S+Z`;

async function start(...options: Parameters<typeof startSchedules>) {
  const fleet = await startSchedules(...options);
  await Promise.all([fleet.put('a', OLD), fleet.put('b', OLD)]);
  return {
    ...fleet,
    moonsieve: (...args: string[]) => cli([...args, '--redis', fleet.redis.url]),
    save: (document: object) => tempFile('action.json', JSON.stringify(document)),
  };
}

/** Returns the lines with single spaces, and with T for each time and how far off it is. */
const simplify = (text: string) =>
  text
    .replace(new RegExp(`${TIME} \\((in \\w+|\\w+ ago)\\)`, 'g'), 'T')
    .replace(/ +/g, ' ')
    .trimEnd()
    .split('\n');

test('before the first run, every format says what waits and until when, and none says that it is done', async () => {
  const { deleting, moonsieve, save, client, namespace, kubeconfig } = await start();
  const objects = [{ kind: 'ConfigMap', namespace, name: 'b' }];
  await client.submit(ours('Exception', { policies: ['x'], objects, reason: 'needed' }, { name: 'keep' }));
  const file = save(deleting({ schedule: FAR_OFF, occurrenceThreshold: 2 }));
  expect(simplify((await moonsieve('submit', file, '--dry-run')).stdout)).toEqual([
    'Action/x on prod: dry run: nothing to write at submit, and 1 Delete in later runs, 1 excepted',
    ` Schedule: ${FAR_OFF}`,
    ' Next run: T',
    ' ACTION KIND NAMESPACE NAME WHEN',
    ` Delete ConfigMap ${namespace} a T`,
  ]);
  const submitted = await moonsieve('submit', file, '--wait');
  expect(simplify(submitted.stdout)).toEqual([
    'Action/x on prod: Provisioned, scheduled, 1 excepted',
    ` Schedule: ${FAR_OFF}`,
    ' Last run: none yet',
    ' Next run: T',
    ' Waiting: 1',
    ' KIND NAMESPACE NAME SINCE OCCURRENCES UNTIL',
    ` ConfigMap ${namespace} a T 0 T`,
  ]);
  expect(submitted.stdout).toMatch(/Next run: \S+ \(in 20d\d+h\)[\s\S]*\(in 41d\d+h\)/);

  const [overview, csv, markdown, elsewhere, preview] = await Promise.all([
    moonsieve('status'),
    moonsieve('status', '-o', 'csv'),
    moonsieve('status', '-o', 'markdown'),
    moonsieve('status', 'x', '-n', 'other'),
    cli(['select', file, '--kubeconfig', kubeconfig]),
  ]);
  expect(simplify(overview.stdout).slice(0, 5)).toEqual([
    'NAME CLUSTER STATUS ACTION',
    'Action/x prod Provisioned not run yet',
    '',
    'SCHEDULED ACTION CLUSTER SCHEDULE LAST RUN NEXT RUN WAITING',
    `Action/x prod ${FAR_OFF} none yet T 1`,
  ]);
  expect(csv.stdout).toMatch(new RegExp(`,waiting,ConfigMap,${namespace},a,,"until ${TIME}, occurrences: 0"`));
  expect(csv.stderr).toContain('Last run: none yet');
  expect(simplify(markdown.stdout)).toContain(`| Action/x on prod | ConfigMap | ${namespace} | a | T | 0 | T |`);
  expect(simplify(elsewhere.stdout).slice(4, 6)).toEqual([' Waiting: 0 in namespace other', '']);
  expect(preview.stdout).toContain('a scheduled run would write to those that have waited long enough');
});

test('a run that was refused is told apart from a selection that fails now', async () => {
  const { deleting, run, awaitRuns, moonsieve, put, drop, resultWhen, matching } = await start();
  const evaluate = 'function evaluate() return {matching = obj.data.state:len() > 0} end';
  await run(matching('Delete', { schedule: '@every 1s', blastRadiusLimit: { maxCount: 1 } }, { evaluate }));
  const [{ id }] = await awaitRuns();
  const [refused, csv, events] = await Promise.all([
    moonsieve('status', 'x'),
    moonsieve('status', '-o', 'csv'),
    moonsieve('events'),
  ]);
  expect(refused.code).toBe(1);
  expect(refused.stdout).toContain('Action/x on prod: Failed (LimitExceeded) in its last run\n');
  expect(refused.stdout).toMatch(/Last run: .*: failed, nothing written\n +nothing was written, because 2 of 2/);
  expect(csv.stdout).toContain('Its last run failed with LimitExceeded');
  expect(events.stdout).toContain(`Action/x on prod: run ${id} was refused: LimitExceeded: nothing was written`);

  await put('stateless');
  await resultWhen('x', ({ reason }) => reason === 'LuaError');
  const [failing, overview] = await Promise.all([moonsieve('status', 'x'), moonsieve('status')]);
  expect(failing.stdout).toContain('Failed (LuaError) in its selection');
  expect(failing.stdout).toContain('Waiting: unknown, since its selection fails\n');
  expect(overview.stdout).toMatch(/@every 1s .* unknown\n/);

  await drop('stateless');
  await run(deleting({ suspend: true }));
  expect(simplify((await moonsieve('status', 'x')).stdout)).toEqual(
    expect.arrayContaining([
      'Action/x on prod: Provisioned, suspended',
      ' Last run: T: failed, nothing written',
      ' Next run: none while suspended',
    ]),
  );
});

test('status names a cluster that the selector has come to match, until the Action is submitted again', async () => {
  const { deleting, client, moonsieve } = await start(false);
  const action = deleting({ schedule: '0 3 * * 0', timeZone: 'Europe/Berlin', clusterSelector: 'env=prod' });
  await client.submit(action);
  await moonsieve('cluster', 'add', 'late', '--label', 'env=prod');
  await moonsieve('cluster', 'add', 'other', '--label', 'env=test');
  const { stdout, stderr } = await moonsieve('status', 'x');
  expect(stdout).toContain('Schedule: 0 3 * * 0 (Europe/Berlin)');
  expect(stderr).toMatch(/Action\/x does not run on late, which .* submit it again/);
  await client.submit(action);
  expect((await moonsieve('status')).stderr).not.toContain('does not run on');
});

test.skipIf(lacksBrowser)('the HTML report shows the schedule and what waits', async ({ onTestFinished }) => {
  const { deleting, run, moonsieve, namespace } = await start();
  await run(deleting({ schedule: FAR_OFF }));
  const browser = await launchBrowser();
  onTestFinished(() => browser.close());
  const page = await openPage(browser, (await moonsieve('status', '-o', 'html')).stdout);
  expect(simplify((await page.locator('#others p').allInnerTexts()).join('\n'))).toEqual([
    `Schedule: ${FAR_OFF}`,
    'Last run: none yet',
    'Next run: T',
    'Waiting: 2',
    ...['a', 'b'].flatMap((name) => [`ConfigMap ${namespace}/${name}`, 'since T · until T']),
  ]);
});
