import { parse } from 'csv-parse/sync';
import { Redis } from 'ioredis';
import { expect, onTestFinished, test } from 'vitest';
import { listPacks } from '../../src/files/bundled-policies.ts';
import type { Match } from '../../src/model/result.ts';
import { cli, startCli } from '../support/cli.ts';
import { startFleet } from '../support/fleet.ts';
import { found, startStoredFleet } from '../support/stored-fleet.ts';

const readCsv = (text: string): Record<string, string>[] => parse(text, { columns: true });
const briefRows = (text: string) =>
  readCsv(text).map(({ cluster, policy, answer, name }) => `${cluster} ${policy} ${answer} ${name}`.trim());

/** Returns how the rows go, with each run of like rows as one entry. A match is `+`. */
const outlineRows = (text: string) =>
  readCsv(text)
    .map(({ cluster, answer, name }) => `${cluster} ${answer}${name ? ' +' : ''}`.trim())
    .filter((row, index, rows) => row !== rows[index - 1]);

const pods = (count: number, fields: object = {}): Match[] =>
  Array.from({ length: count }, (_, index) => ({
    apiVersion: 'v1',
    kind: 'Pod',
    namespace: `team-${index % 2}`,
    name: `pod-${index}`,
    ...fields,
  }));

/** Each of these fills a stored page, so they take more than one read, and their rows are more than a pipe holds. */
const largePods = (letter: string) => pods(600, { message: letter.repeat(17_000) });

const FORBIDDEN = { reason: 'Forbidden', message: 'not allowed' } as const;

test('status reports what workers found, with the gaps first and the policy in its own words', async () => {
  const { client, put, namespace, selection, worker, redis } = await startFleet();
  await Promise.all([worker(), put('a')]);
  const words = { severity: 'high', description: 'It is a ConfigMap.', remediation: 'Delete it.' };
  const exception = {
    apiVersion: 'moonsieve.dev/v1',
    kind: 'Exception',
    metadata: { name: 'spare' },
    spec: { policies: ['x'], objects: [{ name: 'none' }], reason: 'Kept.', until: '2020-01-01T00:00:00Z' },
  };
  await client.submit(selection('x', {}, words), { clusters: ['prod', 'unknown'], wait: true });
  await client.submit(exception, { wait: true });
  const run = (...args: string[]) => cli(['status', ...args, '--redis', redis.url]);
  const [csv, clean, markdown, html] = await Promise.all([
    run('-o', 'csv'),
    run('x', '--cluster', 'prod', '-n', namespace, '-o', 'csv'),
    run('-o', 'markdown'),
    run('--cluster', '*', '-o', 'html'),
  ]);
  expect([csv, clean, markdown, html].map(({ code }) => code)).toEqual([1, 0, 1, 1]);
  expect(briefRows(csv.stdout)).toEqual(['unknown x Failed', 'prod x current a']);
  expect(csv.stderr).toContain('Exception spare (Expired)');
  expect(readCsv(clean.stdout)).toMatchObject([{ severity: 'high', namespace, since: expect.stringMatching(/Z$/) }]);
  for (const { stdout } of [markdown, html]) {
    expect(stdout).toMatch(/This report is incomplete.*It is a ConfigMap\..*Delete it\./s);
    expect(stdout).toMatch(/spare.*Expired/);
  }
  expect(markdown.stdout).toMatch(/\nAs of \S+Z\.\n$/);
});

test('a CSV has every match once, of a pack, of many small results and of a large one', async () => {
  const { redis, submit } = await startStoredFleet();
  const clusters = Array.from({ length: 120 }, (_, index) => `c${index}`);
  await (await submit('crash-looping-pods', clusters))(found(pods(3)));
  await (await submit('large', ['c0']))(found(largePods('a')));
  const run = async (...args: string[]) => {
    const { code, stdout } = await cli(['status', ...args, '-o', 'csv', '--redis', redis.url]);
    const rows = briefRows(stdout);
    return [code, rows.length, new Set(rows).size];
  };
  expect(await run()).toEqual([0, 960, 960]);
  // Each policy of the pack that is not stored is a gap.
  const rows = 22 + (listPacks().get('health')?.policies.length ?? 0) - 1;
  expect(await run('health', '--cluster', 'c11*', '-n', 'team-0')).toEqual([1, rows, rows]);
  for (const format of ['csv', 'html']) {
    const { stderr } = await cli(['status', 'large', '-n', 'taem-0', '-o', format, '--redis', redis.url]);
    expect(stderr).toBe('warning: no match is in namespace taem-0, and 600 are elsewhere\n');
  }
});

