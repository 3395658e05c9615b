import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { readReceiversFile } from '../../../src/notify/receivers-file.ts';
import { cli } from '../../support/cli.ts';
import { tempDir, tempFile } from '../../support/temp.ts';

const URL = 'https://hooks.example.com/T0/s3cr3t';
const KEY = `whsec_${btoa('s3cr3t-of-twenty-four-by')}`;

function write(...fields: string[]) {
  const text = `receivers:\n  - name: team\n${fields.map((line) => `    ${line}\n`).join('')}`;
  const files = { 'notify.yaml': text, url: `${URL}\r\n`, urls: `${URL}\n${URL}\n`, key: `${KEY}\n`, empty: '' };
  return join(tempDir(files), 'notify.yaml');
}

test('a receiver has its URL and key from files beside it, and the defaults', async () => {
  const [receiver] = await readReceiversFile(write('type: webhook', 'urlFile: url', 'secretFile: key'));
  expect(receiver).toMatchObject({ name: 'team', route: {}, groupWaitMs: 30_000, resolveWaitMs: 300_000 });
  expect([receiver.url.href, receiver.keys.map(String)]).toEqual([URL, ['s3cr3t-of-twenty-four-by']]);
});

test("a URL may come from the environment, a wait may be zero, and a pack's name stands for its policies", async () => {
  vi.stubEnv('TEAM_HOOK', URL);
  onTestFinished(() => void vi.unstubAllEnvs());
  const file = write('type: slack', 'urlEnv: TEAM_HOOK', 'groupWait: 0s', 'match: {policies: [health]}');
  const [{ url, groupWaitMs, resolveWaitMs, route }] = await readReceiversFile(file);
  expect([url.href, groupWaitMs, resolveWaitMs]).toEqual([URL, 0, 15_000]);
  expect(route.policies).toContain('crash-looping-pods');
});

test('files that PowerShell wrote give the same receiver', async () => {
  const file = write('type: webhook', 'urlFile: url', 'secretFile: key');
  const expected = await readReceiversFile(file);
  for (const [name, text] of Object.entries({ url: URL, key: KEY })) {
    writeFileSync(join(file, '..', name), `\ufeff${text}\r\n`, 'utf16le');
  }
  expect(await readReceiversFile(file)).toEqual(expected);
});

test.each([
  [['type: email', `url: ${URL}`], ':3: receivers[0].type: "email" is not one of webhook, slack, alertmanager'],
  [['type: slack'], ':2: receivers[0].url: give exactly one of url, urlFile and urlEnv'],
  [['type: slack', `url: ${URL}`, 'urlFile: url'], ':5: receivers[0].urlFile: give exactly one'],
  [
    ['type: slack', 'url: hooks.example.com/s3cr3t'],
    ':4: receivers[0].url: is not one URL of the scheme http or https',
  ],
  [['type: slack', 'url: ftp://example.com/s3cr3t'], ':4: receivers[0].url: is not one'],
  [['type: slack', 'urlFile: urls'], ':4: receivers[0].urlFile: does not lead to one'],
  [['type: slack', 'urlFile: empty'], ':4: receivers[0].urlFile: does not lead to one'],
  [['type: slack', `urlFile: ${URL}`], ':4: receivers[0].urlFile: the file that it names cannot be read: no such file'],
  [['type: slack', `urlEnv: ${URL}`], ':4: receivers[0].urlEnv: the environment variable that it names is not set'],
  [[`type: ${URL}`], ':3: receivers[0].type: "[hidden]'],
  [['type: slack', `${URL}: yes`], ':4: [hidden] unknown field'],
  [['type: slack', 'example.com/s3cr3t: yes'], ':4: [hidden] unknown field'],
  [['type: slack', `url: "${URL}`], ':4: invalid YAML'],
  [['type: slack', `url: ${URL}`, `url: ${URL}`], ':5: this key is given twice'],
  [
    ['type: webhook', `url: ${URL}`, `secretFile: ${KEY}`],
    ':5: receivers[0].secretFile: the file that it names cannot',
  ],
  [['type: webhook', `url: ${URL}`, 'secretFile: url'], ':5: receivers[0].secretFile: the file must hold keys'],
  [['type: webhook', `url: ${URL}`, 'secretFile: empty'], ':5: receivers[0].secretFile: the file must hold keys'],
  [['type: webhook', `url: ${URL}`, 'secretFile:'], ':5: receivers[0].secretFile'],
  [['type: slack', `url: ${URL}`, 'secretFile: key'], ':5: receivers[0].secretFile: is only for webhook'],
  [['type: slack', `url: ${URL}`, 'groupWait: 30'], ':5: receivers[0].groupWait: "30" is not a duration such as'],
  [['type: slack', `url: ${URL}`, 'groupWait: soon'], ':5: receivers[0].groupWait: "soon" is not a duration'],
  [['type: slack', `url: ${URL}`, 'match:', '  severity: urgent'], ':6: receivers[0].match.severity: "urgent" is not'],
  [['type: slack', `url: ${URL}`, 'match:', '  namespace: shop'], ':6: receivers[0].match.namespace: unknown field'],
  [['type: slack', `url: ${URL}`, 'match: {clusters: []}'], ':5: receivers[0].match.clusters: is empty'],
])('%j is refused by its line, and no URL or key is quoted', async (fields, message) => {
  const error = await readReceiversFile(write(...fields)).catch((error) => error);
  expect(error).toMatchObject({ reason: 'Invalid', message: expect.stringContaining(`notify.yaml${message}`) });
  expect(error.stack).not.toMatch(/s3cr3t|example\.com|czNjcjN0/);
  expect(error.cause).toBeUndefined();
});

test.each([
  ['', ':1: is empty'],
  ['receivers: []\n---\nreceivers: []\n', ':3: put all receivers in one document'],
  [`receivers:\n${`- {name: a, type: slack, url: "${URL}"}\n`.repeat(2)}`, ':3: receivers[1].name: another receiver'],
])('the file %j is refused', async (text, message) => {
  await expect(readReceiversFile(tempFile('notify.yaml', text))).rejects.toThrow(`notify.yaml${message}`);
});

test('a bad file stops the worker before it connects to anything', async () => {
  const notify = write('type: slack', `url: ${URL}`, 'groupwait: 1s');
  const { code, stderr } = await cli(['worker', '--redis', 'redis://127.0.0.1:1', '--notify', notify]);
  expect([code, stderr]).toEqual([2, expect.stringContaining('notify.yaml:5: receivers[0].groupwait: unknown field')]);
});
