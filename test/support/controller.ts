import { readFileSync } from 'node:fs';
import { Redis } from 'ioredis';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { type ControllerOptions, startController } from '../../src/controller/controller.ts';
import { ROOT, startCli } from './cli.ts';
import { type Manifest, startCluster, uniqueName } from './cluster.ts';
import { eventually } from './eventually.ts';
import { startFleet } from './fleet.ts';
import { openClusters } from './kube.ts';
import { reservePort } from './process.ts';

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
    const leaseApi = await openClusters(fleet.kubeconfig).connectToManagement();
    const errors: unknown[] = [];
    const logs: Record<string, any>[] = [];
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
      logs,
      configMap: (name: string) => ({
        apiVersion: 'v1',
        kind: 'ConfigMap',
        metadata: { name, namespace: fleet.namespace },
      }),
      live: async (): Promise<string[]> =>
        (await hub.request('GET', `/api/v1/namespaces/${fleet.namespace}/configmaps`)).items.map(
          (it: any) => it.metadata.name,
        ),

      controller: (options: Partial<ControllerOptions> = {}) => {
        const info = (fields: object, msg: string) => void logs.push({ ...fields, msg });
        const log = { info, warn: info, error: (it: unknown) => void errors.push(it) };
        const election = { api: leaseApi };
        const started = startController({ redis: fleet.redis.url, api, election, resyncMs: 100, log, ...options });
        onTestFinished(() => started.close());
        return started;
      },

      /** The built CLI's controller, whose Lease is in the test's namespace. */
      controllerProcess: async (flags: string[] = [], env?: Record<string, string>) => {
        const port = await reservePort();
        const access = ['--redis', fleet.redis.url, '--kubeconfig', fleet.kubeconfig, '--namespace', fleet.namespace];
        const started = startCli(['controller', ...access, '--listen', `${port}`, ...flags], { env });
        const lines = (): Record<string, any>[] =>
          started.output.stderr
            .split('\n')
            .slice(0, -1)
            .map((it) => JSON.parse(it));
        const logged = (msg: string) => eventually(() => lines().some((it) => it.msg.includes(msg)));
        const probe = async (path: string) => {
          const response = await fetch(`http://127.0.0.1:${port}${path}`);
          return `${response.status} ${await response.text()}`;
        };
        await logged('controller started');
        return { ...started, lines, logged, probe };
      },

      /** A second connection to Redis, for commands such as CONFIG. */
      admin: () => {
        const redis = new Redis(fleet.redis.url);
        onTestFinished(() => redis.disconnect());
        return redis;
      },

      /** Creates or replaces the test's resource of this kind. `metadata` may give it another name. */
      resource: async (kind: string, spec: object, metadata: object = {}) => {
        const object = { apiVersion: 'moonsieve.dev/v1', kind, metadata: { name, ...metadata }, spec };
        made.set(`${kind}/${object.metadata.name}`, object);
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

      /** The Events of the test's resources, oldest first. */
      events: async (): Promise<any[]> =>
        (await hub.request('GET', `/api/v1/events?fieldSelector=involvedObject.name=${name}`)).items.sort(
          (a: any, b: any) => a.metadata.resourceVersion - b.metadata.resourceVersion,
        ),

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
