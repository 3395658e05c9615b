import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Redis } from 'ioredis';
import { expect, onTestFinished, test } from 'vitest';
import { connect } from '../../../src/client/index.ts';
import { Connection } from '../../../src/store/connection.ts';
import { openDatabase } from '../../../src/store/database.ts';
import { cli, ROOT, startCli } from '../../support/cli.ts';
import { eventually } from '../../support/eventually.ts';
import { brief, namesOf, startFleet } from '../../support/fleet.ts';
import { tempDir } from '../../support/temp.ts';

const ON_PROD = { clusters: ['prod'] };

/** The users are those of the manual. `bare` has only the two categories that any read-only user has. */
async function startFleetWithUsers() {
  const fleet = await startFleet();
  const admin = new Redis(fleet.redis.url);
  onTestFinished(() => admin.disconnect());
  const lines = readFileSync(join(ROOT, 'docs/redis.md'), 'utf8').match(/^ACL SETUSER .*/gm) ?? [];
  for (const line of [...lines, 'ACL SETUSER bare on >PASSWORD ~* +@read +@connection']) {
    await admin.call('ACL', line.split(/ +/).slice(1));
  }
  const buildUrl = (user: string, password = 'PASSWORD') => fleet.redis.url.replace('//', `//${user}:${password}@`);
  function connectAs(user: string, password?: string) {
    const client = connect({ redis: buildUrl(user, password) });
    onTestFinished(() => client.close());
    return client;
  }
  return { ...fleet, admin, buildUrl, connectAs };
}

test("the manual's users can do their work, and a worker without INFO logs only JSON", async () => {
  const { admin, buildUrl, connectAs, client, kubeconfig, put, selection, selector } = await startFleetWithUsers();
  await admin.call('ACL', 'SETUSER', 'worker', '-info');
  const worker = startCli(['worker', '--redis', buildUrl('worker'), '--kubeconfig', kubeconfig]);
  const submitter = connectAs('submitter');
  await Promise.all([put('a'), submitter.addCluster('prod', { labels: { env: 'prod' } })]);
  await submitter.submit([selection('x'), selection('y', {}, { watch: true })], { ...ON_PROD, wait: true });
  expect(namesOf((await submitter.select(selector(), { cluster: 'prod' })).matches)).toEqual(['a']);

  const feed = connectAs('bare').events()[Symbol.asyncIterator]();
  await Promise.all([feed.next(), feed.next()]);
  const [{ value: event }] = await Promise.all([feed.next(), put('b')]);
  expect(brief(event)).toBe('Changed +b');
  expect(await submitter.remove('y', { wait: true })).toMatchObject([{ status: 'Removed' }]);
  for (const user of ['reader', 'bare']) expect(await connectAs(user).status('x')).toEqual(await client.status('x'));

  const file = join(tempDir(), 'snapshot.json');
  const commands = {
    status: 'Provisioned',
    events: 'Changed',
    workers: String(worker.child.pid),
    'cluster list': 'prod',
    'get x': 'resourceSelectors',
  };
  for (const [command, part] of Object.entries(commands)) {
    const ran = await cli([...command.split(' '), '-o', 'json', '--redis', buildUrl('reader')]);
    expect(ran, command).toMatchObject({ code: 0, stdout: expect.stringContaining(part) });
    expect(ran.stderr).not.toMatch(/NOPERM|permission/);
  }
  expect(await cli(['snapshot', '--out', file, '--redis', buildUrl('reader')])).toMatchObject({ code: 0 });
  expect(readFileSync(file, 'utf8')).toContain('resourceSelectors');

  const { stderr } = await worker.kill('SIGTERM');
  const logs = stderr.trimEnd().split('\n');
  expect(logs.map((line) => JSON.parse(line)).filter(({ level }) => level === 'error')).toEqual([]);
});

test("a read-only user goes by Redis' clock, and reads several keys as of one moment", async () => {
  const { redis, buildUrl, admin } = await startFleetWithUsers();
  const [writer, reader] = [redis.url, buildUrl('bare')].map((url) => {
    const connection = new Connection({ redis: url });
    onTestFinished(() => connection.close());
    return openDatabase(connection);
  });
  if (!writer || !reader) throw new Error('no database');
  const { requested, revisions, due } = writer.layout;
  const [first, second] = [requested.field('a'), revisions.field('a')];
  const write = (value: number) => writer.commit([{ guards: [], writes: [first.set(value), second.set(value)] }]);
  await writer.commit([{ guards: [], writes: [due.set(['prod'], 1_800_000_000_000), first.set(0), second.set(0)] }]);

  const queries = [requested.getAll(), due.listDue(9e12, 5), due.guardTime('prod'), due.guardTime('none')] as const;
  const before = Number((await admin.time())[0]) * 1000;
  expect(await reader.read(...queries)).toEqual(await writer.read(...queries));
  expect(reader.now()).toBeGreaterThanOrEqual(before);
  expect(reader.now()).toBeLessThanOrEqual(Number((await admin.time())[0]) * 1000 + 1000);

  // Redis reads a client's commands 16 KiB at a time, and serves other clients in between.
  const padding = requested.getMany(Array.from({ length: 100 }, () => 'x'.repeat(2000)));
  let isWriting = true;
  const writing = (async () => {
    for (let value = 1; value <= 300; value++) await write(value);
    isWriting = false;
  })();
  await eventually(async () => {
    const [one, , other] = await reader.read(first.get(), padding, second.get());
    expect.soft(one.value).toBe(other.value);
    return !isWriting;
  });
  await writing;
});

test('a missing right or a wrong password is named as that, and says whether anything was stored', async () => {
  const { admin, connectAs, selection, client, redis } = await startFleetWithUsers();
  const fail = (call: Promise<unknown>) => call.catch((error) => error);
  expect(await connectAs('bare').status()).toEqual([]);
  await admin.call('ACL', 'SETUSER', 'submitter', '-hset', '-zadd', '-sadd');
  await admin.call('ACL', 'SETUSER', 'worker', '-zadd');
  const refusals = [
    [await fail(connectAs('reader').submit(selection('x'), ON_PROD)), /^the Redis user lacks a permission.*'eval'/],
    [await fail(connectAs('submitter').submit(selection('x'), ON_PROD)), /^the Redis user lacks a permission/],
    [await fail(connectAs('reader', 'hunter2').submit(selection('x'), ON_PROD)), /^Redis rejected the user name or/],
  ];
  for (const [error, message] of refusals) {
    expect(error.message).toMatch(message);
    expect(error.mayHaveApplied).toBeUndefined();
  }
  expect(await client.status()).toEqual([]);
  expect(await fail(connectAs('worker').submit(selection('x'), ON_PROD))).toMatchObject({
    message: expect.stringContaining('part-way'),
    mayHaveApplied: true,
  });

  await admin.config('SET', 'requirepass', 'secret');
  const anonymous = connect({ redis: redis.url });
  onTestFinished(() => anonymous.close());
  await expect(anonymous.status()).rejects.toThrow(/^Redis needs a password/);
});
