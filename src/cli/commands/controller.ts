import type { AddressInfo } from 'node:net';
import { z } from 'zod';
import { withDeadline } from '../../async/cancellation.ts';
import type { Controller } from '../../controller/controller.ts';
import type { RouteResponse } from '../../worker/probes.ts';
import { CLUSTER_ACCESS_FLAGS, openClusters } from '../clusters.ts';
import { defineCommand } from '../command.ts';
import { listenAddressSchema, NAMESPACE_PATTERN } from '../flags.ts';
import { REDIS_FLAGS, withClient } from '../fleet.ts';
import { waitForStopSignal } from '../signals.ts';

/** After SIGTERM, this is long enough to submit an Action that has already been marked as started. */
const GRACE_MS = 15_000;

// The controller talks only to the management cluster, so it never runs a kubeconfig from a Secret.
const { '--trust-secret-kubeconfigs': _trust, ...MANAGEMENT_ACCESS_FLAGS } = CLUSTER_ACCESS_FLAGS;

function answerProbe(controller: Controller | undefined, route: string): RouteResponse {
  if (route !== '/healthz' && route !== '/readyz') return [404, 'try /healthz or /readyz\n'];
  const fault = controller
    ? (controller.findLivenessFault() ?? (route === '/readyz' && controller.findReadinessFault()))
    : 'starting';
  return [fault ? 503 : 200, `${fault || 'ok'}\n`];
}

export const controllerCommand = defineCommand({
  usage: 'controller',
  summary: "Run a cluster's Selection, SyncSet and Action resources, until SIGTERM",
  flags: {
    '--namespace <name>': {
      help: 'where it keeps a Lease for each Sync set (default: default)',
      type: z.string().regex(new RegExp(`^${NAMESPACE_PATTERN}$`), 'is not the name of a namespace'),
      env: true,
    },
    '--listen <[host:]port>': {
      help: 'serve /healthz and /readyz; the default host is 127.0.0.1',
      type: listenAddressSchema,
      env: true,
    },
    ...REDIS_FLAGS,
    ...MANAGEMENT_ACCESS_FLAGS,
  },
  examples: ['moonsieve controller --redis redis://127.0.0.1:6379 --management-context hub'],
  async run(_args, flags) {
    const { startController } = await import('../../controller/controller.ts');
    const { createErrorLog, createLogger, truncateLongFields: shortenLogs } = await import('../../worker/log.ts');
    const { serveRoutes } = await import('../../worker/probes.ts');
    const stopSignal = waitForStopSignal();
    const logger = shortenLogs(createLogger());
    const logError = createErrorLog(logger);
    return withClient(flags, async (client) => {
      const clusters = await openClusters(flags);
      let controller: Controller | undefined;
      try {
        const api = await clusters.connectToManagement();
        const address = flags.listen && { ...flags.listen, host: flags.listen.host ?? '127.0.0.1' };
        const server = address && (await serveRoutes(async (route) => answerProbe(controller, route), address));
        controller = startController({
          client,
          api,
          namespace: flags.namespace,
          onError: (error, resource) => logError(error, { resource }),
        });
        logger.info({ port: (server?.address() as AddressInfo | undefined)?.port }, 'controller started');
        logger.info({ signal: await stopSignal }, 'controller stopping');
        await withDeadline(controller.close(), GRACE_MS, () => {});
        server?.close().closeAllConnections();
        return 0;
      } finally {
        clusters.close();
      }
    });
  },
});
