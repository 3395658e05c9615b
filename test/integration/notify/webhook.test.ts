import { randomBytes } from 'node:crypto';
import { createServer } from 'node:https';
import { json } from 'node:stream/consumers';
import { Webhook } from 'standardwebhooks';
import { expect, test } from 'vitest';
import { issueCertificate } from '../../support/certificates.ts';
import { cluster } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { brief, namesOf, SHORT_LOCK, startFleet } from '../../support/fleet.ts';
import { listen, startForwardProxy } from '../../support/network.ts';
import { startReceiver, writeReceivers } from '../../support/receivers.ts';
import { tempFile } from '../../support/temp.ts';

const watch = { watch: true, interval: '24h' };
const createKey = () => `whsec_${randomBytes(32).toString('base64')}`;

async function setUp(fields: object = {}) {
  const [fleet, receiver] = await Promise.all([startFleet(), startReceiver()]);
  const notify = writeReceivers({ name: 'platform', type: 'webhook', url: receiver.url, ...fields });
  const submit = (name = 'x', spec: object = {}, selector: object = {}) =>
    fleet.client.submit(fleet.selection(name, selector, { ...watch, ...spec }), { clusters: ['prod'], wait: true });
  /** Makes one more object match, and waits until that is in the feed. */
  const add = async (name: string) => {
    await fleet.put(name);
    await fleet.resultWhen('x', ({ matches }) => namesOf(matches)?.includes(name) ?? false);
  };
  const addedNames = () => receiver.events().flatMap(({ added }) => added.map(({ name }) => name));
  return { ...fleet, receiver, notify, submit, add, addedNames };
}

async function readMetric(port: number | undefined, series: string) {
  const text = await (await fetch(`http://127.0.0.1:${port}/metrics`)).text();
  return Number(
    text
      .split('\n')
      .find((line) => line.startsWith(`moonsieve_${series} `))
      ?.split(' ')[1],
  );
}

test('three workers deliver each event of the feed once, in order, signed with each key', async () => {
  const keys = [createKey(), createKey()];
  const { worker, notify, submit, add, put, drop, client, receiver, feed } = await setUp({
    secretFile: tempFile('hook.key', `${keys.join('\n')}\n`),
  });
  await Promise.all([worker({ notify }), worker({ notify }), worker({ notify }), put('a')]);
  await submit('x', { severity: 'high' });
  await add('b');
  await drop('a');
  await eventually(() => receiver.events().length === 3);
  await client.remove('x', { wait: true });
  await eventually(() => receiver.events().length >= 4);

  expect(receiver.events()).toEqual(await feed());
  expect(receiver.events().map((event) => [brief(event), event.initial])).toEqual([
    ['Changed +a', true],
    ['Changed +b', undefined],
    ['Changed -a', undefined],
    ['Removed -b', undefined],
  ]);
  for (const { text, headers, body, path } of receiver.requests) {
    expect(path).toBe('/hooks/s3cr3t-t0ken');
    for (const key of keys) expect(new Webhook(key).verify(text, headers as any)).toEqual(body);
    expect(() => new Webhook(createKey()).verify(text, headers as any)).toThrow('No matching signature');
  }
});

test('changes within groupWait come in one request, and a change after an empty first answer is not initial', async () => {
  const { worker, notify, submit, put, receiver, addedNames } = await setUp({ groupWait: '8s' });
  await worker({ notify });
  await submit();
  await Promise.all(['a', 'b', 'c'].map((name) => put(name)));
  await eventually(() => addedNames().length === 3);
  expect(receiver.requests).toHaveLength(1);
  expect(receiver.events().some(({ initial }) => initial)).toBe(false);
  expect(receiver.requests[0].time - Date.parse(receiver.events()[0].time)).toBeGreaterThanOrEqual(7990);
});

test('a worker that is killed while its request is open loses nothing: the next repeats it under the same id', async () => {
  const { workerProcess, notify, submit, add, put, receiver, feed } = await setUp();
  receiver.answer = () => {};
  const [first] = await Promise.all([workerProcess('--notify', notify, ...SHORT_LOCK), put('a')]);
  await submit();
  await eventually(() => receiver.requests.length === 1);
  await add('b');
  await first.kill();
  receiver.answer = (response) => response.end();
  await workerProcess('--notify', notify, ...SHORT_LOCK);
  await eventually(async () => expect(receiver.events()).toEqual(await feed()));

  const [lost, repeated] = [receiver.requests[0], receiver.accepted()[0]];
  expect([repeated.headers['webhook-id'], repeated.text]).toEqual([lost.headers['webhook-id'], lost.text]);
  expect(receiver.events().map(brief)).toEqual(['Changed +a', 'Changed +b']);
});

