import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { mapConcurrently } from '../../src/async/concurrency.ts';
import { splitIntoBatches } from '../../src/store/commands.ts';
import { ROOT } from '../../test/support/cli.ts';
import type { TestCluster } from '../../test/support/cluster.ts';
import { tempDir } from '../../test/support/temp.ts';

export const PODS = 10_000;
const NAMESPACES = Array.from({ length: 50 }, (_, index) => `ns-${index}`);
export const POLICY_FILE = join(import.meta.dirname, 'pod-hygiene.lua');
export const POLICY = readFileSync(POLICY_FILE, 'utf8');

/** The Pods as etcd holds them. Making them through the API server takes minutes, so they are kept for later runs. */
const STORED = join(ROOT, '.cache/bench/stored-pods.json');

export function makePodsFile(): string {
  const file = join(tempDir(), 'pods.json');
  execFileSync(process.execPath, [join(import.meta.dirname, 'make-pods.mjs'), `${PODS}`, file]);
  return file;
}

/** What the policy matches, worked out without Lua, in the form of `summary`. */
export function expectedMatches(file: string): string[] {
  const messageOf = ({ spec, status }: any): string | undefined =>
    [
      ...spec.containers.flatMap(({ name, image, resources }: any) => [
        image.endsWith(':latest') && `container ${name} uses latest`,
        !resources.limits && `container ${name} has no limits`,
      ]),
      ...status.containerStatuses.map(({ restartCount }: any) => restartCount > 20 && `restarts: ${restartCount}`),
    ].findLast(Boolean);
  const verdicts = JSON.parse(readFileSync(file, 'utf8')).items.map((pod: any) => ({
    ...pod.metadata,
    message: messageOf(pod),
  }));
  return summary(verdicts.filter(({ message }: any) => message));
}

export const summary = (matches: { name: string; message?: string }[] = []) =>
  matches.map(({ name, message }) => `${name}: ${message}`).sort();

type Cluster = TestCluster & { etcd: string };

async function etcd(cluster: Cluster, call: string, body: object) {
  const response = await fetch(`${cluster.etcd}/v3/kv/${call}`, { method: 'POST', body: JSON.stringify(body) });
  if (!response.ok) throw new Error(`etcd: ${await response.text()}`);
  return (await response.json()) as any;
}

async function createPods(cluster: Cluster, file: string) {
  const { items } = JSON.parse(readFileSync(file, 'utf8'));
  await mapConcurrently(items, 8, async ({ metadata: { name, namespace, labels }, spec, status }: any) => {
    const pod = { apiVersion: 'v1', kind: 'Pod', metadata: { name, namespace, labels }, spec };
    await cluster.request('POST', `/api/v1/namespaces/${namespace}/pods`, pod);
    await cluster.patch(pod, { status }, 'status');
  });
  // etcd's gateway answers with at most 4 MB.
  const ranges = await mapConcurrently(NAMESPACES, 1, (name) =>
    etcd(cluster, 'range', { key: btoa(`/registry/pods/${name}/`), range_end: btoa(`/registry/pods/${name}0`) }),
  );
  mkdirSync(join(STORED, '..'), { recursive: true });
  writeFileSync(STORED, JSON.stringify(ranges.flatMap(({ kvs }) => kvs)));
}

/** Stores the Pods once more, with `prefix`, which has two letters, in place of the `ns` of their namespaces. */
export async function copyPods(cluster: Cluster, prefix: string) {
  const rename = (encoded: string) => btoa(atob(encoded).replace(/ns(?=-\d)/, prefix));
  for (const batch of splitIntoBatches<any>(JSON.parse(readFileSync(STORED, 'utf8')), 100)) {
    const success = batch.map(({ key, value }) => ({ requestPut: { key: rename(key), value: rename(value) } }));
    await etcd(cluster, 'txn', { success });
  }
}

export async function loadPods(cluster: Cluster, file: string) {
  for (const name of NAMESPACES) await cluster.apply({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } });
  await (existsSync(STORED) ? copyPods(cluster, 'ns') : createPods(cluster, file));
}
