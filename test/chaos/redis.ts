import { setTimeout as sleep } from 'node:timers/promises';
import { onTestFinished } from 'vitest';
import { eventually } from '../support/eventually.ts';
import { startReplicaPair } from '../support/redis-failover.ts';

/** Workers keep the feed within a fifth of `maxmemory`, so a smaller one would trim the events that the checks replay. */
const FULL_BYTES = 128 * 2 ** 20;

/** A primary and a replica behind one address, and the ways to harm them. None of those loses an acknowledged write. */
export async function startDurableRedis() {
  const pair = await startReplicaPair(['--appendonly', 'yes', '--appendfsync', 'always']);
  onTestFinished(() => pair.stop());

  return {
    url: pair.url,
    listKeys: (pattern: string) => pair.primary().admin.keys(pattern),
    failOver: () => pair.failOver(),
    silence: () => pair.proxy.silence(),

    async restartPrimary(downMs: number) {
      const primary = pair.primary();
      // A former replica that had to copy everything is not durable until it has rewritten its file.
      const isRewriting = (info: string) => /aof_rewrite_(in_progress|scheduled):1/.test(info);
      await eventually(async () => !isRewriting(await primary.admin.info('persistence')));
      await primary.kill();
      await sleep(downMs);
      await primary.restart();
    },

    /** Returns whether Redis refused anything meanwhile. */
    async fill(forMs: number) {
      const { admin } = pair.primary();
      await admin.config('RESETSTAT');
      await admin.setrange('ballast', FULL_BYTES, 'x');
      await admin.config('SET', 'maxmemory', FULL_BYTES);
      await sleep(forMs);
      await admin.config('SET', 'maxmemory', '0');
      await admin.del('ballast');
      return (await admin.info('errorstats')).includes('errorstat_OOM');
    },
  };
}
