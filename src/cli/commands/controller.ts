import type { AddressInfo } from 'node:net';
import { withDeadline } from '../../async/cancellation.ts';
import { connect } from '../../client/index.ts';
import { type Controller, startController } from '../../controller/controller.ts';
import { Clusters } from '../../kube/clusters.ts';
import { createErrorLog, createLogger, shortenLogs } from '../../worker/log.ts';
import { type RouteResponse, serveRoutes } from '../../worker/routes.ts';
import { clusterAccessOf, type Run } from '../flags.ts';
import { nextSignal } from '../signals.ts';

/** Long enough for an Action that has been marked as started to be submitted. */
const GRACE_MS = 15_000;

function probe(controller: Controller | undefined, route: string): RouteResponse {
  if (route !== '/healthz' && route !== '/readyz') return [404, 'try /healthz or /readyz\n'];
  const fault = controller ? (controller.stuck() ?? (route === '/readyz' && controller.unready())) : 'starting';
  return [fault ? 503 : 200, `${fault || 'ok'}\n`];
}

export const run: Run = async (_args, flags) => {
  const stop = nextSignal();
  const logger = shortenLogs(createLogger());
  const logError = createErrorLog(logger);
  const client = connect({ redis: flags.redis ?? '', prefix: flags.prefix });
  const clusters = new Clusters(clusterAccessOf(flags));
  let controller: Controller | undefined;
  try {
    const api = await clusters.management();
    const { listen } = flags;
    const server =
      listen &&
      (await serveRoutes(async (route) => probe(controller, route), { ...listen, host: listen.host ?? '127.0.0.1' }));
    controller = startController({
      client,
      api,
      namespace: flags.namespace,
      onError: (error, resource) => logError(error, { resource }),
    });
    logger.info({ port: (server?.address() as AddressInfo | undefined)?.port }, 'controller started');
    logger.info({ signal: await stop }, 'controller stopping');
    await withDeadline(controller.close(), GRACE_MS, () => {});
    server?.close().closeAllConnections();
    return 0;
  } finally {
    clusters.close();
    await client.close();
  }
};
