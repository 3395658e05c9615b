import { expect, test } from 'vitest';
import { cli, cliJson, ROOT, startNode } from '../support/cli.ts';
import { cluster } from '../support/cluster.ts';
import { eventually } from '../support/eventually.ts';
import { startFleet } from '../support/fleet.ts';
import { badMaps, jsonLines, readSarifRun } from '../support/gate.ts';
import { startProxy } from '../support/proxy.ts';
import { tempFile } from '../support/temp.ts';

const allPods = (namespace: string) =>
  badMaps('pods', { resourceSelectors: [{ version: 'v1', kind: 'Pod', namespace }] });

async function createPod(namespace: string, deployment: string, hash: string) {
  const name = `${deployment}-${hash}`;
  const ownerReferences = [{ apiVersion: 'apps/v1', kind: 'ReplicaSet', name, uid: name, controller: true }];
  const metadata = { namespace, name: `${name}-x`, labels: { 'pod-template-hash': hash }, ownerReferences };
  return cluster.apply({ apiVersion: 'v1', kind: 'Pod', metadata, spec: { containers: [{ name: 'a', image: 'a' }] } });
}

test('the JSON of status is a baseline for the live cluster, also after a rollout', async () => {
  const { client, redis, kubeconfig, workerProcess } = await startFleet();
  const namespace = await cluster.namespace();
  const [old] = await Promise.all([createPod(namespace, 'web', 'old'), workerProcess()]);
  await client.submit([allPods(namespace) as any], { clusters: ['prod'], wait: true });
  const baseline = tempFile('baseline.json', (await cliJson(['status', '--redis', redis.url])).stdout);
  const policy = tempFile('policy.json', jsonLines(allPods(namespace)));
  const flags = ['--kubeconfig', kubeconfig, '--cluster', 'prod', '--fail-on', 'low', '--baseline', baseline];
  const gate = async (...more: string[]) => {
    const ran = await cli(['select', policy, ...flags, ...more, '-o', 'sarif']);
    return { ...ran, ...readSarifRun(ran.stdout) };
  };
  const before = await gate();

  await Promise.all([cluster.delete(old), createPod(namespace, 'web', 'new')]);
  const after = await gate();
  expect(after).toMatchObject({ code: 0, stderr: expect.stringContaining('excused 1 match, and 0 of its entries') });
  expect(after.results).toMatchObject([
    {
      partialFingerprints: before.results[0].partialFingerprints,
      locations: [
        { physicalLocation: { artifactLocation: { uri: `moonsieve/clusters/prod/${namespace}/Pod/web-new-x` } } },
      ],
    },
  ]);

  await createPod(namespace, 'api', 'new');
  expect(await gate()).toMatchObject({ code: 3, stderr: expect.stringContaining(`Deployment ${namespace}/api`) });
  const incomplete = await gate('--cluster', 'unknown');
  expect([incomplete.code, incomplete.results[0].message.text]).toEqual([
    1,
    expect.stringMatching(/^pods on unknown: Failed/),
  ]);
});

const AS_TERMINAL = ['--import', 'data:text/javascript,process.stderr.isTTY = true'];

test.each(['select', 'query'])('%s counts the clusters that are done, on a terminal only', async (command) => {
  const [proxy, namespace] = await Promise.all([startProxy(), cluster.namespace()]);
  const kubeconfig = cluster.kubeconfig({ quick: {}, locked: { token: 'wrong' }, slow: { server: proxy.url } });
  const subject =
    command === 'select' ? [tempFile('policy.json', jsonLines(allPods(namespace)))] : ['pods', '-n', namespace];
  const args = [command, ...subject, '--all-clusters', '--kubeconfig', kubeconfig, '-o', 'csv'];
  const held = proxy.on('/pods', { hold: true });
  const { output, exited } = startNode([...AS_TERMINAL, `${ROOT}dist/workers/cli.js`, ...args]);
  await eventually(() => output.stderr.includes('2 of 3 clusters'));
  expect(output.stderr).not.toContain('3 of 3');
  held.release();
  const [onTerminal, piped] = await Promise.all([exited, cli(args)]);
  expect(onTerminal.stderr).toContain('3 of 3 clusters, 0 objects read\r\u001b[K');
  expect(onTerminal.stdout).toBe(piped.stdout);
  expect(piped.stdout + piped.stderr).not.toContain('of 3 clusters');
});