test('a receiver that is down for a minute gets every change, shows in metrics, and delays no other', async () => {
  const { worker, submit, add, drop, put, receiver, feed, openRedis, client } = await setUp();
  const [healthy, silent] = await Promise.all([startReceiver(), startReceiver()]);
  silent.answer = () => {};
  receiver.stop();
  const end = Date.now() + 60_000;
  const notify = writeReceivers(
    { name: 'down', type: 'webhook', url: receiver.url },
    { name: 'silent', type: 'webhook', url: silent.url },
    { name: 'healthy', type: 'webhook', url: healthy.url },
  );
  // The feed keeps what a receiver has yet to get, however few events it is asked to keep.
  const [{ port, logs }] = await Promise.all([worker({ notify, listen: { port: 0 }, keepEvents: 2 }), put('a')]);
  await submit();
  for (const name of ['b', 'c', 'd']) await add(name);
  await drop('b');
  const expected = ['Changed +a', 'Changed +b', 'Changed +c', 'Changed +d', 'Changed -b'];
  await eventually(() => expect(healthy.events().map(brief)).toEqual(expected));
  await eventually(() => Date.now() > end);

  await eventually(async () => expect((await client.status('x'))[0]).not.toHaveProperty('overdue'));
  for (const name of ['down', 'silent']) {
    expect(await readMetric(port, `notification_receiver_up{receiver="${name}"}`)).toBe(0);
    expect(await readMetric(port, `notification_failures_total{receiver="${name}"}`)).toBeGreaterThan(0);
    expect(await readMetric(port, `notification_delay_seconds{receiver="${name}"}`)).toBeGreaterThan(1);
  }
  // Without a growing pause, there would be a try every second.
  expect(await readMetric(port, 'notification_failures_total{receiver="down"}')).toBeLessThan(10);
  expect(await readMetric(port, 'notification_receiver_up{receiver="healthy"}')).toBe(1);
  expect(logs.map(({ cause }) => cause)).toEqual(
    expect.arrayContaining(['it cannot be reached: ECONNREFUSED', 'it did not answer in 15 s']),
  );

  const redis = openRedis();
  await redis.config('SET', 'rdbcompression', 'no');
  const dumps = await Promise.all((await redis.keys('*')).map((key) => redis.dumpBuffer(key)));
  const stored = dumps.join('\n');
  expect(stored).toContain('silent');
  expect(stored + JSON.stringify(logs)).not.toMatch(new RegExp(`s3cr3t|:${receiver.port}|:${silent.port}`));

  silent.answer = (response) => response.end();
  await receiver.start();
  for (const late of [receiver, silent]) await eventually(() => expect(late.events().map(brief)).toEqual(expected));
  await eventually(async () => (await readMetric(port, 'notification_receiver_up{receiver="down"}')) === 1);
  await eventually(async () => (await feed()).length === 2);
});

test('Retry-After is obeyed, and a redirect is a failure that is not followed', async () => {
  const { worker, notify, submit, put, receiver, addedNames } = await setUp();
  const answers = [
    [429, { 'retry-after': '4' }],
    [307, { location: '/elsewhere' }],
  ] as const;
  receiver.answer = (response) => {
    const [status, headers] = answers[receiver.requests.length - 1] ?? [200, {}];
    response.writeHead(status, headers).end();
  };
  await Promise.all([worker({ notify }), put('a')]);
  await submit();
  await eventually(() => addedNames().length === 1);
  const [first, second] = receiver.requests;
  expect(second.time - first.time).toBeGreaterThanOrEqual(3900);
  expect(receiver.requests.map(({ path, status }) => `${status} ${path}`)).toEqual(
    [429, 307, 200].map((status) => `${status} /hooks/s3cr3t-t0ken`),
  );
  expect(new Set(receiver.requests.map(({ headers }) => headers['webhook-id'])).size).toBe(1);
});

