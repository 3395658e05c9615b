import { Redis } from 'ioredis';
import { expect, onTestFinished, test } from 'vitest';
import { eventually } from '../../support/eventually.ts';
import { brief } from '../../support/fleet.ts';
import { ALL, pod, SHOP, startServedFleet, TOKENS } from '../../support/served-fleet.ts';
import { found } from '../../support/stored-fleet.ts';

const inShop = (...names: string[]) => found(names.map((name) => pod('shop', name)));

test('the feed streams from its oldest event, each with its cursor as its id, and Last-Event-ID resumes it', async () => {
  const { submit, follow } = await startServedFleet();
  const [save, other] = [await submit('p', ['a', 'b']), await submit('q', ['a'])];
  await save(inShop('1'), ['a']);
  const [all, fromNow] = [await follow(), await follow('?since=now')];
  await save(inShop('2', '3', 'line\nbreak'), ['b']);
  await other(inShop('4'));
  await save({ reason: 'Forbidden', message: 'no' }, ['a']);
  const awaitEvents = async ({ received }: typeof all, expected: string[]) =>
    eventually(() => expect(received.map(({ data }) => brief(data))).toEqual(expected));
  const later = ['Changed +2 +3 +line\nbreak', 'Changed +4', 'Failed'];
  await awaitEvents(all, ['Changed +1', ...later]);
  expect(all.received.map(({ id }) => id)).toEqual(all.received.map(({ data }) => data.cursor));
  await awaitEvents(fromNow, later);
  await awaitEvents(
    await follow('?since=now', undefined, { 'last-event-id': all.received[1]?.id ?? '' }),
    later.slice(1),
  );
  await awaitEvents(await follow('?name=p&cluster=a'), ['Changed +1', 'Failed']);
  const cut = await follow('?cluster=b&objects=1');
  await awaitEvents(cut, ['Changed +2']);
  expect(cut.received[0]?.data.omitted).toEqual({ added: 2, removed: 0, changed: 0, items: 0 });
});

test('a reader that began with now, and reconnects before its first event, misses none', async () => {
  const { submit, request, follow } = await startServedFleet();
  const save = await submit('p', ['a']);
  const reader = ((await request('/events?since=now')).body as ReadableStream)
    .pipeThrough(new TextDecoderStream())
    .getReader();
  const [, id = ''] = /^id: (.*)$/m.exec((await reader.read()).value ?? '') ?? [];
  await reader.cancel();
  await save(inShop('1'));
  const { received } = await follow('?since=now', undefined, { 'last-event-id': id });
  await eventually(() => expect(received.map(({ data }) => brief(data))).toEqual(['Changed +1']));
});

test('a Last-Event-ID that is no cursor, or whose event has been dropped, is a 400', async () => {
  const { ask } = await startServedFleet();
  const resume = (id: string) => ask('/events', undefined, { headers: { 'last-event-id': id } });
  const message = expect.stringMatching(/^Last-Event-ID: /);
  expect(await resume('abc')).toEqual({ status: 400, body: { reason: 'Invalid', message } });
  expect(await resume('1-0')).toEqual({ status: 400, body: { reason: 'CursorExpired', message } });
});

test('a stream says so and ends when Redis goes away', async () => {
  const { follow, redis } = await startServedFleet();
  const { received, ended } = await follow();
  await redis.stop();
  await ended;
  expect(received).toMatchObject([{ event: 'failure', data: { reason: 'RedisUnavailable' } }]);
});

test('one token cannot take every stream, and a closed stream frees its place and its connection to Redis', async () => {
  const { follow, ask, request, redis } = await startServedFleet(TOKENS);
  const raw = new Redis(redis.url);
  onTestFinished(() => raw.disconnect());
  const countConnections = async () =>
    String(await raw.client('LIST'))
      .trim()
      .split('\n').length;
  await ask('/results', ALL);
  const before = await countConnections();
  const streams = await Promise.all(Array.from({ length: 50 }, () => follow('', SHOP)));
  expect(await ask('/events', SHOP)).toMatchObject({ status: 503, body: { reason: 'LimitExceeded' } });
  streams.push(await follow('', ALL));
  expect((await request('/events', ALL, { method: 'HEAD' })).status).toBe(200);
  for (const { close } of streams) close();
  await eventually(async () => (await countConnections()) <= before);
  await follow('', SHOP);
});
