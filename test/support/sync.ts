import type { Result } from '../../src/client/index.ts';
import { cluster, uniqueName } from './cluster.ts';
import { startFleet } from './fleet.ts';

export const NOW = { clusters: ['prod'], wait: true };

/** An inventory in a few characters: `a Apply Succeeded`. */
export const rowsOf = (result?: Result) => result?.inventory?.map((it) => `${it.name} ${it.strategy} ${it.actuation}`);

export const isWrite = ({ method, query }: { method: string; query: URLSearchParams }) =>
  method !== 'GET' && !query.has('dryRun');

/** A fleet whose first context, `prod`, is also its management cluster. */
export async function startSyncFleet(options?: Parameters<typeof startFleet>[0]) {
  const fleet = await startFleet(options);
  const { namespace, client } = fleet;
  const configMap = (name: string, data: object = {}, metadata: object = {}) => ({
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name, namespace, ...metadata },
    data,
  });
  // A set's name is its owner id, and the cluster is shared.
  const name = uniqueName('set');
  const syncSet = (spec: object, metadata: object = {}) => ({
    apiVersion: 'moonsieve.dev/v1',
    kind: 'SyncSet',
    metadata: { name, ...metadata },
    spec: { resourceApplyMode: 'Sync', ...spec },
  });
  return {
    ...fleet,
    name,
    configMap,
    syncSet,
    writer: (options?: Parameters<typeof fleet.worker>[0]) =>
      fleet.worker({ allowWrites: true, sourceNamespaces: [namespace], ...options }),
    /** Submits a set to `prod`, by default in Sync mode, and waits for its result. */
    sync: async (spec: object, metadata?: object) => (await client.submit(syncSet(spec, metadata), NOW))[0] as Result,
    /** The names of the namespace's ConfigMaps. */
    live: async (): Promise<string[]> =>
      (await (options?.on ?? cluster).request('GET', `/api/v1/namespaces/${namespace}/configmaps`)).items.map(
        (it: any) => it.metadata.name,
      ),
  };
}
