import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { cluster } from '../../support/cluster.ts';
import { namesOf, startFleet } from '../../support/fleet.ts';
import { dumpRedis } from '../../support/scan.ts';
import { contentOf, KEY, resigned, restore, tryRestore } from '../../support/snapshot.ts';
import { tempFile } from '../../support/temp.ts';

// Users keep files like this one. It is never written again, and every later release has to restore it.
const FORMAT_1 = join(import.meta.dirname, 'format-1.json');

const saved = (type: string): any[] =>
  contentOf(FORMAT_1)
    .spec.gardener.filter((it: any) => it.type === type)
    .map((it: any) => it.data);

test('a snapshot of format 1 restores its objects, Secret, state and records', async () => {
  const fleet = await startFleet({ contexts: () => ({ prod: {}, old: {} }) });
  const { client } = fleet;
  const keyFile = tempFile('key', `${KEY.MOONSIEVE_SNAPSHOT_KEY}\r\n`);
  const ran = await tryRestore(fleet, [FORMAT_1, '--cluster', 'prod', '--key-file', keyFile], {});
  expect(ran).toMatchObject({ code: 0, stderr: '' });
  const namespace = 'format-1';
  expect(await cluster.get({ apiVersion: 'v1', kind: 'Secret', metadata: { namespace, name: 'login' } })).toMatchObject(
    {
      type: 'kubernetes.io/basic-auth',
      immutable: true,
      data: { password: btoa('example') },
      metadata: { annotations: { note: 'sealed too' } },
    },
  );
  const network = { apiVersion: 'format-1.test/v1', kind: 'Network', metadata: { namespace, name: 'main' } };
  expect((await cluster.get(network)).status.state).toEqual({ vpc: 'vpc-1' });

  await fleet.worker({ allowWrites: true });
  const [action, selection, set] = saved('definition').map(({ document }) => document);
  const results = await Promise.all([action, selection, set].map((it) => client.submit(it, { wait: true })));
  const essence = ({ status, hash, resultHash }: any) => [status, hash, resultHash];
  expect(results.flat().map(essence)).toEqual(saved('result').map(({ result }) => essence(result)));
  expect(await fleet.feed()).toEqual([]);
  await client.submit(action, { clusters: ['old'], wait: true });
  await client.submit({ ...set, spec: { ...set.spec, resources: set.spec.resources.slice(0, 1) } }, { wait: true });
  const { items } = await cluster.request('GET', `/api/v1/namespaces/${namespace}/configmaps`);
  expect(namesOf(items.map(({ metadata }: any) => metadata))).toEqual(['a']);
});

test('without --cluster, its records are restored as they were, and need no key', async () => {
  const fleet = await startFleet();
  const { stderr } = await tryRestore(fleet, [FORMAT_1], {});
  expect(stderr).toBe('warning: only the records are restored: add --cluster for the 5 objects\n');
  expect(await fleet.client.status()).toMatchObject(saved('result').map(({ result }) => result));
  expect((await restore(fleet, FORMAT_1)).rows.every((row) => row.includes(' Kept '))).toBe(true);
  expect(fleet.proxy.requests()).toEqual([]);
});

test('a bad file or key is refused before Redis or the cluster hears of it', async () => {
  const fleet = await startFleet();
  const text = readFileSync(FORMAT_1, 'utf8');
  const cases: [file: string, env: Record<string, string>, message: string][] = [
    [tempFile('cut.json', text.slice(0, -200)), KEY, 'cut short'],
    [
      resigned(FORMAT_1, (it) => it.replace('"type":"action"', '"type":"other"')),
      KEY,
      'type is not as format 1 has it',
    ],
    [FORMAT_1, { MOONSIEVE_SNAPSHOT_KEY: 'another key altogether' }, 'the key is not the one'],
    [FORMAT_1, { MOONSIEVE_SNAPSHOT_KEY: 'short' }, 'shorter than 16 bytes'],
    [FORMAT_1, {}, 'Secret format-1/login is encrypted: pass --key-file'],
  ];
  for (const [file, env, message] of cases) {
    const ran = await tryRestore(fleet, [file, '--cluster', 'prod'], env);
    expect(ran).toEqual({ code: 2, stdout: '', stderr: expect.stringContaining(message) });
  }
  expect([fleet.proxy.requests(), await dumpRedis(fleet.redis.url)]).toEqual([[], '[]']);
});
