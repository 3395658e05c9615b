import { expect, test } from 'vitest';
import { cli } from '../support/cli.ts';
import { pod } from '../support/served-fleet.ts';
import { connectToApi, startServerProcess } from '../support/server.ts';
import { found, startStoredFleet } from '../support/stored-fleet.ts';
import { tempFile } from '../support/temp.ts';

const REDIS = ['--redis', 'redis://127.0.0.1:1'];

test('serve listens on loopback, serves the API and the console, and ends on SIGTERM with a stream open', async () => {
  const { redis, submit } = await startStoredFleet();
  await (await submit('p', ['a']))(found([pod('shop', 'web')]));
  const server = await startServerProcess(['--redis', redis.url]);
  expect(server.url).toMatch(/^http:\/\/127\.0\.0\.1:\d+$/);
  const { get, follow } = connectToApi(server.url);
  expect((await get('/matches')).matches).toMatchObject([{ name: 'web' }]);

  const page = await fetch(`${server.url}/`);
  expect(page.headers.get('content-security-policy')).toContain("default-src 'none'");
  const [, script] = /src="(\/assets\/[^"]+)"/.exec(await page.text()) ?? [];
  const { status, headers } = await fetch(server.url + script);
  expect([status, headers.get('content-type')]).toEqual([200, expect.stringContaining('javascript')]);
  for (const path of ['/assets/none.js', '/assets/..%2f..%2f..%2fpackage.json', '/api/v2/results', '/v1/matches']) {
    expect([path, (await fetch(server.url + path)).status]).toEqual([path, 404]);
  }

  const taken = await cli(['serve', ...REDIS, '--listen', new URL(server.url).port]);
  expect(taken).toMatchObject({ code: 2, stderr: expect.stringContaining('address already in use') });
  await follow();
  const { code, stderr } = await server.kill('SIGTERM');
  expect([code, stderr.includes('"level":"error"')]).toEqual([0, false]);
});

test.each([
  [['--listen', '0.0.0.0:0'], 'listening on 0.0.0.0 needs --token-file'],
  [['--listen', '[::]:0'], 'listening on :: needs --token-file'],
  [['--listen', '0:0'], 'listening on 0 needs --token-file'],
  [['--allow-host', 'console.example'], '--allow-host needs --token-file'],
  [['--allow-host', 'https://console.example'], '--allow-host: is a list of DNS names'],
  [['--listen', '70000'], 'cannot listen on port 70000'],
  [['--token-file', 'missing.csv'], 'missing.csv: cannot be read'],
  [['--token-file', tempFile('tokens.csv', 'a,b\nc')], 'tokens.csv:2: it lacks a name'],
])('serve %j is refused', async (flags, message) => {
  expect(await cli(['serve', ...REDIS, ...flags])).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
});
