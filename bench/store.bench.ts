import { readFileSync } from 'node:fs';
import { Redis } from 'ioredis';
import { expect, onTestFinished, test } from 'vitest';
import { mapConcurrently } from '../src/async/concurrency.ts';
import { cli } from '../test/support/cli.ts';
import { cluster, type TestCluster } from '../test/support/cluster.ts';
import { controllerTests } from '../test/support/controller.ts';
import { eventually } from '../test/support/eventually.ts';
import { startFleet, stateIs } from '../test/support/fleet.ts';
import { report, sideBySide } from './measure.ts';

const MESSAGE = 'no workload in its namespace refers to it';
const CHANGES = 300;

const setUpController = controllerTests();

const configMap = (namespace: string, index: number, padding = 0, note = MESSAGE) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name: `settings-${index}`, namespace, labels: { app: `app-${index % 40}` } },
  data: { state: 'on', note, ...(padding > 0 && { padding: 'x'.repeat(padding) }) },
});

/** Returns a new namespace with `count` ConfigMaps, which all match. */
async function fillNamespace(on: TestCluster, count: number, padding = 0): Promise<string> {
  const namespace = await on.namespace();
  await mapConcurrently([...Array(count).keys()], 8, (index) => on.apply(configMap(namespace, index, padding)));
  return namespace;
}

function openRedisInfo(url: string) {
  const admin = new Redis(url);
  onTestFinished(() => admin.disconnect());
  const read = async (section: string, name: string) =>
    Number(new RegExp(`^${name}:(.*)`, 'm').exec(await admin.info(section))?.[1]);
  return {
    admin,
    readMemoryMb: async () => (await read('memory', 'used_memory')) / 2 ** 20,
    readCpuMs: async () => ((await read('cpu', 'used_cpu_sys')) + (await read('cpu', 'used_cpu_user'))) * 1000,
    /** It leaves out the reply to its own first question. */
    countOutput: async (work: () => Promise<unknown>) => {
      const info = await admin.info('stats');
      await work();
      return (
        (await read('stats', 'total_net_output_bytes')) -
        Number(/total_net_output_bytes:(\d+)/.exec(info)?.[1]) -
        info.length
      );
    },
  };
}

/** Returns the processor time so far of a process and its children. Linux counts it in hundredths of a second. */
function readProcessMs(pid: number): number {
  const [user, system] = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1]!.split(' ').slice(11, 13);
  const children = readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').match(/\d+/g) ?? [];
  return children.reduce((sum, child) => sum + readProcessMs(Number(child)), (Number(user) + Number(system)) * 10);
}

test('what a reader of counts reads', async () => {
  const { hub, redis, worker, controller, resource, statusWhen, selector, proxy, name } = await setUpController();
  const { countOutput } = openRedisInfo(redis.url);
  const countReconciles = () => proxy.requests((it) => it.method === 'GET' && it.path.endsWith(`/${name}`)).length;
  const measure = async (matched: number) => {
    const namespace = await fillNamespace(hub, matched);
    const [running, controlling] = [await worker(), controller()];
    const resourceSelectors = [selector({ namespace, evaluate: stateIs('on') })];
    await statusWhen(await resource('Selection', { clusters: ['prod'], resourceSelectors }), 'Provisioned', {
      matched,
    });
    await running.close();
    const before = countReconciles();
    const idle = await countOutput(() => eventually(() => countReconciles() >= before + 100, 60_000));
    const reconcile = idle / (countReconciles() - before);
    await controlling.close();
    const status = await countOutput(async () =>
      expect((await cli(['status', '--redis', redis.url])).stdout).toContain(` ${matched} `),
    );
    return { status, reconcile };
  };
  const [few, many] = [await measure(10), await measure(5000)];
  for (const [reader, what] of [
    ['status', '`status`'],
    ['reconcile', 'an idle controller'],
  ] as const) {
    const figures = `${many[reader].toFixed(0)} bytes against ${few[reader].toFixed(0)}`;
    report(`Times what ${what} reads for 10 matches, for 5,000`, figures, many[reader] / few[reader], { atMost: 1.02 });
  }
});

test.each([
  ['messages', false, 0],
  ['collected ConfigMaps of 0.3 KB', true, 0],
  ['collected ConfigMaps of 2.3 KB', true, 2000],
])('the cost of a watched change, with %s', async (content, collectResources, padding) => {
  const namespaces = {
    500: await fillNamespace(cluster, 500, padding),
    5000: await fillNamespace(cluster, 5000, padding),
  };
  let serial = 0;
  /** Returns the function that makes changes, one at a time, and gives the processor time of the worker and Redis for each. */
  const startWatch = async (count: 500 | 5000) => {
    const { client, selection, workerProcess, redis, feed } = await startFleet({ contexts: () => ({ prod: {} }) });
    const [worker, { readCpuMs }, namespace] = [await workerProcess(), openRedisInfo(redis.url), namespaces[count]];
    const watched = selection(
      'x',
      { namespace, evaluate: stateIs('on') },
      { watch: true, interval: '500h', collectResources },
    );
    expect((await client.submit(watched, { clusters: ['prod'], wait: true }))[0]?.matches).toHaveLength(count);
    let since = (await feed()).at(-1)?.cursor;
    const readMs = async () => readProcessMs(worker.child.pid!) + (await readCpuMs());
    return async () => {
      const events = client.events({ since })[Symbol.asyncIterator]();
      const before = await readMs();
      for (let change = 0; change < CHANGES; change++) {
        const changed = await cluster.apply(
          configMap(namespace, (++serial * 7919) % count, padding, `${MESSAGE} ${serial}`),
        );
        const { value } = await events.next();
        expect(value.changed).toMatchObject([{ name: changed.metadata.name, message: changed.data.note }]);
        since = value.cursor;
      }
      const ms = ((await readMs()) - before) / CHANGES;
      await events.return?.();
      return ms;
    };
  };
  // Each watch has a namespace of its own, so neither sees the changes that are made for the other.
  const contenders = { few: await startWatch(500), many: await startWatch(5000) };
  await sideBySide(contenders, 1);
  const { few, many } = await sideBySide(contenders);
  const measure = `Times a watched change at 500 matches, at 5,000, with ${content}`;
  report(measure, `${many.toFixed(2)} ms against ${few.toFixed(2)} ms`, many / few, { atMost: 1.3 });
});

test("Redis' memory for 2,000,000 matches", async () => {
  const clusters = Array.from({ length: 200 }, (_, index) => `c${index}`);
  const { client, selection, workerProcess, redis } = await startFleet({
    contexts: () => Object.fromEntries(clusters.map((name) => [name, {}])),
  });
  const namespace = await fillNamespace(cluster, 500);
  const definitions = Array.from({ length: 20 }, (_, index) =>
    selection(`s${index}`, { namespace, evaluate: stateIs('on') }, { interval: '500h' }),
  );
  await workerProcess();
  const summaries = await client.submit(definitions, { clusters, wait: true, summaries: true, timeoutMs: 1_000_000 });
  expect(summaries.filter(({ status, matchCount }) => status === 'Provisioned' && matchCount === 500)).toHaveLength(
    4000,
  );
  const { admin, readMemoryMb } = openRedisInfo(redis.url);
  const total = await readMemoryMb();
  await admin.del('{moonsieve}:store:feed');
  const figures = `${(await readMemoryMb()).toFixed(0)} MB without the feed`;
  report('MB of Redis for 200 clusters by 20 definitions by 500 matches', figures, total, { atMost: 302 });
});
