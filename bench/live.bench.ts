import { beforeAll, expect, test } from 'vitest';
import { eventually } from '../test/support/eventually.ts';
import { startFleet } from '../test/support/fleet.ts';
import { measurePeakMb, percentile, report, sideBySide, startBare, timed } from './measure.ts';
import { countPodPages, loadPods, startPodCluster } from './workload/live-pods.ts';
import { expectedMatches, makePodsFile, PODS, POLICY, summary } from './workload/pods.ts';

const PAGES = PODS / 500;
const onProd = { clusters: ['prod'], wait: true };

let cluster: Awaited<ReturnType<typeof startPodCluster>>;
let expected: string[];
let copyPods: (prefix: string) => Promise<void>;

beforeAll(async () => {
  cluster = await startPodCluster();
  const file = makePodsFile();
  expected = expectedMatches(file);
  copyPods = await loadPods(cluster, file);
  return () => cluster.stop();
});

async function startPodFleet() {
  const fleet = await startFleet({ on: cluster, contexts: () => ({ prod: {} }) });
  const pods = (name: string, fields: object, spec?: object) =>
    fleet.selection(name, { kind: 'Pod', namespace: undefined, ...fields }, spec);
  return { ...fleet, pods, worker: await fleet.workerProcess() };
}

test('a warm worker', async () => {
  const [{ client, pods }, bare] = [await startPodFleet(), startBare()];
  const contenders = {
    async ours() {
      const { value, ms } = await timed(() =>
        client.select(pods('hygiene', { evaluate: POLICY }), { cluster: 'prod' }),
      );
      expect(summary(value.matches)).toEqual(expected);
      return ms;
    },
    async theirs() {
      const { count, ms } = await bare.call('list', cluster.access);
      expect(count).toBe(PODS);
      return ms;
    },
  };
  await sideBySide(contenders, 2);
  const { ours, theirs } = await sideBySide(contenders);
  const figures = `${ours.toFixed(0)} ms against ${theirs.toFixed(0)} ms`;
  report('Times a bare list, a warm worker on 10,000 live Pods', figures, ours / theirs, { atMost: 1.3 });
});

test('20 selections at once', async () => {
  const { client, pods } = await startPodFleet();
  // Each has a filter of its own that keeps 99.5% of the Pods, so none is spared much work.
  const definitions = Array.from({ length: 20 }, (_, index) =>
    pods(`s${index}`, {
      evaluate: `${POLICY}\nvariant = ${index}`,
      labelFilters: [{ key: 'app', operation: 'Different', value: `app-${index}` }],
    }),
  );
  let mostLists = 0;
  const submit = (count: number) => async () => {
    const before = await countPodPages(cluster);
    const { value, ms } = await timed(() => client.submit(definitions.slice(0, count), onProd));
    mostLists = Math.max(mostLists, Math.ceil(((await countPodPages(cluster)) - before) / PAGES));
    for (const [index, { matches }] of value.entries()) {
      expect(summary(matches)).toEqual(expected.filter((line) => !line.startsWith(`app-${index}-`)));
    }
    await Promise.all(value.map(({ name }) => client.remove(name, { wait: true })));
    return ms;
  };
  await submit(20)();
  const { one, twenty } = await sideBySide({ one: submit(1), twenty: submit(20) });
  report('Lists for 20 selections submitted together', 'the most in any round', mostLists, { atMost: 1 });
  report('Times one selection, for those 20', `${twenty.toFixed(0)} ms against ${one.toFixed(0)} ms`, twenty / one, {
    atMost: 2,
  });
});

test('a watched change', async () => {
  const [{ client, pods, feed }, bare] = [await startPodFleet(), startBare()];
  const [result] = await client.submit(
    pods('hygiene', { evaluate: POLICY }, { watch: true, interval: '500h' }),
    onProd,
  );
  expect(summary(result?.matches)).toEqual(expected);
  const { items, metadata } = await cluster.request('GET', '/api/v1/pods?limit=200');
  await bare.call('watch', cluster.access, metadata.resourceVersion);
  const arrivals = new Map<string, number>();
  bare.child.on('message', ({ changed, at }: any) => arrivals.set(changed, at));
  const events = client.events({ since: (await feed()).at(-1)?.cursor })[Symbol.asyncIterator]();
  const before = await countPodPages(cluster);

  const now = () => performance.timeOrigin + performance.now();
  const delays = { ours: [] as number[], bare: [] as number[] };
  for (const { metadata, status } of items) {
    const pod = { apiVersion: 'v1', kind: 'Pod', metadata };
    const containerStatuses = status.containerStatuses.map((it: object) => ({ ...it, restartCount: 99 }));
    const seen = events.next().then(({ value }) => ({ event: value, at: now() }));
    const sent = now();
    await cluster.patch(pod, { status: { containerStatuses } }, 'status');
    const { event, at } = await seen;
    expect([...event.added, ...event.changed]).toMatchObject([{ name: metadata.name, message: 'restarts: 99' }]);
    await eventually(() => arrivals.has(metadata.name));
    delays.ours.push(at - sent);
    delays.bare.push(arrivals.get(metadata.name)! - sent);
  }
  const [ours, theirs] = [percentile(delays.ours, 0.95), percentile(delays.bare, 0.95)];
  const figures = `${ours.toFixed(0)} ms against ${theirs.toFixed(0)} ms`;
  report('Milliseconds after a bare watch, from a change to its event, p95', figures, ours - theirs, { atMost: 50 });
  report('New lists meanwhile', `${items.length} changes`, (await countPodPages(cluster)) - before, { atMost: 0 });
});

test('peak memory', async () => {
  const evaluate = `${POLICY}\nlocal judge = evaluate\nfunction evaluate() return {matching = judge().matching and obj.metadata.labels.app == "app-7"} end`;
  const few = expected.filter((line) => line.startsWith('app-7-')).length;
  const peakOn = async (copies: number) => {
    const { client, pods, worker } = await startPodFleet();
    const [result] = await client.submit(pods('few', { evaluate }), onProd);
    expect(result?.counts).toMatchObject({ listed: PODS * copies, matched: few * copies });
    const peak = measurePeakMb(`${worker.child.pid}`);
    await worker.kill();
    return peak;
  };
  // Undoes the changes of the measure before.
  await copyPods('ns');
  const { small } = await sideBySide({ small: () => peakOn(1) }, 3);
  for (let copy = 1; copy < 10; copy++) await copyPods(`n${copy}`);
  const { large } = await sideBySide({ large: () => peakOn(10) }, 3);
  const figures = `${large.toFixed(0)} MB against ${small.toFixed(0)} MB`;
  report('Times the peak memory for 10,000 Pods, for 100,000', figures, large / small, { atMost: 1.3 });
  report('MB at that peak', 'the worker and its children', large, { atMost: 500 });
});
