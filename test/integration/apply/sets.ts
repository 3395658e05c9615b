import { createHash } from 'node:crypto';
import type { ObjectApi } from '../../../src/kube/objects.ts';
import { type Inventory, inventorySchema } from '../../../src/model/inventory.ts';
import type { DesiredSet, SyncHooks, SyncResult } from '../../../src/sync/api.ts';
import { sync } from '../../../src/sync/sync.ts';
import { type Context, type TestCluster, uniqueName } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { openClusters } from '../../support/kube.ts';

export const OWNER = 'config.k8s.io/owning-inventory';
export const DEPENDS_ON = 'config.kubernetes.io/depends-on';

export const connect = (cluster: TestCluster, context: Context = {}) =>
  openClusters(cluster.kubeconfig({ c: context })).connect({ name: 'c' });

export const configMap = (namespace: string, name: string, data = {}, annotations = {}) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { namespace, name, annotations },
  data,
});

export const namespaceOf = (name: string) => ({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } });

/** A new kind, not yet installed, and a way to make objects of it. */
export function widgets(served: Record<string, boolean> = { v1: true }, group = `${uniqueName('g')}.test`) {
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  const versions = Object.entries(served).map(([name, on], index) => ({
    name,
    served: on,
    storage: index === 0,
    schema,
  }));
  const crd = {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `widgets.${group}` },
    spec: { group, scope: 'Namespaced', names: { kind: 'Widget', plural: 'widgets' }, versions },
  };
  const widget = (namespace: string, name: string, version = 'v1') => ({
    apiVersion: `${group}/${version}`,
    kind: 'Widget',
    metadata: { namespace, name },
  });
  return { group, crd, widget };
}

/** Each step as `Action name Outcome`. */
export const summary = ({ steps }: SyncResult) =>
  steps.map(({ action, name, outcome }) => `${action} ${name} ${outcome}`);

/** One Sync set. Like a job, it knows only the inventory that it has saved, as JSON. */
export function newSet(api: ObjectApi, defaults: Partial<DesiredSet> = {}) {
  const owner = uniqueName('set');
  let saved = '{"objects": []}';
  const inventory = () => inventorySchema.parse(JSON.parse(saved));

  function once(objects: any[], fields: Partial<DesiredSet> = {}, hooks: Partial<SyncHooks> = {}, through = api) {
    const given = { owner, objects, patches: [], mode: 'Sync', behavior: 'Apply', ...defaults, ...fields } as const;
    const hash = createHash('sha256').update(JSON.stringify(given)).digest('base64');
    async function save(latest: Inventory) {
      await hooks.save?.(latest);
      saved = JSON.stringify(latest);
    }
    return sync(through, { hash, ...given }, inventory(), { signal: new AbortController().signal, ...hooks, save });
  }

  /** Repeats while the sync waits. */
  async function settle(...args: Parameters<typeof once>) {
    const result = await eventually(async () => {
      const latest = await once(...args);
      return latest.state !== 'Waiting' && latest;
    });
    return result as SyncResult;
  }

  return { owner, once, settle, inventory, names: () => inventory().objects.map(({ name }) => name) };
}
