import { isDeepStrictEqual } from 'node:util';
import { mapConcurrently } from '../../src/async/concurrency.ts';
import type { Result } from '../../src/client/index.ts';
import { formatClusterId } from '../../src/model/cluster.ts';
import { readyOf } from '../support/controller.ts';
import { DECLARED_CLUSTERS, type Definitions } from './definitions.ts';
import type { Objects } from './objects.ts';
import { CLUSTERS, PATIENCE_MS, type Rig } from './rig.ts';

// Each check gives its complaints, and none if it holds.

export const describeTarget = ({ name, cluster }: Pick<Result, 'name' | 'cluster'>) =>
  `${name} on ${formatClusterId(cluster)}`;
export const differs = (what: string, found: unknown, expected: unknown) =>
  isDeepStrictEqual(found, expected) ? [] : [`${what}: ${JSON.stringify(found)}, not ${JSON.stringify(expected)}`];

/**
 * Only reads Redis, so that it cannot wake anything that has stalled. The count of listed objects is compared too, since
 * it alone shows whether a result has caught up with the deletion of an object that did not match.
 */
export async function checkSettled({ client }: Rig, { matching, spent }: Objects, { targets }: Definitions) {
  const all = await client.status();
  const results = all.filter(({ kind }) => kind !== 'Action');
  const counts: Record<string, number> = {};
  for (const { name } of results) counts[name] = (counts[name] ?? 0) + 1;
  const complaints = results.flatMap((result) => {
    const { name, kind, status, reason, failureMessage, matches = [] } = result;
    if (status !== 'Provisioned')
      return `${describeTarget(result)} is ${status} ${reason ?? ''} ${failureMessage ?? ''}`;
    if (kind === 'SyncSet') return [];
    const show = (object: string, note?: string | number) => (name === 'aggregated' ? object : `${object}=${note}`);
    const truth = [...matching].map(([object, note]) => show(object, note));
    // The aggregated selection has a label filter, so it lists only the objects that match.
    const listed = matching.size + (name === 'aggregated' ? 0 : spent.length);
    return [
      ...differs(describeTarget(result), matches.map((it) => show(it.name, it.message)).sort(), truth.sort()),
      ...differs(`the listed count of ${describeTarget(result)}`, result.counts?.listed, listed),
    ];
  });
  const overdue = all.filter((it) => it.overdue).map((result) => `${describeTarget(result)} is overdue`);
  return [...complaints, ...overdue, ...differs('results', counts, targets)];
}

/** Compares the status of the Selection and the SyncSet that are custom resources with the truth. */
export async function checkResources({ plane }: Rig, { matching }: Objects, definitions: Definitions) {
  const { selection, syncSet } = definitions.resources();
  const clusters = DECLARED_CLUSTERS.length;
  const complaints: string[] = [];
  for (const resource of [selection, syncSet]) {
    const { metadata, status = {} } = await plane.get(resource);
    const compare = (field: string, found: unknown, expected: unknown) =>
      complaints.push(...differs(`${field} of the resource ${metadata.name}`, found, expected));
    compare('observedGeneration', status.observedGeneration, metadata.generation);
    compare('Ready', `${readyOf(status)?.status} ${readyOf(status)?.reason}`, 'True Provisioned');
    compare('the clusters', [status.clusters, status.provisioned, status.failed], [clusters, clusters, 0]);
    if (resource === selection) compare('matched', status.matched, matching.size * clusters);
    else {
      const tracked = status.inventory?.flatMap(({ objects }: any) =>
        objects.map((it: any) => `${it.namespace}/${it.name}`),
      );
      const expected = DECLARED_CLUSTERS.flatMap((cluster) =>
        definitions.declaredWanted().map((name) => `${cluster}/${name}`),
      );
      compare('the inventory', tracked?.sort(), expected.sort());
    }
  }
  return complaints;
}

export async function checkAgainstSelect({ client }: Rig, { selections }: Definitions) {
  const complaints: string[] = [];
  const stored = (await client.status()).filter(({ kind }) => kind === 'Selection');
  await mapConcurrently(stored, 8, async (result) => {
    const definition = selections[result.name as keyof typeof selections];
    const fresh = await client.select(definition as never, { cluster: result.cluster, timeoutMs: PATIENCE_MS });
    const answer = ({ status, matches, resultHash, counts }: Result) => ({
      status,
      matches: matches?.map(({ since: _since, ...match }) => match),
      resultHash,
      counts,
    });
    complaints.push(...differs(describeTarget(result), answer(result), answer(fresh)));
  });
  return complaints;
}

export async function checkFeed({ client, feed }: Rig, { stopped }: Objects) {
  const complaints: string[] = [];
  const replays = new Map<string, { notes: Map<string, string | undefined>; gone: Set<string> }>();
  for (const event of (await feed()).filter(({ kind }) => kind !== 'Action')) {
    const target = describeTarget(event);
    const { notes, gone } = replays.get(target) ?? { notes: new Map(), gone: new Set() };
    replays.set(target, { notes, gone });
    const complain = (name: string, what: string) => complaints.push(`${event.time} ${target}: ${name} ${what}`);
    for (const { name } of event.removed) {
      if (!notes.delete(name)) complain(name, 'was removed without being there');
      if (event.type === 'Removed' && event.name === 'visiting') continue;
      gone.add(name);
      if ((stopped.get(name) ?? Infinity) > Date.parse(event.time)) complain(name, 'was removed while it matched');
    }
    for (const { name, message } of event.added) {
      if (notes.has(name) || gone.has(name)) complain(name, 'was added again');
      notes.set(name, message);
    }
    for (const { name, message } of event.changed) {
      if (!(Number(message) > Number(notes.get(name)))) complain(name, `went from ${notes.get(name)} to ${message}`);
      notes.set(name, message);
    }
  }
  const results = (await client.status()).filter(({ kind }) => kind !== 'Action');
  const current = new Map(results.map((result) => [describeTarget(result), result.matches ?? []]));
  for (const target of new Set([...current.keys(), ...replays.keys()])) {
    const stored = (current.get(target) ?? []).map(({ name, message }) => [name, message]);
    const replayed = Object.fromEntries(replays.get(target)?.notes ?? []);
    complaints.push(...differs(`the replay of ${target}`, replayed, Object.fromEntries(stored)));
  }
  return complaints;
}

export async function checkClusters({ client, plane }: Rig, { wanted, declaredWanted, wrongDeletes }: Definitions) {
  const { items } = await plane.request('GET', '/api/v1/configmaps');
  const toContents = (names: string[]) => names.map((name) => [name, names.join()]);
  const live = CLUSTERS.flatMap((name) => {
    const declared = DECLARED_CLUSTERS.includes(name) ? toContents(declaredWanted()) : [];
    const expected = Object.fromEntries([['bystander', ''], ...toContents(wanted()), ...declared]);
    const own = items.filter(({ metadata }: any) => metadata.namespace === name);
    const found = Object.fromEntries(own.map(({ metadata, data }: any) => [metadata.name, data?.content ?? '']));
    return differs(`the objects of ${name}`, found, expected);
  });
  const tracked = (await client.status('lasting')).flatMap((result) =>
    differs(
      `the inventory of ${describeTarget(result)}`,
      result.inventory?.map(({ name }) => name).sort(),
      wanted().sort(),
    ),
  );
  return [...wrongDeletes.map((path) => `${path} was pruned while it was wanted`), ...live, ...tracked];
}
