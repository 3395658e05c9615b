import { setTimeout as sleep } from 'node:timers/promises';
import type { Fault, Seen } from '../support/proxy.ts';
import { signal } from './processes.ts';
import { createRandom, type Random } from './random.ts';
import { LOCK_MS, type Rig, WORKERS } from './rig.ts';

/** Resolves when the fault is over. Tells whether it met anything. */
type Inject = (rig: Rig, random: Random) => Promise<boolean>;

function toSandbox(harm: (send: (name: NodeJS.Signals) => void, random: Random) => unknown): Inject {
  return async ({ workers }, random) => {
    const all = workers.flatMap((worker) => worker.sandboxes());
    const sandbox = all[random.below(1000) % all.length];
    if (sandbox) await harm((name) => signal(sandbox, name), random);
    return sandbox !== undefined;
  };
}

const PROCESS_FAULTS: Record<string, Inject> = {
  // The first worker is never killed, so that whatever it leaks adds up.
  async 'worker killed'({ workers, startWorker }, random) {
    const index = random.between(1, WORKERS - 1);
    workers[index]!.sandboxes();
    await workers[index]!.kill();
    workers[index] = await startWorker();
    return true;
  },
  async 'worker frozen'({ workers }, random) {
    const { child } = workers[random.below(WORKERS)]!;
    child.kill('SIGSTOP');
    await sleep(random.between(LOCK_MS / 2, LOCK_MS * 2.5));
    return child.kill('SIGCONT');
  },
  'sandbox killed': toSandbox((send) => send('SIGKILL')),
  'sandbox frozen': toSandbox(async (send, random) => {
    send('SIGSTOP');
    await sleep(random.between(500, 3000));
    send('SIGCONT');
  }),
  async 'Redis restarted'({ redis }, random) {
    await redis.kill();
    await sleep(random.below(LOCK_MS * 1.5));
    await redis.restart();
    return true;
  },
  async 'API server restarted'({ plane }) {
    await plane.restart();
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
    for (let waited = 0; waited < 3000 && rule.hits < times; waited += 100) await sleep(100);
    rule.release();
    return rule.hits > 0;
  };
}

const PROXY_FAULTS: Record<string, Inject> = {
  '429': toRequests({ status: 429, headers: { 'retry-after': '1' } }),
  '500': toRequests({ status: 500 }),
  '410': toRequests({ status: 410 }, isRead),
  'body cut, connection dropped': toRequests({ cut: 'drop' }),
  'body cut, ended cleanly': toRequests({ cut: 'end' }),
  'silence before the headers': toRequests({ silence: 'headers' }),
  'silence after the headers': toRequests({ silence: 'body' }),
};

const MORE_OFTEN = ['worker killed', 'worker frozen', 'worker frozen', 'Redis restarted'];

/** Injects faults into processes and into requests side by side, until `count` have met something and every kind has had its turn. */
export async function injectFaults(rig: Rig, seed: string, count: number, deadline: number) {
  const tally: Record<string, number> = {};
  let done = 0;
  async function lane(stream: string, faults: Record<string, Inject>, names: string[]) {
    const random = createRandom(seed, stream);
    const deal = random.deck(names);
    for (let dealt = 0; done < count || dealt < names.length; dealt++) {
      if (Date.now() > deadline) throw new Error(`the time ran out after ${done} of ${count} faults`);
      const name = deal();
      if (await faults[name]!(rig, random)) {
        tally[name] = (tally[name] ?? 0) + 1;
        console.log(`${new Date().toISOString()} fault ${++done}: ${name}`);
      }
      await sleep(random.below(1000));
    }
  }
  await Promise.all([
    lane('processes', PROCESS_FAULTS, [...Object.keys(PROCESS_FAULTS), ...MORE_OFTEN]),
    lane('requests', PROXY_FAULTS, Object.keys(PROXY_FAULTS)),
  ]);
  return tally;
}
