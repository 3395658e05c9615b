// node judge.mjs POLICY.lua PODS.json: what a sandbox process does with each parsed object, under its watchdog.
// It makes two passes, since the first also pays for V8's compiler.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { Worker } from 'node:worker_threads';
import { createJudge } from '../../dist/src/engine/child/judge.js';
import { DEFAULT_LIMITS } from '../../dist/src/model/limits.js';
import { createBudgetMeter } from '../../dist/src/sandbox/watchdog.js';

const [lua, text] = process.argv.slice(2).map((file) => readFileSync(file, 'utf8'));
const { items } = JSON.parse(text);
const meter = createBudgetMeter();
const watchdog = new Worker(new URL('../../dist/bundles/watchdog.cjs', import.meta.url), { workerData: meter.cells });
await once(watchdog, 'message');
watchdog.unref();
meter.setBusy(true);

const budget = { timeMs: DEFAULT_LIMITS.objectTimeMs, memoryMb: DEFAULT_LIMITS.memoryMb };
const judge = createJudge({ selector: { evaluate: { lua } } }, [], { now: Date.now(), print: console.error });

function pass() {
  const started = process.cpuUsage();
  const matches = [];
  for (const [index, pod] of items.entries()) {
    const { verdict } = meter.run([0, index], budget, () => judge(pod));
    if (verdict) matches.push({ name: pod.metadata.name, message: verdict.message });
  }
  const { user, system } = process.cpuUsage(started);
  return { micros: (user + system) / items.length, matches };
}

const coldMicros = pass().micros;
console.log(JSON.stringify({ coldMicros, ...pass() }));
meter.setBusy(false);
