import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '../../client/index.ts';
import { formatClusterId } from '../../model/cluster.ts';
import { definitionId } from '../../model/definition.ts';
import { groupBy } from '../../model/group-by.ts';
import type { FleetInputs } from './inputs.ts';

// Redis still holds what the last `up` ran. This file makes it hold what this one runs, and keeps what is true of both.

const POLL_MS = 100;
const REMOVAL_DEADLINE_MS = 5000;

/** Forgets each cluster that is gone, or whose name now stands for another folder or server, and registers the new ones. */
async function replaceClusters(client: Client, { origins }: FleetInputs, originsFile: string): Promise<void> {
  const stored = new Set(existsSync(originsFile) ? readFileSync(originsFile, 'utf8').split('\n') : []);
  const toLine = (cluster: string): string => `${origins.get(cluster)} ${cluster}`;
  const registered = (await client.listClusters()).map(formatClusterId);
  const targeted = (await client.summaries()).map(({ cluster }) => formatClusterId(cluster));
  const kept = new Set(registered.filter((cluster) => stored.has(toLine(cluster))));
  for (const cluster of new Set([...registered, ...targeted]))
    if (!kept.has(cluster)) await client.removeCluster(cluster);
  writeFileSync(originsFile, Array.from(origins.keys(), toLine).join('\n'), { mode: 0o600 });
  for (const cluster of origins.keys()) if (!kept.has(cluster)) await client.addCluster(cluster);
}

/**
 * Stores the inputs in place of whatever is stored. No worker may be running: a definition that is removed and submitted
 * again before one has acted keeps its matches and their `since`, and they are stale until it has run.
 */
export async function replaceStoredFleet(client: Client, inputs: FleetInputs, originsFile: string): Promise<void> {
  await replaceClusters(client, inputs, originsFile);
  for (const definition of await client.definitions()) {
    const { kind, namespace = '', name } = definition;
    await client.remove(`${kind}/${namespace}/${name}`, { orphan: true, forget: kind === 'Action', summaries: true });
  }
  for (const group of groupBy(inputs.policies, ({ clusters }) => clusters.join('\0')).values()) {
    const documents = group.map(({ document }) => document);
    await client.submit(documents, { clusters: group[0].clusters, summaries: true });
  }
}

/** Gives the worker a moment to clear away what is no longer wanted, so that the console does not open on it. */
export async function waitForRemovals(client: Client, { policies }: FleetInputs, signal: AbortSignal): Promise<void> {
  const wanted = new Set(policies.map(({ definition }) => definitionId(definition)));
  const deadline = performance.now() + REMOVAL_DEADLINE_MS;
  while (performance.now() < deadline && (await client.definitions()).some((it) => !wanted.has(definitionId(it)))) {
    await sleep(POLL_MS, undefined, { signal });
  }
}
