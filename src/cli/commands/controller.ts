import type { Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { z } from 'zod';
import { withDeadline } from '../../async/cancellation.ts';
import type { Controller } from '../../controller/controller.ts';
import { durationSchema } from '../../model/field-schemas.ts';
import type { Probes } from '../../worker/probes.ts';
import { CLUSTER_ACCESS_FLAGS, openClusters } from '../clusters.ts';
import { defineCommand } from '../command.ts';
import { listenAddressSchema, NAMESPACE_PATTERN } from '../flags.ts';
import { REDIS_FLAGS } from '../fleet.ts';
import { waitForStopSignal } from '../signals.ts';

/** After SIGTERM, the controller ends within this time even if Redis and the API server both hang. */
const GRACE_MS = 15_000;

// The controller talks only to the management cluster, so it never runs a kubeconfig from a Secret.
const { '--trust-secret-kubeconfigs': _trust, ...MANAGEMENT_ACCESS_FLAGS } = CLUSTER_ACCESS_FLAGS;

export const controllerCommand = defineCommand({
  usage: 'controller',
  summary: "Run a cluster's Selection, SyncSet and Action resources, until SIGTERM",
  flags: {
    '--namespace <name>': {
      help: "where it keeps the leader's Lease, and one for each Sync set (default: default)",
      type: z.string().regex(new RegExp(`^${NAMESPACE_PATTERN}$`), 'is not the name of a namespace'),
      env: true,
    },
    '--leader-election <mode>': {
      help: 'off is only for a controller that runs alone',
      type: z.enum(['on', 'off']),
      default: 'on',
      env: true,
    },
    '--lease-duration <duration>': {
      help: 'how long a standby waits for a leader that has gone silent (default: 15s)',
      type: durationSchema.refine((ms) => ms >= 1000 && ms <= 120_000, 'must be from 1s to 2m'),
      env: true,
    },
    '--listen <[host:]port>': {
      help: 'serve /metrics, /healthz and /readyz; the default host is 127.0.0.1',
      type: listenAddressSchema,
      env: true,
    },
    ...REDIS_FLAGS,
    ...MANAGEMENT_ACCESS_FLAGS,
  },
  examples: ['moonsieve controller --redis redis://127.0.0.1:6379 --management-context hub'],
  async run(_args, flags) {
    const { startController } = await import('../../controller/controller.ts');
    const { createErrorLog, createLogger, logProcessWarnings, truncateLongFields } = await import(
      '../../worker/log.ts'
    );
    const { createControllerMetrics } = await import('../../worker/metrics.ts');
    const { SCRAPE_DEADLINE_MS, serveRoutes } = await import('../../worker/probes.ts');
    const stopSignal = waitForStopSignal();
    const logger = truncateLongFields(createLogger());
    logProcessWarnings(logger);
    const [clusters, leaseClusters] = await Promise.all([openClusters(flags), openClusters(flags)]);
    let controller: Controller | undefined;
    let server: Server | undefined;
    try {
      const election = { api: await leaseClusters.connectToManagement(), leaseDurationMs: flags.leaseDuration };
      const api = await clusters.connectToManagement();
      const metrics = createControllerMetrics();
      const probes: Probes = {
        findLivenessFault: async () => (controller ? controller.findLivenessFault() : 'starting'),
        findReadinessFault: async () => (await probes.findLivenessFault()) ?? controller?.findReadinessFault(),
        async renderMetrics() {
          const health = await controller?.readHealth(SCRAPE_DEADLINE_MS);
          return metrics.render(controller?.isLeading() ?? false, health);
        },
        metricsType: metrics.contentType,
      };
      server = flags.listen && (await serveRoutes(probes, { ...flags.listen, host: flags.listen.host ?? '127.0.0.1' }));
      controller = startController({
        redis: flags.redis,
        prefix: flags.prefix,
        api,
        election: flags.leaderElection === 'on' ? election : undefined,
        namespace: flags.namespace,
        log: { ...logger, error: createErrorLog(logger) },
      });
      logger.info({ port: (server?.address() as AddressInfo | undefined)?.port }, 'controller started');
      logger.info({ signal: await stopSignal }, 'controller stopping');
      return 0;
    } finally {
      if (controller) await withDeadline(controller.close(), GRACE_MS, () => {});
      server?.close().closeAllConnections();
      clusters.close();
      leaseClusters.close();
    }
  },
});
