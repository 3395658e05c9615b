import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { mapConcurrently } from '../src/async/concurrency.ts';
import { cliJson } from '../test/support/cli.ts';
import { tempDir } from '../test/support/temp.ts';
import { report, sideBySide, timed } from './measure.ts';
import { loadPods, startPodCluster } from './workload/live-pods.ts';
import { makePodsFile } from './workload/pods.ts';

const SERVICES = 1000;
const COPIES = 10;
const TARGET = { atMost: 12 };

const podsFile = makePodsFile();
const pods: any[] = JSON.parse(readFileSync(podsFile, 'utf8')).items;

const makeService = (namespace: string, name: string, app: string) => ({
  apiVersion: 'v1',
  kind: 'Service',
  metadata: { namespace, name },
  spec: { clusterIP: 'None', selector: { app } },
});

/** Runs the bundled policy through the CLI, and returns its time. `expected` has the orphans as namespace/name. */
async function timeSelect(args: string[], expected: string[]) {
  const { value, ms } = await timed(() => cliJson(['select', 'orphan-services', ...args]));
  expect(value.code).toBe(0);
  expect(value.results[0].matches.map((it: any) => `${it.namespace}/${it.name}`).sort()).toEqual(expected.toSorted());
  return ms;
}

function reportRatio(where: string, small: number, large: number) {
  const figures = `${(large / 1000).toFixed(1)} s against ${(small / 1000).toFixed(2)} s`;
  report(`Times as long for 10,000 Services and 100,000 Pods as for a tenth, ${where}`, figures, large / small, TARGET);
}

test('orphan-services on files, all in one namespace', async () => {
  const dir = tempDir();
  // Each copy has 900 applications with their Pods, and 100 Services that select none.
  const copies = Array.from({ length: COPIES }, (_, copy) => {
    const toApp = (index: number) => `app-${copy}-${index}`;
    const services = Array.from({ length: SERVICES }, (_, index) => makeService('shop', toApp(index), toApp(index)));
    const renamed = pods.map((pod, index) => {
      const labels = { ...pod.metadata.labels, app: toApp(index % 900) };
      return { ...pod, metadata: { ...pod.metadata, namespace: 'shop', name: `pod-${copy}-${index}`, labels } };
    });
    const file = join(dir, `copy-${copy}.json`);
    writeFileSync(file, JSON.stringify({ apiVersion: 'v1', kind: 'List', items: [...services, ...renamed] }));
    return { file, orphans: services.slice(900).map(({ metadata }) => `shop/${metadata.name}`) };
  });
  const run = (some: typeof copies) =>
    timeSelect(
      some.flatMap(({ file }) => ['--from', file]),
      some.flatMap(({ orphans }) => orphans),
    );
  const { small, large } = await sideBySide({ small: () => run(copies.slice(0, 1)), large: () => run(copies) });
  reportRatio('in files', small, large);
});

test('orphan-services on a live cluster', async () => {
  const cluster = await startPodCluster();
  onTestFinished(() => cluster.stop());
  const copyPods = await loadPods(cluster, podsFile);
  const running = new Set(pods.map(({ metadata }) => `${metadata.namespace}/${metadata.labels.app}`));
  const orphans: string[] = [];

  async function addServices(prefix: string) {
    const namespaces = Array.from({ length: 50 }, (_, index) => index);
    await mapConcurrently(namespaces, 8, async (index) => {
      const namespace = `${prefix}-${index}`;
      await cluster.apply({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } });
      for (let app = 0; app < SERVICES / namespaces.length; app++) {
        await cluster.apply(makeService(namespace, `app-${app}`, `app-${app}`));
        if (!running.has(`ns-${index}/app-${app}`)) orphans.push(`${namespace}/app-${app}`);
      }
    });
  }

  const run = () => timeSelect(['--kubeconfig', cluster.kubeconfig()], orphans);
  await addServices('ns');
  const { small } = await sideBySide({ small: run });
  for (let copy = 1; copy < COPIES; copy++) {
    await copyPods(`n${copy}`);
    await addServices(`n${copy}`);
  }
  const { large } = await sideBySide({ large: run });
  reportRatio('live', small, large);
});
