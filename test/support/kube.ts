import { setTimeout as sleep } from 'node:timers/promises';
import { onTestFinished } from 'vitest';
import { type ClusterApi, Clusters, type ClustersOptions } from '../../src/kube/clusters.ts';
import type { MoonsieveError } from '../../src/model/errors.ts';
import type { KubeObject } from '../../src/model/object.ts';
import type { ListPage, ListQuery } from '../../src/model/source.ts';
import type { ControlPlane } from './control-plane.ts';
import { eventually } from './eventually.ts';

/** Clusters that are closed when the test ends. */
export function openClusters(kubeconfig: string | undefined, options: ClustersOptions = {}): Clusters {
  const clusters = new Clusters({ kubeconfig, ...options });
  onTestFinished(() => clusters.close());
  return clusters;
}

export const itemsOf = (page: ListPage): any[] => JSON.parse(Buffer.from(page.json).toString()).items ?? [];

export async function pagesOf(api: ClusterApi, query: ListQuery, signal?: AbortSignal): Promise<ListPage[]> {
  const pages = [];
  for await (const page of api.list(query, signal)) pages.push(page);
  return pages;
}

/** The names that a list gives, as a consumer that honours `restarted` sees them. */
export async function namesOf(api: ClusterApi, query: ListQuery, signal?: AbortSignal): Promise<string[]> {
  const pages = await pagesOf(api, query, signal);
  const start = pages.findLastIndex(({ restarted }) => restarted);
  return pages.slice(Math.max(start, 0)).flatMap((page) => itemsOf(page).map(({ metadata }) => metadata.name));
}

export function failureOf(work: Promise<unknown>): Promise<MoonsieveError> {
  return work.then(
    (value) => Promise.reject(new Error(`expected a failure, but got ${JSON.stringify(value)}`)),
    (error) => error,
  );
}

/** Restarts the API server, repeats each question until it is ready again, and returns the reasons of their failures. */
export async function askDuringRestart(plane: ControlPlane, questions: (() => Promise<unknown>)[]): Promise<string[]> {
  const reasons = new Set<string>();
  let isRestarting = true;
  async function keepAsking(ask: () => Promise<unknown>) {
    while (isRestarting) {
      await ask().catch((error) => reasons.add(error.reason ?? error.message));
      await sleep(1);
    }
  }
  await Promise.all([...questions.map(keepAsking), plane.restart().finally(() => (isRestarting = false))]);
  return [...reasons];
}

/** Lists, then watches from there until the test ends. `seen` fills with `ADDED name` and the like. */
export async function follow(api: ClusterApi, query: ListQuery, from?: string) {
  // The list is repeated if it fails, because a deadline that is short for the watch's sake applies to it too.
  const resourceVersion = from ?? (await eventually(() => pagesOf(api, query)))[0]?.resourceVersion ?? '';
  const controller = new AbortController();
  const seen: string[] = [];
  const objects: KubeObject[] = [];
  async function run() {
    for await (const batch of api.watch(query, resourceVersion, controller.signal)) {
      seen.push(...batch.map(({ type, object }) => `${type} ${object.metadata?.name}`));
      objects.push(...batch.map(({ object }) => object));
    }
    return 'expired';
  }
  const ended = run().catch((error: MoonsieveError) => error.reason);
  return { seen, objects, ended, stop: () => controller.abort() };
}
