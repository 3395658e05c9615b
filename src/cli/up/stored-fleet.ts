import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '../../client/index.ts';
import { formatClusterId } from '../../model/cluster.ts';
import { definitionId } from '../../model/definition.ts';
import { groupBy } from '../../model/group-by.ts';
import type { DataFolder } from './data-folder.ts';
import type { FleetInputs } from './inputs.ts';

// Redis still holds what the last `up` was given. This file puts what this one is given in its place, and keeps what is
// true of both. What other commands have submitted or registered stays.

const POLL_MS = 100;
const REMOVAL_DEADLINE_MS = 5000;

const readLines = (file: string): string[] =>
  existsSync(file) ? readFileSync(file, 'utf8').split('\n').filter(Boolean) : [];

const writeLines = (file: string, lines: Iterable<string>): void =>
  writeFileSync(file, [...lines].join('\n'), { mode: 0o600 });

/** Forgets each cluster that is gone, or whose name now stands for another folder or server, and registers the new ones. */
async function replaceClusters(client: Client, { origins }: FleetInputs, originsFile: string): Promise<void> {
  const stored = new Map(readLines(originsFile).map((line) => [line.slice(line.indexOf(' ') + 1), line.split(' ')[0]]));
  for (const cluster of new Set([...stored.keys(), ...origins.keys()])) {
    if (stored.get(cluster) !== origins.get(cluster)) await client.removeCluster(cluster);
  }
  writeLines(
    originsFile,
    Array.from(origins, ([cluster, origin]) => `${origin} ${cluster}`),
  );
  const registered = new Set((await client.listClusters()).map(formatClusterId));
  for (const cluster of origins.keys()) if (!registered.has(cluster)) await client.addCluster(cluster);
}

/**
 * Returns the ids of the definitions that are no longer given. No worker may be running: a definition that is removed and
 * submitted again before one has acted keeps its matches and their `since`, and they are stale until it has run.
 */
export async function replaceStoredFleet(client: Client, inputs: FleetInputs, data: DataFolder): Promise<string[]> {
  await replaceClusters(client, inputs, data.originsFile);
  const given = inputs.policies.map(({ definition }) => definitionId(definition));
  const dropped = readLines(data.givenFile).filter((id) => !given.includes(id));
  for (const definition of await client.definitions()) {
    const { kind, namespace = '', name } = definition;
    const id = definitionId(definition);
    if (given.includes(id) || dropped.includes(id))
      await client.remove(`${kind}/${namespace}/${name}`, { summaries: true });
  }
  writeLines(data.givenFile, given);
  for (const group of groupBy(inputs.policies, ({ clusters }) => clusters.join('\0')).values()) {
    const documents = group.map(({ document }) => document);
    await client.submit(documents, { clusters: group[0].clusters, summaries: true });
  }
  return dropped;
}

/** Gives the worker a moment to clear away what is no longer given, so that the console does not open on it. */
export async function waitForRemovals(client: Client, dropped: readonly string[], signal: AbortSignal): Promise<void> {
  const deadline = performance.now() + REMOVAL_DEADLINE_MS;
  while (performance.now() < deadline && (await client.catalog()).some(({ id }) => dropped.includes(id))) {
    await sleep(POLL_MS, undefined, { signal });
  }
}
