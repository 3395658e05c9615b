import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { cli, cliJson, ROOT } from '../support/cli.ts';
import { cluster } from '../support/cluster.ts';
import { startFleet } from '../support/fleet.ts';
import { tempDir } from '../support/temp.ts';

const EXAMPLE = /```yaml\n([^`]*)```/.exec(readFileSync(`${ROOT}docs/unused.md`, 'utf8'))?.[1] ?? '';

test("the manual's Action deletes only the ConfigMap that nothing uses", async () => {
  const { namespace, put, redis, worker } = await startFleet();
  await worker({ allowWrites: true });
  await Promise.all(['mounted', 'in-argument', 'long-forgotten'].map((name) => put(name)));
  await cluster.apply({
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { namespace, name: 'web' },
    spec: {
      containers: [{ name: 'app', image: 'nginx', args: ['--settings=in-argument'] }],
      volumes: [{ name: 'files', configMap: { name: 'mounted' } }],
    },
  });
  const submit = async (name: string, minAge: string) => {
    const text = EXAMPLE.replace('team-*', namespace).replace('30d', minAge).replace('tidy-configmaps', name);
    const args = ['submit', 'tidy.yaml', '--redis', redis.url, '--cluster', 'prod', '--wait'];
    expect(await cli(args, { cwd: tempDir({ 'tidy.yaml': text }) })).toMatchObject({ code: 0 });
    const { items } = await cluster.request('GET', `/api/v1/namespaces/${namespace}/configmaps`);
    return items.map(({ metadata }: any) => metadata.name);
  };
  expect(await submit('old-only', '30d')).toEqual(['in-argument', 'long-forgotten', 'mounted']);
  expect(await submit('any-age', '0s')).toEqual(['in-argument', 'mounted']);
});

test("unused-secrets prints nothing of a Secret's values", async () => {
  const value = 'correct-horse-battery';
  const encoded = Buffer.from(value).toString('base64');
  const annotations = { 'kubectl.kubernetes.io/last-applied-configuration': JSON.stringify({ stringData: { value } }) };
  const stdin = JSON.stringify([
    { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'old', annotations }, data: { value: encoded } },
    { apiVersion: 'v1', kind: 'Pod', metadata: { name: 'web' } },
  ]);
  const args = ['select', 'unused-secrets', '--from', '-'];
  const selected = await cliJson(args, { stdin });
  const explained = await cli([...args, '--explain', 'old'], { stdin });
  expect([selected.results[0].matches, explained.code]).toMatchObject([[{ name: 'old' }], 0]);
  const printed = [selected, explained].map(({ stdout, stderr }) => stdout + stderr).join();
  expect([value, encoded].filter((it) => printed.includes(it))).toEqual([]);
});
