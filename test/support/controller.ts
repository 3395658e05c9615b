import { readFileSync } from 'node:fs';
import { Redis } from 'ioredis';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { startController } from '../../src/controller/controller.ts';
import { ROOT } from './cli.ts';
import { type Manifest, startCluster, uniqueName } from './cluster.ts';
import { eventually } from './eventually.ts';
import { startFleet } from './fleet.ts';
import { openClusters } from './kube.ts';

export const readyOf = (status: any) => status?.conditions?.find((it: any) => it.type === 'Ready');

/** A cluster for the calling file, since a controller takes every resource in it. Gives the set-up of one test. */
export function controllerTests(options?: Parameters<typeof startCluster>[0]) {
  let hub: Awaited<ReturnType<typeof startCluster>>;
  beforeAll(async () => {
    hub = await startCluster(options);
    for (const document of parseAllDocuments(readFileSync(`${ROOT}deploy/base/crds.yaml`, 'utf8'))) {
      const { spec } = await hub.apply(document.toJS());
      await eventually(() => hub.request('GET', `/apis/moonsieve.dev/v1/${spec.names.plural}`));
    }
  });
  afterAll(() => hub?.stop());

  return async () => {
    const fleet = await startFleet({ on: hub, contexts: (server) => ({ prod: { server }, other: { server } }) });
    const api = await openClusters(fleet.kubeconfig).connectToManagement();
    const errors: unknown[] = [];
    const made = new Map<string, Manifest>();
    // Registered before any controller is, and so run after they have closed.
    onTestFinished(async () => {
      for (const object of made.values()) {
        await hub.patch(object, { metadata: { finalizers: null } }).catch(() => {});
        await hub.delete(object).catch(() => {});
      }
    });
    const name = uniqueName('r');
    return {
      ...fleet,
      hub,
      name,
      errors,
      configMap: (name: string) => ({
        apiVersion: 'v1',
        kind: 'ConfigMap',
        metadata: { name, namespace: fleet.namespace },
      }),
      live: async (): Promise<string[]> =>
        (await hub.request('GET', `/api/v1/namespaces/${fleet.namespace}/configmaps`)).items.map(
          (it: any) => it.metadata.name,
        ),

      controller: () => {
        const started = startController({ client: fleet.client, api, resyncMs: 100, onError: (it) => errors.push(it) });
        onTestFinished(() => started.close());
        return started;
      },

      /** Creates or replaces the test's resource of this kind. */
      resource: async (kind: string, spec: object, metadata: object = {}) => {
        const object = { apiVersion: 'moonsieve.dev/v1', kind, metadata: { name, ...metadata }, spec };
        made.set(kind, object);
        await hub.apply(object);
        return object;
      },

      /** The status, once it is of the current generation and its Ready condition has this reason. */
      statusWhen: (object: Manifest, reason: string, fields: object = {}) =>
        eventually(async () => {
          const { metadata, status } = await hub.get(object);
          expect({ ...status, ready: readyOf(status) }).toMatchObject({
            observedGeneration: metadata.generation,
            ready: { reason },
            ...fields,
          });
          return status;
        }),

      gone: (object: Manifest) => eventually(() => expect(hub.get(object)).rejects.toThrow(': 404')),

      /** Resolves when the controller has looked at the resource several more times. */
      revisited: async () => {
        const looks = () => fleet.proxy.requests((it) => it.method === 'GET' && it.path.endsWith(`/${name}`)).length;
        const before = looks();
        await eventually(() => looks() >= before + 5);
      },

      wipe: async () => {
        const redis = new Redis(fleet.redis.url);
        await redis.flushall();
        redis.disconnect();
      },
    };
  };
}
