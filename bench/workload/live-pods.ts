import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { mapConcurrently } from '../../src/async/concurrency.ts';
import { splitIntoBatches } from '../../src/store/commands.ts';
import { ROOT } from '../../test/support/cli.ts';
import { startCluster, type TestCluster } from '../../test/support/cluster.ts';
import { readPods } from './pods.ts';

// Puts the workload on a cluster. Making it through the API server takes minutes, so what etcd then holds is kept for
// later runs, and is written straight to etcd for each further copy.

type Cluster = TestCluster & { etcd: string };

const NAMESPACES = Array.from({ length: 50 }, (_, index) => `ns-${index}`);

/** A few of the workload's Pods are privileged. */
export const startPodCluster = () => startCluster({ args: ['--allow-privileged'] });

async function callEtcd(cluster: Cluster, call: string, body: object) {
  const response = await fetch(`${cluster.etcd}/v3/kv/${call}`, { method: 'POST', body: JSON.stringify(body) });
  if (!response.ok) throw new Error(`etcd: ${await response.text()}`);
  return (await response.json()) as any;
}

async function readStored(cluster: Cluster, resources: string[]) {
  const folders = resources.flatMap((resource) => NAMESPACES.map((name) => `/registry/${resource}/${name}`));
  // etcd's gateway answers with at most 4 MB.
  const ranges = await mapConcurrently(folders, 1, (folder) =>
    callEtcd(cluster, 'range', { key: btoa(`${folder}/`), range_end: btoa(`${folder}0`) }),
  );
  return ranges.flatMap(({ kvs = [] }) => kvs);
}

/** Returns a function that stores the objects once more, with a prefix of two letters in place of the `ns` of their namespaces. */
async function loadObjects(
  cluster: Cluster,
  objects: object[],
  resources: string[],
  create: (object: any) => Promise<unknown>,
) {
  const digest = createHash('sha256').update(JSON.stringify(objects)).digest('hex');
  const file = join(ROOT, `.cache/bench/${digest.slice(0, 16)}.json`);
  async function copy(prefix: string) {
    // In a key a slash comes before the namespace, and in protobuf its length.
    const rename = (encoded: string) => btoa(atob(encoded).replace(/(?<![\w-])ns(?=-\d)/, prefix));
    for (const batch of splitIntoBatches<any>(JSON.parse(readFileSync(file, 'utf8')), 100)) {
      const success = batch.map(({ key, value }) => ({ requestPut: { key: rename(key), value: rename(value) } }));
      await callEtcd(cluster, 'txn', { success });
    }
  }
  if (existsSync(file)) await copy('ns');
  else {
    await mapConcurrently(objects, 8, create);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, JSON.stringify(await readStored(cluster, resources)));
  }
  return copy;
}

export async function loadPods(cluster: Cluster, file: string) {
  for (const name of NAMESPACES) await cluster.apply({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } });
  return loadObjects(cluster, readPods(file), ['pods'], async ({ metadata, spec, status }) => {
    const { name, namespace, labels, annotations, ownerReferences } = metadata;
    const pod = {
      apiVersion: 'v1',
      kind: 'Pod',
      metadata: { name, namespace, labels, annotations, ownerReferences },
      spec,
    };
    await cluster.request('POST', `/api/v1/namespaces/${namespace}/pods`, pod);
    await cluster.patch(pod, { status }, 'status');
  });
}

/** Adds the ServiceAccounts and claims that the Pods use, and a Service for every fifth application. */
export function loadNeighbours(cluster: Cluster, file: string) {
  const objects = readPods(file).flatMap(({ metadata: { namespace, labels }, spec }) => {
    const make = (kind: string, name: string, own?: object) => ({
      apiVersion: 'v1',
      kind,
      metadata: { namespace, name },
      spec: own,
    });
    const claims = spec.volumes.flatMap((it: any) => it.persistentVolumeClaim?.claimName ?? []);
    const claimSpec = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };
    const serviceSpec = { clusterIP: 'None', selector: { app: labels.app }, ports: [{ port: 80, targetPort: 'http' }] };
    return [
      make('ServiceAccount', spec.serviceAccountName),
      ...claims.map((name: string) => make('PersistentVolumeClaim', name, claimSpec)),
      ...(/[05]$/.test(labels.app) ? [make('Service', labels.app, serviceSpec)] : []),
    ];
  });
  const distinct = [...new Map(objects.map((object) => [JSON.stringify(object), object])).values()];
  return loadObjects(cluster, distinct, ['serviceaccounts', 'persistentvolumeclaims', 'services/specs'], cluster.apply);
}

/** Returns how many pages of Pods the API server has served. */
export async function countPodPages(cluster: Cluster): Promise<number> {
  const metrics: string = await cluster.request('GET', '/metrics');
  const counts = metrics.matchAll(/^apiserver_request_total\{.*resource="pods".*verb="LIST".*\} (\d+)$/gm);
  return [...counts].reduce((sum, [, count]) => sum + Number(count), 0);
}
