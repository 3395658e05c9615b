import { rmSync, statSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { ROOT, startNode } from '../test/support/cli.ts';
import { startRedis } from '../test/support/redis.ts';
import { newPath, selecting } from '../test/support/snapshot.ts';
import { report, timed } from './measure.ts';
import { loadPods, startPodCluster } from './workload/live-pods.ts';
import { isUnfinished, makePodsFile, readPods } from './workload/pods.ts';

const TELL_PEAK = 'data:text/javascript,process.on("exit",()=>console.error(process.resourceUsage().maxRSS))';

/** Making Pods is slow, so a restore makes those of these namespaces, about 1,000, and finds the others there. */
const MOVED = ['ns-0', 'ns-1', 'ns-2', 'ns-3', 'ns-4'];

test('peak memory of snapshot and restore', async () => {
  const [cluster, redis] = await Promise.all([startPodCluster(), startRedis()]);
  onTestFinished(() => cluster.stop());
  onTestFinished(() => redis.kill());
  const podsFile = makePodsFile();
  // A snapshot does not count a Pod that has finished, and a restore skips it.
  const unfinished = readPods(podsFile).filter(isUnfinished);
  const moved = unfinished.filter(({ metadata }) => MOVED.includes(metadata.namespace)).length;
  const copyPods = await loadPods(cluster, podsFile);
  const access = ['--redis', redis.url, '--kubeconfig', cluster.kubeconfig({ prod: {} }), '--cluster', 'prod'];
  const run = async (...args: string[]) => {
    const node = ['--import', TELL_PEAK, `${ROOT}dist/workers/cli.js`, ...args, ...access];
    const { value, ms } = await timed(() => startNode(node).exited);
    expect(value.code, value.stderr).toBe(0);
    return { stdout: value.stdout, mb: Number(value.stderr.trim().split('\n').at(-1)) / 1024, seconds: ms / 1000 };
  };
  const selection = selecting([{ version: 'v1', kind: 'Pod' }]);
  const take = async (pods: number) => {
    const file = newPath();
    onTestFinished(() => rmSync(file));
    const taken = await run('snapshot', selection, '--out', file);
    expect(taken.stdout).toContain(` ${pods} objects`);
    return { ...taken, file };
  };
  const restore = async (file: string, pods: number) => {
    const maps = MOVED.map((namespace) => `--map-namespace=${namespace}=${namespace}-of-${pods}`);
    const restored = await run('restore', file, ...maps);
    expect(restored.stdout).toMatch(new RegExp(`Pod +Created +${moved}\\b`));
    expect(restored.stdout).toMatch(new RegExp(`Pod +Kept +${pods - moved}\\b`));
    return restored;
  };
  const compare = (command: string, [small, large]: { mb: number; seconds: number }[]) => {
    const figures = [large!, small!].map(({ mb, seconds }) => `${mb.toFixed(0)} MB in ${seconds.toFixed(0)} s`);
    const measure = `Times the peak memory of ${command} for 10,000 Pods, for 100,000`;
    report(measure, figures.join(' against '), large!.mb / small!.mb, { atMost: 1.3 });
  };

  const small = await take(unfinished.length);
  for (let copy = 1; copy < 10; copy++) await copyPods(`n${copy}`);
  const large = await take(10 * unfinished.length);
  compare(`snapshot (a file of ${(statSync(large.file).size / 2 ** 20).toFixed(0)} MB)`, [small, large]);
  compare('restore', [await restore(small.file, unfinished.length), await restore(large.file, 10 * unfinished.length)]);
});