test('the CSV of a misspelt name does not pass for one without matches', async () => {
  const { redis } = await startStoredFleet();
  const { code, stdout } = await cli(['status', 'typo', '-o', 'csv', '--redis', redis.url]);
  expect([code, ...briefRows(stdout)]).toEqual([1, 'typo NoTarget']);
});

/** Starts a CSV of a large result on `a` and a small one on `z`, and holds it up within the first rows. */
async function startHeldCsv() {
  const fleet = await startStoredFleet();
  // These put `z` in a later batch than `a`.
  const between = Array.from({ length: 100 }, (_, index) => `m${index}`);
  const save = await fleet.submit('x', ['a', ...between, 'z']);
  await save(found(largePods('a')), ['a']);
  await save(found([]), between);
  await save(found(pods(2)), ['z']);
  const { child, exited } = startCli(['status', '-o', 'csv', '--redis', fleet.redis.url]);
  await new Promise((resolve) => child.stdout.once('data', () => resolve(child.stdout.pause())));
  const finish = () => {
    child.stdout.resume();
    return exited;
  };
  return { ...fleet, save, child, exited, finish };
}

type HeldCsv = Awaited<ReturnType<typeof startHeldCsv>>;

test.each<[string, (csv: HeldCsv) => Promise<unknown>, number, string[]]>([
  ['is run again with the same answer', ({ save }) => save(found(largePods('a')), ['a']), 0, ['z current +']],
  ['changes before its first row', ({ save }) => save(found(pods(5)), ['z']), 0, ['z current +']],
  [
    'changes among its rows',
    ({ save }) => save(found(largePods('b')), ['a']),
    1,
    ['a Incomplete', 'a changed +', 'z current +'],
  ],
  ['fails', ({ save }) => save(FORBIDDEN, ['a', 'z']), 1, ['a Failed', 'a stale +', 'z Failed', 'z stale +']],
  ['is removed', ({ client }) => client.remove('x', { clusters: ['z'] }), 1, ['z Incomplete', 'z stale +']],
  [
    'vanishes',
    ({ client }) => Promise.all(['a', 'z'].map((name) => client.removeCluster(name))),
    1,
    ['a Failed', 'a Incomplete', 'z Failed'],
  ],
])('a result that %s while the CSV is written is told as it is', async (_, interfere, code, rest) => {
  const csv = await startHeldCsv();
  await interfere(csv);
  const ran = await csv.finish();
  expect([ran.code, ...outlineRows(ran.stdout)]).toEqual([code, 'a current +', ...rest]);
  expect(ran.stderr).toMatch(code ? /results changed while they were being read/ : /^$/);
});

test('a CSV ends with a row that says so if Redis fails halfway', async () => {
  const { redis, finish } = await startHeldCsv();
  const admin = new Redis(redis.url);
  onTestFinished(() => admin.disconnect());
  await admin.call('ACL', 'SETUSER', 'default', '-@all');
  const { code, stdout } = await finish();
  expect([code, ...outlineRows(stdout)]).toEqual([2, 'a current +', 'Incomplete']);
});

test('status stops reading when the reader of its CSV has gone', async () => {
  const { redis, child, exited } = await startHeldCsv();
  const admin = new Redis(redis.url);
  onTestFinished(() => admin.disconnect());
  await admin.config('RESETSTAT');
  child.stdout.destroy();
  expect(await exited).toMatchObject({ code: 0, stderr: '' });
  expect(await admin.info('commandstats')).not.toContain('zrangebylex');
});

test.each([
  ['missing', (admin: Redis, key: string) => admin.zpopmax(key)],
  ['damaged', (admin: Redis, key: string) => admin.zadd(key, 0, 'ffff junk')],
])('a stored page that is %s fails the result in the CSV', async (_, damage) => {
  const { redis, submit } = await startStoredFleet();
  await (await submit('x', ['a']))(found(pods(1000)));
  const admin = new Redis(redis.url);
  onTestFinished(() => admin.disconnect());
  await damage(admin, '{moonsieve}:store:match-pages:Selection/x:a');
  const { code, stdout } = await cli(['status', '-o', 'csv', '--redis', redis.url]);
  expect([code, ...outlineRows(stdout)]).toEqual([1, 'a current +', 'a Failed']);
});

test('the totals of Markdown count the matches that status does not hold', async () => {
  const { redis, submit } = await startStoredFleet();
  await (await submit('x', ['a', 'b', 'c']))(found(pods(70_000)));
  const { code, stdout } = await cli(['status', '-o', 'markdown', '--redis', redis.url]);
  expect([code, stdout.match(/^\| (medium|a|team-1) \| \d+ .*/gm)]).toEqual([
    0,
    ['| medium | 210000 | 210000 |', '| a | 70000 | 70000 |', '| team-1 | 105000 | 105000 |'],
  ]);
});