test('a receiver that is gone keeps its changes for the worker that starts with a corrected URL', async () => {
  const { worker, notify, submit, put, receiver } = await setUp();
  receiver.answer = (response) => response.writeHead(410).end();
  const [first, corrected] = await Promise.all([worker({ notify }), startReceiver(), put('a')]);
  await submit();
  await eventually(() => first.logs.some(({ cause }) => cause === 'it answered 410'));
  await first.close();
  const url = corrected.url.replace('//', '//bot:p%40ss@');
  await worker({ notify: writeReceivers({ name: 'platform', type: 'webhook', url }) });
  await eventually(() => expect(corrected.events().map(brief)).toEqual(['Changed +a']));
  expect(corrected.requests[0].headers.authorization).toBe(`Basic ${btoa('bot:p@ss')}`);
  expect(receiver.requests).toHaveLength(1);
});

test('a large event comes in parts within maxBodyKb, and a failure in the middle repeats only its own part', async () => {
  const { worker, notify, submit, put, receiver, addedNames } = await setUp({ maxBodyKb: 4 });
  const names = Array.from({ length: 60 }, (_, index) => `map-${String(index).padStart(2, '0')}`);
  receiver.answer = (response) => response.writeHead(receiver.requests.length === 2 ? 500 : 200).end();
  await Promise.all([worker({ notify }), ...names.map((name) => put(name))]);
  await submit();
  await eventually(() => addedNames().length >= names.length);
  expect(addedNames()).toEqual(names);
  expect(Math.max(...receiver.requests.map(({ text }) => Buffer.byteLength(text)))).toBeLessThanOrEqual(4000);
  const marks = receiver.events().map((event: any) => event.continues);
  expect(marks).toEqual([...Array(marks.length - 1).fill(true), undefined]);
  expect(receiver.requests[2].text).toBe(receiver.requests[1].text);
});

test('match lets through only its severity, policies, clusters, categories and namespaces', async () => {
  const { worker, client, put, namespace, receiver, selection } = await setUp();
  const other = await cluster.namespace();
  await cluster.apply({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'theirs', namespace: other } });
  const routes = {
    all: {},
    severity: { severity: 'medium' },
    policies: { policies: ['h*'] },
    categories: { categories: ['cost'] },
    clusters: { clusters: ['staging-*'] },
    namespaces: { namespaces: [other] },
  };
  const toReceiver = ([name, match]) => ({ name, type: 'webhook', url: `${receiver.url}?${name}`, match });
  await Promise.all([worker({ notify: writeReceivers(...Object.entries(routes).map(toReceiver)) }), put('ours')]);
  const both = [namespace, other].map((name) => ({ version: 'v1', kind: 'ConfigMap', namespace: name }));
  for (const definition of [
    selection('low', {}, { severity: 'low', category: 'cost' }),
    selection('high', {}, { severity: 'high', resourceSelectors: both }),
    selection('broken', { evaluate: 'function evaluate(obj) error("no " .. obj.metadata.name) end' }),
  ]) {
    await client.submit(definition, { clusters: ['prod'], wait: true });
  }
  const listEvents = (name: string) =>
    receiver.requests.filter(({ path }) => path.endsWith(`?${name}`)).flatMap(({ body }) => body.events);
  const describe = (event) => [event.name, ...namesOf(event.added)!.sort()].join(' ');
  await eventually(() =>
    expect(Object.fromEntries(Object.keys(routes).map((name) => [name, listEvents(name).map(describe)]))).toEqual({
      all: ['low ours', 'high ours theirs', 'broken'],
      severity: ['high ours theirs', 'broken'],
      policies: ['high ours theirs'],
      categories: ['low ours'],
      clusters: [],
      namespaces: ['high theirs', 'broken'],
    }),
  );
  expect(listEvents('all')[2].failureMessage).toContain('ours');
  expect(listEvents('namespaces')[1]).toMatchObject({ type: 'Failed', reason: 'LuaError' });
  expect(JSON.stringify(listEvents('namespaces'))).not.toContain('ours');
});

test('a new receiver gets no old events, and a known one gets what happened while no worker had it', async () => {
  const { worker, notify, submit, add, receiver, openRedis, feed } = await setUp();
  const old = { version: 1, type: 'Failed', kind: 'Selection', name: 'old', cluster: { name: 'prod' } };
  const event = JSON.stringify({ ...old, added: [], removed: [], changed: [] });
  await openRedis().xadd('{moonsieve}:store:feed', `${Date.now() - 3_600_000}-0`, 'event', event);
  expect((await feed()).map(brief)).toEqual(['Failed']);
  const [notifier] = await Promise.all([worker({ notify, gracePeriodMs: 20_000 }), worker()]);
  await submit();
  await add('b');
  await eventually(() => receiver.events().length > 0);
  await notifier.close();
  await add('c');
  await worker({ notify });
  await eventually(() => expect(receiver.events().map(brief)).toEqual(['Changed +b', 'Changed +c']));
});

