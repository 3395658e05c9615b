import { expect } from 'vitest';
import type { DefinitionDocument, Result } from '../../src/client/index.ts';
import type { WorkerOptions } from '../../src/worker/index.ts';
import { cluster } from './cluster.ts';
import { type FleetOptions, startFleet } from './fleet.ts';
import type { Seen } from './proxy.ts';

export const isWrite = ({ method, query }: Seen) => method !== 'GET' && !query.has('dryRun');

/** `True ActionDone` */
export const completed = (result?: Result) => result?.conditions?.map((it) => `${it.status} ${it.reason}`).join();

/** What became of each match, as in `a Succeeded`. */
export const itemsOf = (result?: Result) => result?.result?.items?.map((it) => `${it.name} ${it.outcome}`);

/** The result of submitting an Action again. */
export const repeated = (result: Result) => ({ ...result, warnings: [expect.stringContaining('nothing was sent')] });

export const action = (spec: object, annotations?: Record<string, string>): DefinitionDocument => ({
  apiVersion: 'moonsieve.dev/v1',
  kind: 'Action',
  metadata: { name: 'x', annotations },
  spec: { clusters: ['prod'], ...spec },
});

export const transforming = (body: string) => `function transform() ${body}; return {resource = obj} end`;

/** A fleet for Actions on ConfigMaps. Unless `options` is false, it has a worker that may write. */
export async function startActions(options: Partial<WorkerOptions> | false = {}, fleetOptions: FleetOptions = {}) {
  const { on = cluster } = fleetOptions;
  const fleet = await startFleet(fleetOptions);
  const { client, namespace, proxy, selector } = fleet;
  const first = options ? await fleet.worker({ allowWrites: true, ...options }) : undefined;
  const path = `/api/v1/namespaces/${namespace}/configmaps`;
  const template = (metadata: object = { name: 'a' }, data: object = { key: 'value' }) => ({
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata,
    data,
  });
  const stored = async (): Promise<any[]> => (await on.request('GET', path)).items;
  return {
    ...fleet,
    first,
    template,
    stored,
    names: async () => (await stored()).map(({ metadata }) => metadata.name),
    read: (name: string) => on.request('GET', `${path}/${name}`),
    /** The methods of the writes that have reached the proxy. */
    writes: () => proxy.requests(isWrite).map(({ method }) => method),
    create: (metadata?: object) => action({ actionType: 'Create', kube: { namespace, template: template(metadata) } }),
    named: (actionType: string, kube: object = {}, spec: object = {}) =>
      action({ actionType, kube: { resource: 'configmap', namespace, name: 'a', ...kube }, ...spec }),
    matching: (actionType: string, spec: object = {}, fields: object = {}) =>
      action({ actionType, resourceSelectors: [selector(fields)], ...spec }),
    run: async (document: DefinitionDocument, more: Parameters<typeof client.submit>[1] = {}) =>
      (await client.submit(document, { wait: true, timeoutMs: 120_000, ...more }))[0] as Result,
  };
}
