import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { findProgram } from '../test/support/binaries.ts';
import { cli } from '../test/support/cli.ts';
import { cluster, uniqueName } from '../test/support/cluster.ts';
import { startFleet } from '../test/support/fleet.ts';
import { tempFile } from '../test/support/temp.ts';
import { report, sideBySide, timed } from './measure.ts';

const COUNT = 500;

const configMaps = (namespace: string) =>
  Array.from({ length: COUNT }, (_, index) => ({
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name: `cm-${index}`, namespace },
    data: { index: `${index}` },
  }));

test('500 ConfigMaps', async () => {
  const { workerProcess, redis, kubeconfig } = await startFleet({ contexts: () => ({ prod: {} }) });
  await workerProcess('--allow-writes');

  /** Times a whole command that creates them in a new namespace. */
  const creating = (documentOf: (items: object[]) => object, run: (file: string) => Promise<unknown>) => async () => {
    const namespace = await cluster.namespace();
    const file = tempFile('objects.json', JSON.stringify(documentOf(configMaps(namespace))));
    const { ms } = await timed(() => run(file));
    expect((await cluster.request('GET', `/api/v1/namespaces/${namespace}/configmaps`)).items).toHaveLength(COUNT);
    return ms;
  };
  const contenders = {
    ours: creating(
      (resources) => ({
        apiVersion: 'moonsieve.dev/v1',
        kind: 'SyncSet',
        metadata: { name: uniqueName('set') },
        spec: { resources, resourceApplyMode: 'Sync', interval: '500h' },
      }),
      (file) => cli(['submit', file, '--redis', redis.url, '--cluster', 'prod', '--wait']),
    ),
    theirs: creating(
      (items) => ({ apiVersion: 'v1', kind: 'List', items }),
      (file) => {
        const flags = ['--kubeconfig', kubeconfig, '--cache-dir', `${kubeconfig}.cache`];
        return promisify(execFile)(findProgram('kubectl') ?? 'kubectl', [
          'apply',
          '--server-side',
          '-f',
          file,
          ...flags,
        ]);
      },
    ),
  };
  await sideBySide(contenders, 1);
  const { ours, theirs } = await sideBySide(contenders);
  const figures = `${ours.toFixed(0)} ms against ${theirs.toFixed(0)} ms`;
  report('Times `kubectl apply --server-side`, `submit --wait` of 500 ConfigMaps', figures, ours / theirs, {
    atMost: 1,
  });
});
