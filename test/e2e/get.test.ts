import { expect, test } from 'vitest';
import { cli, cliJson } from '../support/cli.ts';
import { startFleet } from '../support/fleet.ts';
import { tempFile } from '../support/temp.ts';
import { ours } from '../support/writes.ts';

const DEFINITIONS = '{moonsieve}:store:definitions';
const SECRET = {
  apiVersion: 'v1',
  kind: 'Secret',
  metadata: { namespace: 'a', name: 'db' },
  stringData: { a: 'correct-horse' },
};

async function start() {
  const fleet = await startFleet();
  const raw = fleet.openRedis();
  return {
    ...fleet,
    run: (...args: string[]) => cli([...args, '--redis', fleet.redis.url]),
    rewrite: async (id: string, fields: object) => {
      const record = JSON.parse((await raw.hget(DEFINITIONS, id)) ?? '');
      await raw.hset(DEFINITIONS, id, JSON.stringify({ ...record, ...fields }));
    },
  };
}

test('what get prints can be submitted again, and keeps its hash', async () => {
  const { client, redis, run, rewrite, selection, selector } = await start();
  const script = tempFile('lua.lua', 'function evaluate()\n  goto done\n  ::done::\n  return {matching = true}\nend\n');
  await run('submit', script, '--kind', 'v1/Pod', '--cluster', 'prod');
  const data = { on: 'on', mode: '0644', n: '1_000', text: 'a\u001b[2J\u009b\u202eb\n' };
  const resources = [{ apiVersion: 'v1', kind: 'ConfigMap', metadata: { namespace: 'a', name: 'b' }, data }];
  await client.submit([ours('SyncSet', { resources }, { name: 'set' }), selection('bare')], { clusters: ['prod'] });
  await rewrite('Selection/bare', { document: selector() });
  const listHashes = (results: { name: string; hash: string }[]) => results.map(({ name, hash }) => [name, hash]);
  const before = listHashes(await client.status());

  const printed = await Promise.all(['bare', 'lua', 'set'].map((name) => run('get', name)));
  const yaml = printed.map(({ stdout }) => stdout).join('---\n');
  expect(yaml).toMatch(/^[ -~\n]+$/);
  const again = await cliJson(['submit', tempFile('got.yaml', yaml), '--redis', redis.url]);
  expect([before.length, listHashes(again.results)]).toEqual([3, before]);
  expect(JSON.parse((await run('get', 'SyncSet/set', '-o', 'json')).stdout).spec.resources).toEqual(resources);
});

test("get shows no Secret's value, and the outline that it prints cannot replace the definition", async () => {
  const { run, rewrite } = await start();
  const set = ours('SyncSet', { resources: [SECRET], resourceApplyMode: 'Sync' });
  const key = ['--secret-key-file', tempFile('secret.key', 'a key that only this test uses')];
  await run('submit', tempFile('set.yaml', JSON.stringify(set)), ...key);
  const got = await run('get', 'x');
  expect(got).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('kind: SyncSet'),
    stderr: expect.stringContaining('x is encrypted'),
  });
  expect(got.stdout).not.toMatch(/horse|stringData/);
  const resubmitted = await run('submit', tempFile('got.yaml', got.stdout), ...key);
  expect(resubmitted).toMatchObject({ code: 2, stderr: expect.stringContaining('encrypted') });

  await rewrite('SyncSet/x', { document: set });
  expect(await run('get', 'x')).toMatchObject({ code: 2, stdout: '', stderr: expect.stringContaining('unencrypted') });
});

test('get fails by name for a definition that is unknown, removed or unreadable, and status lists the last', async () => {
  const { client, run, rewrite, selection } = await start();
  await client.submit([
    selection('removed', {}, { clusters: ['prod'] }),
    selection('newer', {}, { clusterSelector: 'a=b' }),
  ]);
  await Promise.all([client.remove('removed'), rewrite('Selection/newer', { version: 99 })]);
  const [status, ...runs] = await Promise.all([
    run('status'),
    ...['unknown', 'removed', 'newer'].map((name) => run('get', name)),
  ]);
  const said = [/no definition is called unknown/, /removed has been removed/, /newer cannot be read.*format 99/];
  expect(runs).toEqual(said.map((pattern) => ({ code: 2, stdout: '', stderr: expect.stringMatching(pattern) })));
  expect(status).toMatchObject({ code: 1, stdout: expect.stringMatching(/^newer +\(none\) +- +UnsupportedFormat/m) });
});