test('a receiver is told if events left the feed before it got them, and then gets the rest', async () => {
  const { worker, notify, submit, add, put, receiver, openRedis, addedNames } = await setUp();
  const [{ port }] = await Promise.all([worker({ notify, listen: { port: 0 } }), put('a')]);
  await submit();
  await eventually(() => addedNames().length === 1);
  receiver.stop();
  for (const name of ['b', 'c', 'd']) await add(name);
  await openRedis().xtrim('{moonsieve}:store:feed', 'MAXLEN', 2);
  await eventually(async () => (await readMetric(port, 'notification_losses_total{receiver="platform"}')) === 1);
  await receiver.start();
  await eventually(() => addedNames().includes('d'));
  await add('e');
  await eventually(() => addedNames().includes('e'));
  expect(receiver.accepted().map(({ body }) => body.eventsLost)).toEqual([undefined, true, undefined]);
  expect(addedNames()).toEqual(['a', 'c', 'd', 'e']);
});

test('an event that cannot be read counts as lost, and holds up none after it', async () => {
  const { worker, notify, submit, add, put, receiver, openRedis, addedNames } = await setUp();
  await Promise.all([worker({ notify }), put('a')]);
  await submit();
  await openRedis().xadd('{moonsieve}:store:feed', '*', 'event', 'damaged');
  await add('b');
  await eventually(() => expect(addedNames()).toEqual(['a', 'b']));
  expect(receiver.accepted().filter(({ body }) => body.eventsLost)).toHaveLength(1);
});

test('a receiver that no worker has served for 30 days is forgotten, and one whose first job has yet to end is not', async () => {
  const { worker, openRedis } = await setUp();
  const redis = openRedis();
  const toRecord = (days: number) =>
    JSON.stringify({ version: 1, type: 'slack', position: {}, due: 0, savedAt: Date.now() - days * 86_400_000 });
  await redis.hset('{moonsieve}:store:receivers', { abandoned: toRecord(31), resting: toRecord(29), new: toRecord(0) });
  await redis.hset('{moonsieve}:store:told:abandoned', 'target', 'told');
  await worker();
  await eventually(async () => (await redis.exists('{moonsieve}:store:told:abandoned')) === 0);
  expect((await redis.hkeys('{moonsieve}:store:receivers')).sort()).toEqual(['new', 'resting']);
});

test('a worker that starts while Redis is down notifies once it is up', async () => {
  const { worker, notify, submit, put, receiver, redis } = await setUp();
  await redis.kill();
  const [{ logs }] = await Promise.all([worker({ notify }), put('a')]);
  await eventually(() => logs.some(({ reason }) => reason === 'RedisUnavailable'));
  await redis.restart();
  await eventually(() => submit());
  await eventually(() => expect(receiver.events().map(brief)).toEqual(['Changed +a']));
});

test('notifications go on after Redis has lost its data', async () => {
  const { worker, notify, submit, put, receiver, openRedis } = await setUp();
  await Promise.all([worker({ notify }), put('a')]);
  await submit('before');
  await eventually(() => receiver.events().length === 1);
  await openRedis().flushall();
  await submit('after');
  await eventually(() => expect(receiver.events().map(({ name }) => name)).toEqual(['before', 'after']));
});

test.each(['http', 'socks5'] as const)(
  'an https receiver is reached through the %s proxy in HTTPS_PROXY',
  async (type) => {
    const { startWorkerProcess, submit, put } = await setUp();
    const ca = issueCertificate('ca');
    const bodies: unknown[] = [];
    const server = createServer(
      issueCertificate('server', ca, 'DNS:hooks.moonsieve.test'),
      async (request, response) => {
        bodies.push(await json(request));
        response.end();
      },
    );
    const [port, proxy] = await Promise.all([listen(server), startForwardProxy(type), put('a')]);
    const notify = writeReceivers({ name: 'far', type: 'webhook', url: `https://hooks.moonsieve.test:${port}/` });
    await startWorkerProcess(['--notify', notify], { HTTPS_PROXY: proxy.url, NODE_EXTRA_CA_CERTS: ca.certFile });
    await submit();
    await eventually(() => expect(bodies).toMatchObject([{ events: [{ name: 'x' }] }]));
    expect(proxy.targets).toEqual([`hooks.moonsieve.test:${port}`]);
  },
);
