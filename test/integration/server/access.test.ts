import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { get as httpGet, type IncomingMessage } from 'node:http';
import { Redis } from 'ioredis';
import { expect, onTestFinished, test } from 'vitest';
import { ROUTES } from '../../../src/server/schemas/routes.ts';
import { eventually } from '../../support/eventually.ts';
import { ALL, pod, SHOP, startServedFleet, TOKENS } from '../../support/served-fleet.ts';
import { serveFleet } from '../../support/server.ts';
import { found } from '../../support/stored-fleet.ts';

async function askWithHost(url: string, host: string) {
  const request = httpGet(url, { headers: { host, authorization: `Bearer ${ALL}` } });
  const [response] = (await once(request, 'response')) as [IncomingMessage];
  return response.resume().statusCode;
}

test('every route needs a known token', async () => {
  const { ask, request, get } = await startServedFleet(TOKENS);
  for (const { path } of Object.values(ROUTES)) {
    for (const token of [undefined, 'all-token2', 'platform']) {
      expect([path, await ask(path, token)]).toMatchObject([path, { status: 401, body: { reason: 'Unauthorized' } }]);
    }
  }
  expect((await request('/results')).headers.get('www-authenticate')).toBe('Bearer');
  expect(await get('/session', SHOP)).toMatchObject({ name: 'shop team', namespaces: ['shop', 'shop-staging'] });
});

test('a login sets an HttpOnly cookie that holds no token, and that outlives a restart but not its token', async () => {
  const { request, ask, url, stop, redis } = await startServedFleet(TOKENS);
  expect((await request('/session', 'wrong', { method: 'POST' })).status).toBe(401);
  const logIn = async (headers = {}) =>
    (await request('/session', SHOP, { method: 'POST', headers })).headers.get('set-cookie') ?? '';
  const setCookie = await logIn();
  expect(setCookie).toMatch(
    /^moonsieve-session-\d+=\d+\.[0-9a-f]{64}; Max-Age=604800; Path=\/api\/v1; HttpOnly; SameSite=Strict$/,
  );
  expect(await logIn({ origin: 'https://moonsieve.example' })).toContain('; Secure');
  const cookie = setCookie.split(';')[0] ?? '';
  const askWith = (text: string) => ask('/session', undefined, { headers: { cookie: text, connection: 'close' } });
  expect((await askWith(cookie)).body.name).toBe('shop team');
  expect((await askWith(cookie.replace('=', '=9'))).status).toBe(401);
  expect((await request('/session', undefined, { method: 'POST', headers: { cookie } })).status).toBe(401);
  expect((await request('/session', undefined, { method: 'DELETE' })).headers.get('set-cookie')).toContain(
    '=; Max-Age=0',
  );

  await stop();
  const { tokenFile } = await serveFleet(redis.url, { tokens: TOKENS, port: Number(new URL(url).port) });
  await eventually(async () => (await askWith(cookie)).status === 200);
  writeFileSync(tokenFile, `${ALL},platform\n`);
  await eventually(async () => (await askWith(cookie)).status === 401);
});

test('a withdrawn token loses its open stream, and a broken token file lets nobody in until it is mended', async () => {
  const { ask, follow, tokenFile, errors } = await startServedFleet(TOKENS);
  const { received, ended } = await follow('', SHOP);
  writeFileSync(tokenFile, `${ALL},platform\n`);
  await ended;
  expect(received).toMatchObject([{ event: 'failure', data: { reason: 'Unauthorized' } }]);
  writeFileSync(tokenFile, `${ALL},platform\nhalf-a-line`);
  await eventually(async () => (await ask('/session', ALL)).status === 503);
  writeFileSync(tokenFile, TOKENS);
  await eventually(async () => (await ask('/session', SHOP)).status === 200);
  expect(errors.splice(0)).toContainEqual(expect.stringContaining('tokens.csv:2: it lacks a name'));
});

test('the server answers only for the hosts that it knows', async () => {
  const open = await startServedFleet();
  const guarded = await serveFleet(open.redis.url, { tokens: TOKENS });
  const hosts = [
    'localhost:9000',
    '127.0.0.1',
    '[::1]:80',
    '10.1.2.3:8080',
    'rebound.example',
    '127.0.0.1.rebound.example',
    'localhost.rebound.example',
  ];
  const askAll = (url: string) => Promise.all(hosts.map((host) => askWithHost(url, host)));
  expect(await askAll(`${open.url}/api/v1/results`)).toEqual([200, 200, 200, 403, 403, 403, 403]);
  expect(await askAll(`${guarded.url}/api/v1/results`)).toEqual([200, 200, 200, 200, 403, 403, 403]);
  expect(await askWithHost(`${open.url}/`, 'rebound.example')).toBe(403);
});

test('answers and errors have a strict Content-Security-Policy, and are not cached', async () => {
  const { request } = await startServedFleet();
  for (const path of ['/results', '/results?limit=0', '/nothing']) {
    expect(Object.fromEntries((await request(path)).headers)).toMatchObject({
      'content-security-policy': expect.stringMatching(/^default-src 'none'; script-src 'self'; (?!.*unsafe)/),
      'x-content-type-options': 'nosniff',
      'cache-control': 'no-store',
    });
  }
});

test('it works as a Redis user who may only read', async () => {
  const { redis, submit } = await startServedFleet();
  await (await submit('p', ['a']))(found([pod('shop', 'web')]));
  const raw = new Redis(redis.url);
  onTestFinished(() => raw.disconnect());
  await raw.call('ACL', 'SETUSER', 'reader', 'on', '>pw', '~*', '+@read', '+@connection');
  const { get, follow } = await serveFleet(redis.url.replace('//', '//reader:pw@'));
  expect((await get('/overview')).total.findings).toBe(1);
  expect((await get('/matches')).matches).toHaveLength(1);
  expect((await get('/trend')).points).toHaveLength(1);
  expect(await get('/workers')).toMatchObject({ workers: [], pools: [{ clusters: 1 }] });
  const { received } = await follow();
  await eventually(() => received.length === 1);
});
