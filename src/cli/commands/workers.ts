import { describeMissingWorker } from '../../model/workers.ts';
import { findPoolsWithoutWorker, formatWorkers } from '../../report/workers.ts';
import { defineCommand } from '../command.ts';
import { warnIfRedisIsFull, warnIfRedisTakesNoWrites } from '../diagnosis.ts';
import { OUTPUT_FLAG } from '../flags.ts';
import { REDIS_FLAGS, withClient } from '../fleet.ts';
import { printJson, printLines, warn } from '../terminal.ts';

export const workersCommand = defineCommand({
  usage: 'workers',
  summary: 'Show the living workers and the pools; exits 1 if a pool needs a worker',
  flags: { ...OUTPUT_FLAG, ...REDIS_FLAGS },
  examples: ['moonsieve workers', 'moonsieve workers -o json'],
  async run(_args, flags) {
    const [workers, health] = await withClient(flags, (client) => Promise.all([client.workers(), client.health()]));
    const { pools } = health;
    if (flags.output === 'json') printJson({ workers, pools });
    else printLines(formatWorkers(workers, pools));
    const unserved = findPoolsWithoutWorker(pools);
    if (warnIfRedisTakesNoWrites(health)) return 1;
    for (const { name } of unserved) warn(describeMissingWorker(name));
    warnIfRedisIsFull(health);
    return unserved.length > 0 ? 1 : 0;
  },
});
