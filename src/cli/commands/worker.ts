import { z } from 'zod';
import { durationSchema } from '../../model/field-schemas.ts';
import { labelValueSchema } from '../../model/label-schemas.ts';
import { CLUSTER_ACCESS_FLAGS, toClusterAccess } from '../clusters.ts';
import { defineCommand } from '../command.ts';
import { countSchema, listenAddressSchema, switchSchema, textSchema } from '../flags.ts';
import { REDIS_FLAGS } from '../fleet.ts';
import { readSecretKey, SECRET_KEY_FLAG } from '../keys.ts';
import { LIMIT_FLAGS, toLimits } from '../policies.ts';
import { waitForStopSignal } from '../signals.ts';

const commaListSchema = textSchema.transform((value) => value.split(','));

export const workerCommand = defineCommand({
  usage: 'worker',
  summary: 'Run jobs from Redis until SIGTERM',
  flags: {
    '--pool <name>': {
      help: 'serve only the clusters labelled moonsieve.dev/pool=<name> (default: only those without that label)',
      type: textSchema.pipe(labelValueSchema),
      env: true,
    },
    '--concurrency <n>': { help: 'clusters to run at once (default: 8)', type: countSchema, env: true },
    '--allow-writes': {
      help: 'run definitions that write; without it the worker only reads clusters',
      type: switchSchema,
      env: true,
    },
    '--source-namespaces <a,b>': {
      help: 'of the management cluster, that SyncSets may take content from (default: none)',
      type: commaListSchema,
      env: true,
    },
    '--impersonate-users <a,b>': {
      help: 'that Actions may act as; a final * matches any rest (default: none)',
      type: commaListSchema,
      env: true,
    },
    '--impersonate-groups <a,b>': { help: 'the same for their groups', type: commaListSchema, env: true },
    ...SECRET_KEY_FLAG,
    '--notify <file>': {
      help: 'lists the webhooks, Slack channels and Alertmanagers to tell of changes',
      type: textSchema,
      env: true,
    },
    '--policy-reports': {
      help: "keep each selection's matches in its cluster as PolicyReports",
      type: switchSchema,
      env: true,
    },
    '--write-concurrency <n>': { help: 'clusters to write to at once (default: 4)', type: countSchema, env: true },
    '--processes <n>': { help: 'sandbox processes', type: countSchema, env: true },
    '--listen <[host:]port>': {
      help: 'serve /metrics, /healthz and /readyz; the default host is 127.0.0.1',
      type: listenAddressSchema,
      env: true,
    },
    '--grace-period <duration>': {
      help: 'for running jobs to finish after SIGTERM (default: 20s)',
      type: durationSchema,
      env: true,
    },
    '--lock-duration <duration>': {
      help: "until a silent worker's jobs go to another (default: 10s)",
      type: durationSchema,
      env: true,
    },
    '--keep-events <n>': { help: 'length of the change feed (default: 100000)', type: countSchema, env: true },
    '--keep-events-mb <n>': { help: 'size of the change feed (default: 64)', type: countSchema, env: true },
    '--result-mb <n>': {
      help: "JSON of one result's messages and collected objects (default: 32)",
      type: countSchema,
      env: true,
    },
    '--keep-removed <duration>': {
      help: 'until a Removed result is forgotten (default: 1h)',
      type: durationSchema,
      env: true,
    },
    '--log-level <level>': { help: 'default: info', type: z.enum(['debug', 'info', 'warn', 'error']), env: true },
    ...REDIS_FLAGS,
    ...CLUSTER_ACCESS_FLAGS,
    ...LIMIT_FLAGS,
  },
  examples: [
    'moonsieve worker --redis redis://127.0.0.1:6379 --kubeconfig fleet.yaml --listen 9464',
    'moonsieve worker --pool edge',
  ],
  async run(_args, flags) {
    const { startWorker } = await import('../../worker/index.ts');
    const { createLogger, logProcessWarnings } = await import('../../worker/log.ts');
    const stopSignal = waitForStopSignal();
    const logger = createLogger(flags.logLevel);
    logProcessWarnings(logger);
    const worker = await startWorker({
      redis: flags.redis,
      prefix: flags.prefix,
      ...toClusterAccess(flags),
      limits: toLimits(flags),
      pool: flags.pool,
      concurrency: flags.concurrency,
      allowWrites: flags.allowWrites,
      sourceNamespaces: flags.sourceNamespaces,
      impersonateUsers: flags.impersonateUsers,
      impersonateGroups: flags.impersonateGroups,
      secretKey: await readSecretKey(flags),
      notify: flags.notify,
      policyReports: flags.policyReports,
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
    const signal = await Promise.race([stopSignal, worker.refused]);
    // The worker has logged why it stopped.
    if (typeof signal !== 'string') return 2;
    logger.info({ signal }, 'worker stopping');
    await worker.close();
    logger.info({}, 'worker stopped');
    return 0;
  },
});
