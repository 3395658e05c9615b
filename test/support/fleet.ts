import { Redis } from 'ioredis';
import { onTestFinished } from 'vitest';
import { type ChangeEvent, connect, type Result } from '../../src/client/index.ts';
import { startWorker, type WorkerOptions } from '../../src/worker/index.ts';
import { startCli } from './cli.ts';
import { type Context, cluster, type TestCluster } from './cluster.ts';
import { eventually } from './eventually.ts';
import { startProxy } from './proxy.ts';
import { startRedis } from './redis.ts';

/** A job lock for tests that wait for one to lapse. A shorter one also lapses under a live worker on a busy machine. */
export const SHORT_LOCK_MS = 4000;
export const SHORT_LOCK = ['--lock-duration', `${SHORT_LOCK_MS}ms`];

export const namesOf = (matches?: { name: string }[]) => matches?.map(({ name }) => name);

/** An event in a few characters: `Changed +a -b ~c`. */
export function brief({ type, added, removed, changed }: ChangeEvent): string {
  const marked = Object.entries({ '+': added, '-': removed, '~': changed });
  return [type, ...marked.flatMap(([mark, matches]) => matches.map(({ name }) => mark + name))].join(' ');
}

/** Matches the ConfigMaps whose `data.state` is `state`, with `data.note` as the message. */
export const stateIs = (state: string) =>
  `function evaluate() return {matching = obj.data.state == "${state}", message = obj.data.note} end`;

export interface FleetOptions {
  redisArgs?: Parameters<typeof startRedis>[0];
  /** By default there is one context, `prod`, which goes through the proxy. */
  contexts?: (proxyUrl: string) => Record<string, Context>;
  on?: TestCluster;
}

/** A Redis, a namespace, a proxy and a client, all of the current test's own. */
export async function startFleet({ redisArgs, contexts, on = cluster }: FleetOptions = {}) {
  const [redis, proxy, namespace] = await Promise.all([startRedis(redisArgs), startProxy(on), on.namespace()]);
  const kubeconfig = on.kubeconfig(contexts?.(proxy.url) ?? { prod: { server: proxy.url } });
  const client = connect({ redis: redis.url });
  onTestFinished(async () => {
    await client.close();
    await Promise.all([proxy.stop(), redis.kill()]);
  });
  const configMap = (name: string) => ({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name, namespace } });
  const selector = (fields: object = {}) => ({ version: 'v1', kind: 'ConfigMap', namespace, ...fields });
  const isList = ({ path, query }: { path: string; query: URLSearchParams }) =>
    path.endsWith('/configmaps') && !query.has('watch');

  async function startWorkerProcess(flags: string[], env?: Record<string, string>) {
    const started = startCli(['worker', '--redis', redis.url, '--kubeconfig', kubeconfig, ...flags], { env });
    const logs = (): Record<string, any>[] =>
      started.output.stderr
        .split('\n')
        .slice(0, -1)
        .map((it) => JSON.parse(it));
    await eventually(() => logs().some(({ msg }) => msg === 'worker started'));
    return { ...started, logs };
  }

  return {
    redis,
    /** Opens a plain connection to the fleet's Redis. */
    openRedis: () => {
      const raw = new Redis(redis.url);
      onTestFinished(() => raw.disconnect());
      return raw;
    },
    proxy,
    namespace,
    kubeconfig,
    client,
    selector,
    isList,
    /** How many lists of ConfigMaps have gone through the proxy. */
    lists: () => proxy.requests(isList).length,
    put: (name: string, data: object = {}, labels?: Record<string, string>) =>
      on.apply({ ...configMap(name), metadata: { name, namespace, labels }, data }),
    drop: (name: string) => on.delete(configMap(name)),

    /** A Selection of the namespace's ConfigMaps. */
    selection: (name: string, fields: object = {}, spec: object = {}, labels?: Record<string, string>) => ({
      apiVersion: 'moonsieve.dev/v1',
      kind: 'Selection',
      metadata: { name, labels },
      spec: { resourceSelectors: [selector(fields)], ...spec },
    }),

    /** A worker in this process. */
    worker: async (options: Partial<WorkerOptions> = {}) => {
      const logs: Record<string, any>[] = [];
      const log = (fields: object, msg: string) => void logs.push({ ...fields, msg });
      const logger = { debug: log, info: log, warn: log, error: log };
      const worker = await startWorker({ redis: redis.url, kubeconfig, logger, gracePeriodMs: 0, ...options });
      onTestFinished(() => worker.close());
      return { ...worker, logs };
    },

    /** The built CLI's worker, for a test that signals it. */
    workerProcess: (...flags: string[]) => startWorkerProcess(flags),
    startWorkerProcess,

    /** The first result of a definition, once it passes `check`. */
    resultWhen: (name: string, check: (result: Result) => boolean) =>
      eventually(async () => {
        const [result] = await client.status(name);
        if (!result || !check(result)) throw new Error(`${check.toString()} is false of ${JSON.stringify(result)}`);
        return result;
      }),

    /** The whole feed so far. */
    feed: async () => {
      const events: ChangeEvent[] = [];
      for await (const event of client.events({ follow: false })) events.push(event);
      return events;
    },
  };
}
