import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { connect } from '../../../src/client/index.ts';
import { findProgram } from '../../support/binaries.ts';
import { eventually } from '../../support/eventually.ts';
import { namesOf, startFleet } from '../../support/fleet.ts';
import { startRedisCluster } from '../../support/redis-topologies.ts';

const ON_PROD = { clusters: ['prod'], wait: true } as const;

/** Its tag is in slot 0, which is the first that `redis-cli --cluster reshard` takes from the first node. */
const prefix = '{06S}';
const SLOT = 0;

const READ_ONLY = ['+@read', '+@connection', '+cluster|slots', '+asking'];

async function startWorkingFleet() {
  const [fleet, [source, target]] = await Promise.all([startFleet(), startRedisCluster(2)]);
  if (!source || !target) throw new Error('the cluster has no two nodes');
  const redis = `redis+cluster://127.0.0.1:${source.port}`;
  const client = connect({ redis, prefix });
  onTestFinished(() => client.close());
  await Promise.all([fleet.put('a'), fleet.worker({ redis, prefix })]);
  await client.submit(
    [fleet.selection('x', {}, { interval: '200ms' }), fleet.selection('y', {}, { watch: true })],
    ON_PROD,
  );
  const readMatches = async () =>
    (await client.status()).map(({ name, matches }) => `${name}: ${namesOf(matches)?.join()}`);
  return { ...fleet, source, target, redis, client, readMatches };
}

test('while a slot is half moved nothing is read or written in part, and all goes on afterwards', async () => {
  const { source, target, redis, client, readMatches, selection, put } = await startWorkingFleet();
  const listKeys = (node = source) => node.admin.cluster('GETKEYSINSLOT', SLOT, 1000);
  const move = (keys: string[]) => source.admin.call('MIGRATE', '127.0.0.1', target.port, '', 0, 5000, 'KEYS', ...keys);
  await source.admin.call('ACL', 'SETUSER', 'reader', 'on', '>pw', '~*', ...READ_ONLY);
  await target.admin.call('ACL', 'SETUSER', 'reader', 'on', '>pw', '~*', ...READ_ONLY);
  const reader = connect({ redis: redis.replace('//', '//reader:pw@'), prefix });
  onTestFinished(() => reader.close());

  await target.admin.cluster('SETSLOT', SLOT, 'IMPORTING', source.id);
  await source.admin.cluster('SETSLOT', SLOT, 'MIGRATING', target.id);
  await move((await listKeys()).filter((key) => /:(clock|id|meta|wait|active|marker|events)$/.test(key)));
  const moved = await listKeys(target);
  const calls = [client.status(), client.submit(selection('z'), ON_PROD)];
  for (const error of await Promise.all(calls.map((call) => call.catch((error) => error)))) {
    expect(error).toMatchObject({ reason: 'RedisUnavailable', message: expect.stringContaining('--cluster fix') });
    expect(error.mayHaveApplied).toBeUndefined();
  }
  expect(moved).toEqual(expect.arrayContaining(await listKeys(target)));
  expect(await reader.status()).toMatchObject([{ matches: [{ name: 'a' }] }, { matches: [{ name: 'a' }] }]);

  const delayed = readMatches();
  await move(await listKeys());
  for (const node of [target, source]) await node.admin.cluster('SETSLOT', SLOT, 'NODE', target.id);
  expect(await delayed).toEqual(['x: a', 'y: a']);
  await put('b');
  await eventually(async () => expect(await readMatches()).toEqual(['x: a,b', 'y: a,b']), 30_000);
});

test('a reshard under a working worker only delays calls', async () => {
  const { source, target, client, readMatches, selector, put } = await startWorkingFleet();
  const flags = `--cluster-from ${source.id} --cluster-to ${target.id} --cluster-slots 1 --cluster-pipeline 1 --cluster-yes`;
  const args = ['--cluster', 'reshard', `127.0.0.1:${source.port}`, ...flags.split(' ')];
  let isMoving = true;
  const resharding = promisify(execFile)(findProgram('redis-cli') ?? 'redis-cli', args).finally(() => {
    isMoving = false;
  });
  async function keepAsking(ask: () => Promise<unknown>, expected: unknown): Promise<void> {
    while (isMoving) expect(await ask()).toEqual(expected);
  }
  const select = async () => namesOf((await client.select(selector(), { cluster: 'prod' })).matches);
  await Promise.all([resharding, keepAsking(readMatches, ['x: a', 'y: a']), keepAsking(select, ['a'])]);

  expect(await source.admin.dbsize()).toBe(0);
  await put('b');
  await eventually(async () => expect(await readMatches()).toEqual(['x: a,b', 'y: a,b']), 30_000);
});
