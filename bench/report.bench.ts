import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import type { Match } from '../src/model/result.ts';
import { ROOT } from '../test/support/cli.ts';
import { found, startStoredFleet } from '../test/support/stored-fleet.ts';
import { median, ROUNDS, report, timed } from './measure.ts';

/** Has the process end its stderr with its peak resident memory, in KB. */
const PRINT_PEAK = `data:text/javascript,import { readFileSync } from 'node:fs';
  process.on('exit', () => console.error(/VmHWM:\\s*(\\d+)/.exec(readFileSync('/proc/self/status', 'utf8'))[1]))`;

const SLOW_BYTES_PER_MS = 10_000;

/** Ten Pods make a Deployment. Their names and uids are random, so they compress as badly as real ones. */
const createPod = (index: number): Match => ({
  apiVersion: 'v1',
  kind: 'Pod',
  namespace: `team-${Math.floor(index / 10) % 40}`,
  name: `checkout-${Math.floor(index / 10)}-${randomUUID().slice(0, 13)}`,
  uid: randomUUID(),
  owner: { kind: 'Deployment', name: `checkout-${Math.floor(index / 10)}` },
  message: `container app-${index % 7} has no memory limit, and requests ${index % 900}Mi`,
  since: new Date(Date.UTC(2026, 0, 1) + index * 1000).toISOString(),
});

type Shape = [policies: number, clusters: number, matches: number];

/** Returns the URL of a Redis that holds such a fleet. */
async function storeFleet([policies, clusters, matches]: Shape): Promise<string> {
  const { redis, submit } = await startStoredFleet();
  const names = Array.from({ length: clusters }, (_, index) => `cluster-${index}`);
  const outcome = found(Array.from({ length: matches }, (_, index) => createPod(index)));
  for (let policy = 0; policy < policies; policy++) await (await submit(`policy-${policy}`, names))(outcome);
  return redis.url;
}

async function runStatus(url: string, format: string, isSlow = false) {
  const args = ['--import', PRINT_PEAK, `${ROOT}dist/workers/cli.js`, 'status', '--redis', url, '-o', format];
  const child = spawn(process.execPath, args, { stdio: ['ignore', 'pipe', 'pipe'] });
  const [stderr, closed] = [text(child.stderr), once(child, 'close')];
  let [lines, bytes] = [0, 0];
  const { ms } = await timed(async () => {
    for await (const chunk of child.stdout as AsyncIterable<Buffer>) {
      for (let at = chunk.indexOf('\n'); at >= 0; at = chunk.indexOf('\n', at + 1)) lines++;
      bytes += chunk.length;
      if (isSlow) await sleep(chunk.length / SLOW_BYTES_PER_MS);
    }
  });
  expect([(await closed)[0], await stderr]).toEqual([0, expect.stringMatching(/^\d+\n$/)]);
  return { lines, bytes, seconds: ms / 1000, peakMb: Number(await stderr) / 1024 };
}

async function measureCsv(url: string, matches: number, isSlow: boolean) {
  const runs = [];
  for (let round = 0; round < (isSlow ? 1 : ROUNDS); round++) runs.push(await runStatus(url, 'csv', isSlow));
  for (const { lines } of runs) expect(lines).toBe(matches + 1);
  const [peakMb, seconds] = [median(runs.map((it) => it.peakMb)), median(runs.map((it) => it.seconds))];
  return { peakMb, figures: `${peakMb.toFixed(0)} MB in ${seconds.toFixed(1)} s` };
}

test.each<[string, Shape, Shape]>([
  ['20,000 results of 50', [20, 100, 50], [20, 1000, 50]],
  ['4 results of 250,000', [2, 2, 25_000], [2, 2, 250_000]],
])('a report of 1,000,000 matches in %s', async (shape, smallShape, largeShape) => {
  const [smallUrl, largeUrl] = [await storeFleet(smallShape), await storeFleet(largeShape)];
  for (const isSlow of [false, true]) {
    const small = await measureCsv(smallUrl, 100_000, isSlow);
    const large = await measureCsv(largeUrl, 1_000_000, isSlow);
    const measure = `Times the memory of a CSV of 100,000 matches, for ${shape}${isSlow ? ', read at 10 MB/s' : ''}`;
    report(measure, `${large.figures} against ${small.figures}`, large.peakMb / small.peakMb, { atMost: 1.5 });
  }
  for (const format of ['markdown', 'html']) {
    const { bytes, seconds, peakMb } = await runStatus(largeUrl, format);
    const figures = `${(bytes / 1024).toFixed(0)} KB in ${seconds.toFixed(1)} s`;
    report(`MB of memory for \`-o ${format}\` of ${shape}`, figures, peakMb, { atMost: 1024 });
  }
});
