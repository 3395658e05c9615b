import { once } from 'node:events';
import { type AddressInfo, createConnection, createServer } from 'node:net';
import { pipeline } from 'node:stream';
import { expect, onTestFinished, test } from 'vitest';
import { type ChangeEvent, connect } from '../../src/client/index.ts';
import { Connection } from '../../src/store/connection.ts';
import { openDatabase } from '../../src/store/database.ts';
import { cli, startCli } from '../support/cli.ts';
import { eventually } from '../support/eventually.ts';
import { startRedis } from '../support/redis.ts';
import { HOUR_MS, skewClock } from '../support/skewed-clock.ts';
import { openRedis } from '../support/writes.ts';

const FEED = '{moonsieve}:store:feed';

const createEvent = (name: string, fields: object = {}) => ({
  type: 'Changed' as const,
  kind: 'Selection',
  name,
  cluster: { name: 'prod' },
  hash: 'h',
  added: [],
  removed: [],
  changed: [],
  ...fields,
});

const parseNames = (stdout: string) => stdout.match(/(?<="kind":"Selection","name":")\w+/g) ?? [];

async function collect(events: AsyncIterable<ChangeEvent>) {
  const names: string[] = [];
  for await (const { name } of events) names.push(name);
  return names;
}

async function start() {
  const redis = await startRedis();
  const [client, connection, raw] = [
    connect({ redis: redis.url }),
    new Connection({ redis: redis.url }),
    openRedis(redis.url),
  ];
  onTestFinished(async () => {
    connection.close();
    await client.close();
    await redis.kill();
  });
  const db = openDatabase(connection);
  return {
    client,
    raw,
    port: redis.port,
    env: { MOONSIEVE_REDIS: redis.url },
    read: (options: { since?: string; name?: string }) => collect(client.events({ ...options, follow: false })),
    append: (name: string, fields?: object) =>
      db.commit([{ guards: [], writes: [db.layout.feed.append(createEvent(name, fields))] }]),
    /** Adds an event with an earlier time, and without an offset, as the first release wrote them. */
    appendOld: (name: string, ageMs: number) =>
      raw.xadd(FEED, `${Date.now() - ageMs}-0`, 'event', JSON.stringify({ version: 1, ...createEvent(name) })),
  };
}

test.for([0, 1])('--since now --follow gives all that follows its start, on a feed of %i events', async (count) => {
  const { append, appendOld, port } = await start();
  if (count > 0) await appendOld('before', 1000);
  // The command reaches Redis only after the first event has been added.
  const relay = createServer();
  await once(relay.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void relay.close());
  const url = `redis://127.0.0.1:${(relay.address() as AddressInfo).port}`;
  const following = startCli(['events', '--since', 'now', '--follow', '-o', 'json', '--redis', url], {
    env: skewClock(HOUR_MS),
  });
  let added: Promise<unknown> | undefined;
  relay.on('connection', async (socket) => {
    socket.on('error', () => {});
    added ??= append('first');
    await added;
    pipeline(socket, createConnection(port, '127.0.0.1'), socket, () => {});
  });
  await eventually(() => parseNames(following.output.stdout).length > 0);
  await append('second');
  await eventually(() => expect(parseNames(following.output.stdout)).toEqual(['first', 'second']));
});

test('`now` is the call of events, and a reader that trimming overtakes on an empty feed is told', async () => {
  const { client, append, raw } = await start();
  const [early, overtaken] = [0, 1].map(() => client.events({ since: 'now', follow: false })) as [
    AsyncIterable<ChangeEvent>,
    AsyncIterable<ChangeEvent>,
  ];
  await client.now();
  await append('a');
  const later = client.events({ since: 'now', follow: false });
  await client.now();
  await append('b');
  expect([await collect(early), await collect(later)]).toEqual([['a', 'b'], ['b']]);
  await raw.xtrim(FEED, 'MAXLEN', 1);
  await expect(collect(overtaken)).rejects.toMatchObject({ reason: 'CursorExpired' });
});

test("a duration goes by Redis' clock, and one that reaches past a trim is refused", async () => {
  const { append, appendOld, read, raw, env } = await start();
  await appendOld('old', 2 * HOUR_MS);
  await appendOld('recent', HOUR_MS / 2);
  await append('new');
  const ran = await cli(['events', '--since', '1h', '-o', 'json'], { env: { ...env, ...skewClock(HOUR_MS) } });
  expect(parseNames(ran.stdout)).toEqual(['recent', 'new']);
  expect(await read({ since: '3h' })).toEqual(['old', 'recent', 'new']);
  await raw.xtrim(FEED, 'MAXLEN', 2);
  expect(await read({ since: '20m' })).toEqual(['new']);
  expect(await cli(['events', '--since', '3h'], { env })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('events may be missing'),
  });
  await raw.xtrim(FEED, 'MAXLEN', 1);
  await expect(read({ since: '1h' })).rejects.toMatchObject({ reason: 'CursorExpired' });
  await expect(read({ since: '7d' })).rejects.toMatchObject({ reason: 'Invalid' });
});

test('a name picks definitions in any of its spellings', async () => {
  const { append, read, env, client } = await start();
  await append('web');
  await append('webhook', { namespace: 'shop' });
  await append('db', { kind: 'SyncSet' });
  const patterns = ['web', 'web*', 'S*', 'SyncSet/*', 'shop/*', 'Selection//web*', '*/shop/webhook'];
  const found = await Promise.all(patterns.map(async (name) => (await read({ name })).join(' ')));
  expect(found).toEqual(['web', 'web webhook', '', 'db', 'webhook', 'web', 'webhook']);
  await client.submit(
    {
      apiVersion: 'moonsieve.dev/v1',
      kind: 'Selection',
      metadata: { name: 'db' },
      spec: { resourceSelectors: [{ version: 'v1', kind: 'Pod' }] },
    },
    { clusters: ['prod'] },
  );
  const { stdout, stderr } = await cli(['events', '--name', '*hook', '--name', 'web', '--name', 'd*', '-o', 'json'], {
    env,
  });
  expect(parseNames(stdout)).toEqual(['web', 'webhook']);
  expect(stderr.match(/(?<=no stored definition is called )[^:]+/g)).toEqual(['*hook', 'web']);
});

test.for(['not JSON', '{"version":99}', '{"version":1}', '{"version":2,"compressed":"x"}'])(
  'the event %s is named by its cursor, which leads past it',
  async (text) => {
    const { append, read, raw } = await start();
    await append('before');
    const cursor = (await raw.xadd(FEED, '*', 'event', text)) as string;
    await append('after');
    await expect(read({})).rejects.toMatchObject({
      reason: 'UnsupportedFormat',
      message: expect.stringMatching(new RegExp(`cursor ${cursor} cannot be read.*--since ${cursor}$`)),
    });
    expect(await read({ since: cursor })).toEqual(['after']);
  },
);
