import { expect, onTestFinished, test } from 'vitest';
import { load } from '../src/tester/index.ts';
import { startFleet } from '../test/support/fleet.ts';
import { measurePeakMb, median, report, timed } from './measure.ts';
import { countPodPages, loadNeighbours, loadPods, startPodCluster } from './workload/live-pods.ts';
import { checkRecommended } from './workload/packs.ts';
import { makePodsFile, PODS, readPods } from './workload/pods.ts';

const ROUNDS = Number(process.env.ROUNDS ?? 3);

test('the recommended pack on 10,000 and 100,000 live Pods', async () => {
  const cluster = await startPodCluster();
  onTestFinished(() => cluster.stop());
  const file = makePodsFile();
  const copiers = [await loadPods(cluster, file), await loadNeighbours(cluster, file)];
  const pack = await load('recommended');

  /** Each round has a new worker, since the peak memory of a process never falls. */
  async function measure(copies: number) {
    const rounds: { ms: number; mb: number; matches: number; lists: number }[] = [];
    while (rounds.length < ROUNDS) {
      const { client, workerProcess } = await startFleet({ on: cluster, contexts: () => ({ prod: {} }) });
      const worker = await workerProcess();
      const before = await countPodPages(cluster);
      const { value, ms } = await timed(() =>
        client.submit(pack, { clusters: ['prod'], wait: true, timeoutMs: 600_000 }),
      );
      const mb = measurePeakMb(`${worker.child.pid}`);
      await worker.kill();
      expect(value).toHaveLength(pack.length);
      const lists = ((await countPodPages(cluster)) - before) / ((copies * PODS) / 500);
      rounds.push({ ms, mb, lists, matches: checkRecommended(value, readPods(file), copies) });
    }
    const [ms, mb, matches] = (['ms', 'mb', 'matches'] as const).map((it) => median(rounds.map((round) => round[it])));
    return { ms: ms!, mb: mb!, matches: matches!, lists: Math.max(...rounds.map(({ lists }) => lists)) };
  }

  const small = await measure(1);
  for (let copy = 1; copy < 10; copy++) for (const copier of copiers) await copier(`n${copy}`);
  const large = await measure(10);
  const seconds = `${(large.ms / 1000).toFixed(1)} s against ${(small.ms / 1000).toFixed(1)} s`;
  report('Times as long for 100,000 Pods as for 10,000, `recommended`', seconds, large.ms / small.ms, { atMost: 11 });
  report('Lists of those Pods', 'the most in any round', large.lists, { atMost: 1 });
  const memory = `${large.matches} matches; ${small.mb.toFixed(0)} MB for ${small.matches}`;
  report('MB of the worker and its children, at 1 KB a match beyond 500', memory, large.mb, {
    atMost: Math.round(500 + large.matches / 1024),
  });
});
