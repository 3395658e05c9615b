import type { DefinitionDocument, Result } from '../client/index.ts';
import { formatClusterId, parseClusterId } from '../model/cluster.ts';
import type { Failure } from '../model/result.ts';
import { type Inventories, inventoriesIn, mergeInventories } from './inventory.ts';
import { definitionName, definitionOf, documentOf } from './resource.ts';
import { clusterInfoOf, type Observation } from './status.ts';
import { type Handler, ORPHANED, REMOVED, refusalOf, type Visit } from './visit.ts';

interface State {
  results: Result[];
  /** Only of a SyncSet. */
  inventories?: Inventories;
  /** The clusters whose inventory Redis may lack. */
  owed: string[];
}

async function read({ client, registry, resource, memory }: Visit, before?: State): Promise<State> {
  const results = await client.status(definitionName(resource));
  if (resource.kind !== 'SyncSet') return { results, owed: [] };
  const kept = [...(before?.inventories ?? inventoriesIn(resource.status))].filter(([id]) => !registry.isGone(id));
  const inventories = mergeInventories(new Map(kept), results, memory.handed);
  return { results, inventories, owed: [...inventories.keys()].filter((id) => !memory.handed.has(id)) };
}

async function submit({ client, memory }: Visit, document: DefinitionDocument, { inventories }: State): Promise<void> {
  // Until the answer comes, Redis may have lost its data and yet have stored this submit.
  memory.handed.clear();
  const results = await client.submit(document, {
    inventories: inventories && [...inventories].map(([cluster, inventory]) => ({ cluster, inventory })),
  });
  for (const { cluster } of results) memory.handed.add(formatClusterId(cluster));
}

/** Labels and annotations count through the hash, and the registry through what a bare name in `clusters` stands for. */
function versionOf({ resource, registry }: Visit): string {
  const { hash, fieldValidation, clusters = [] } = definitionOf(resource);
  const namesakes = [...registry.registered].filter((id) => clusters.includes(parseClusterId(id).name)).sort();
  return JSON.stringify([resource.metadata.generation, hash, fieldValidation, namesakes]);
}

/** What is pruned depends on the spec, and the fault may lie in the very field that decides it. */
function blocked({ reason, message }: Failure): Failure {
  return { reason, message: `the deletion waits for a valid spec, since Redis has lost the last one: ${message}` };
}

/** Has Redis forget the definition, and deletes nothing on its clusters. */
async function orphan({ client, resource, memory }: Visit): Promise<Observation | undefined> {
  const name = definitionName(resource);
  const results = await (memory.sent === ORPHANED ? client.status(name) : client.remove(name, { orphan: true }));
  memory.sent = ORPHANED;
  const clusters = clusterInfoOf(results);
  return clusters.length > 0 ? { clusters, inventories: inventoriesIn(resource.status) } : undefined;
}

/** Selections and SyncSets, which are safe to submit any number of times. */
export const standing: Handler = {
  async apply(visit) {
    const { resource, registry, memory } = visit;
    let state = await read(visit);
    const refusal = await refusalOf(async () => {
      const version = versionOf(visit);
      const stored = new Set(state.results.map(({ cluster }) => formatClusterId(cluster)));
      const running = state.results.some(({ status }) => status !== 'Removed');
      const owing = state.owed.some((id) => stored.has(id) || registry.registered.has(id));
      if (memory.sent === version && running && !owing) return;
      await submit(visit, documentOf(resource), state);
      memory.sent = version;
      state = await read(visit, state);
    });
    return { clusters: clusterInfoOf(state.results), inventories: state.inventories, refusal };
  },

  async remove(visit) {
    const { client, resource, memory } = visit;
    if (memory.orphaning) return orphan(visit);
    let state = await read(visit);
    // Without its targets the set applies nothing, and is removed from each cluster whose inventory it is handed.
    const { clusters: _named, clusterSelector: _selected, ...spec } = resource.spec;
    const handBack = (): Promise<void> => submit(visit, { ...documentOf(resource), spec }, state);
    const refusal = state.owed.length > 0 ? await refusalOf(handBack) : undefined;
    const revived = state.results.some(({ status }) => status === 'Provisioned' || status === 'Provisioning');
    if (memory.sent !== REMOVED || revived || (state.owed.length > 0 && !refusal)) {
      await client.remove(definitionName(resource));
      memory.sent = REMOVED;
      state = await read(visit, state);
    }
    const { results, inventories } = state;
    for (const { cluster, status } of results) if (status === 'Removed') inventories?.delete(formatClusterId(cluster));
    const clusters = clusterInfoOf(results);
    if (clusters.length === 0 && !inventories?.size) return undefined;
    return { clusters, inventories, refusal: clusters.length === 0 && refusal ? blocked(refusal) : undefined };
  },
};
