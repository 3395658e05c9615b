import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import { describeError, MoonsieveError } from '../model/errors.ts';

const TEXT = 'text/plain; charset=utf-8';

export type RouteResponse = [status: number, body: string, type?: string];

export async function serveRoutes(
  answer: (route: string) => Promise<RouteResponse>,
  { host, port }: { host: string; port: number },
): Promise<Server> {
  const server = createServer((request, response) => {
    answer(request.url?.split('?')[0] ?? '').then(
      ([status, body, type = TEXT]) => response.writeHead(status, { 'content-type': type }).end(body),
      (error) => response.writeHead(500, { 'content-type': TEXT }).end(`${describeError(error)}\n`),
    );
  });
  try {
    await once(server.listen(port, host), 'listening');
  } catch (error) {
    throw new MoonsieveError('Invalid', `cannot serve probes: ${describeError(error)}`, { cause: error });
  }
  return server;
}
