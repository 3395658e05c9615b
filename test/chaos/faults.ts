import { setTimeout as sleep } from 'node:timers/promises';
import { eventually } from '../support/eventually.ts';
import type { Fault, Seen } from '../support/proxy.ts';
import { HOUR_MS } from '../support/skewed-clock.ts';
import { findSender, isActionWrite } from './actions.ts';
import { signal } from './processes.ts';
import type { Program } from './programs.ts';
import type { Random } from './random.ts';
import { type Reader, UNCONFIRMED_MS } from './reader.ts';
import { LEASE_MS, LOCK_MS, PATIENCE_MS, type Rig, WORKERS } from './rig.ts';

/** Resolves when the fault is over. Tells whether it met anything. */
export type Inject = (rig: Rig, random: Random, reader: Reader) => Promise<boolean>;

async function waitAtMost(limitMs: number, isOver: () => boolean) {
  for (let waited = 0; waited < limitMs && !isOver(); waited += 100) await sleep(100);
}

async function freeze(programs: Program[], wait: () => Promise<unknown>) {
  for (const { child } of programs) child.kill('SIGSTOP');
  await wait();
  for (const { child } of programs) child.kill('SIGCONT');
  return true;
}

/** Harms a worker, if possible between an Action's write and its answer. Chance alone would seldom hit that moment. */
function duringWrite(harm: Inject): Inject {
  return async (rig, random, reader) => {
    const rule = rig.proxy.on(isActionWrite, { holdAnswer: true });
    await waitAtMost(1500, () => rule.hits > 0);
    const harmed = harm(rig, random, reader);
    rule.release();
    return harmed;
  };
}

function toSandbox(harm: (send: (name: NodeJS.Signals) => void, random: Random) => unknown): Inject {
  return async ({ workers }, random) => {
    const all = workers.flatMap((worker) => worker.sandboxes());
    const sandbox = all[random.below(1000) % all.length];
    if (sandbox) await harm((name) => signal(sandbox, name), random);
    return sandbox !== undefined;
  };
}

/** One clock an hour fast and one an hour slow, in either order. */
const drawSkews = (random: Random) => (random.below(2) === 0 ? [HOUR_MS, -HOUR_MS] : [-HOUR_MS, HOUR_MS]);

// The first worker is never killed, so that whatever it leaks adds up.
export const PROCESS_FAULTS: Record<string, Inject> = {
  'worker killed': duringWrite(async ({ restartWorker }, random) => {
    await restartWorker(random.between(1, WORKERS - 1));
    return true;
  }),
  'worker frozen': duringWrite(({ workers }, random) =>
    freeze([workers[random.below(WORKERS)]!], () => sleep(random.between(LOCK_MS / 2, LOCK_MS * 2.5))),
  ),
  async 'workers restarted with wrong clocks'({ restartWorker }, random) {
    await Promise.all(drawSkews(random).map((skewMs, index) => restartWorker(index + 1, skewMs)));
    return true;
  },
  'all workers frozen': ({ workers }, _random, reader) =>
    freeze(workers, async () => {
      // The objects need a few seconds to change, and the results are wrong only from then on.
      const end = Date.now() + UNCONFIRMED_MS + 4000;
      reader.setFrozenSince(Date.now());
      await eventually(() => reader.lastSampleTime() > end, PATIENCE_MS);
      reader.setFrozenSince(Infinity);
    }),
  'sandbox killed': toSandbox((send) => send('SIGKILL')),
  'sandbox frozen': toSandbox(async (send, random) => {
    send('SIGSTOP');
    await sleep(random.between(500, 3000));
    send('SIGCONT');
  }),
  async 'API server restarted'({ plane }) {
    await plane.restart();
    return true;
  },
};

function toLeader(harm: (rig: Rig, index: number, random: Random) => Promise<unknown>): Inject {
  return async (rig, random) => {
    const findLeader = () => rig.controllers.findIndex((it) => it.isLeading());
    await waitAtMost(2 * LEASE_MS, () => findLeader() >= 0);
    const index = findLeader();
    if (index >= 0) await harm(rig, index, random);
    return index >= 0;
  };
}

export const CONTROLLER_FAULTS: Record<string, Inject> = {
  'leading controller killed': toLeader(({ restartController }, index) => restartController(index, 'SIGKILL')),
  'leading controller frozen': toLeader(({ controllers }, index, random) =>
    freeze([controllers[index]!], () => sleep(random.between(LEASE_MS / 2, LEASE_MS * 1.5))),
  ),
  async 'controllers restarted with wrong clocks'({ restartController }, random) {
    await Promise.all(drawSkews(random).map((skewMs, index) => restartController(index, 'SIGTERM', skewMs)));
    return true;
  },
};

export const REDIS_FAULTS: Record<string, Inject> = {
  async 'Redis restarted'({ redis }, random) {
    await redis.restartPrimary(random.below(LOCK_MS * 1.5));
    return true;
  },
  async 'Redis failed over'({ redis }) {
    await redis.failOver();
    return true;
  },
  'Redis full': ({ redis }, random) => redis.fill(random.between(2000, 8000)),
  async 'Redis sockets silent'({ redis }) {
    redis.silence();
    return true;
  },
};

const isRead = ({ method, path }: Seen) => method === 'GET' && path.endsWith('/configmaps');

/** Lasts until it has met its number of requests, or for 3 seconds. */
function toRequests(fault: Fault, match: (request: Seen) => boolean = () => true): Inject {
  return async ({ proxy }, random) => {
    const times = random.between(5, 60);
    const rule = proxy.on(match, { ...fault, times });
    // Or a watch, which makes no requests while all is well, would seldom meet a fault.
    if (random.below(3) === 0) proxy.drop();
    await waitAtMost(3000, () => rule.hits >= times);
    rule.release();
    return rule.hits > 0;
  };
}

/** Lets Actions' writes take effect, and breaks their answers and the reads by which a worker would find out what happened. */
const loseActionAnswers: Inject = (rig, random, reader) => {
  const senders = new Set<string | undefined>();
  return toRequests({ cut: 'drop' }, (request) => {
    if (isActionWrite(request)) senders.add(findSender(request));
    return senders.has(findSender(request));
  })(rig, random, reader);
};

export const REQUEST_FAULTS: Record<string, Inject> = {
  '429': toRequests({ status: 429, headers: { 'retry-after': '1' } }),
  '500': toRequests({ status: 500 }),
  '410': toRequests({ status: 410 }, isRead),
  'body cut, connection dropped': toRequests({ cut: 'drop' }),
  'body cut, ended cleanly': toRequests({ cut: 'end' }),
  'silence before the headers': toRequests({ silence: 'headers' }),
  'silence after the headers': toRequests({ silence: 'body' }),
  "answers to an Action's write lost": loseActionAnswers,
};
