import { createLogger } from '../../worker/log.ts';
import { startWorker } from '../../worker/worker.ts';
import { clusterAccessOf, limitsOf, type Run } from '../flags.ts';
import { nextSignal } from '../signals.ts';
import { readSecretKeyFile } from '../snapshot-key.ts';

export const run: Run = async (_args, flags) => {
  const stop = nextSignal();
  const logger = createLogger(flags.logLevel);
  const worker = await startWorker({
    redis: flags.redis ?? '',
    prefix: flags.prefix,
    ...clusterAccessOf(flags),
    limits: limitsOf(flags),
    concurrency: flags.concurrency,
    allowWrites: flags.allowWrites,
    sourceNamespaces: flags.sourceNamespaces,
    impersonateUsers: flags.impersonateUsers,
    impersonateGroups: flags.impersonateGroups,
    secretKey: await readSecretKeyFile(flags),
    writeConcurrency: flags.writeConcurrency,
    processes: flags.processes,
    lockDurationMs: flags.lockDuration,
    gracePeriodMs: flags.gracePeriod,
    keepEvents: flags.keepEvents,
    keepEventsMb: flags.keepEventsMb,
    keepRemovedMs: flags.keepRemoved,
    listen: flags.listen,
    logger,
  });
  const signal = await Promise.race([stop, worker.refused]);
  // The worker has logged why it stopped.
  if (typeof signal !== 'string') return 2;
  logger.info({ signal }, 'worker stopping');
  await worker.close();
  logger.info({}, 'worker stopped');
  return 0;
};
