import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import { MoonsieveError, messageOf } from '../model/errors.ts';

const TEXT = 'text/plain; charset=utf-8';

export type Answer = [status: number, body: string, type?: string];

export async function serveRoutes(
  answer: (route: string) => Promise<Answer>,
  { host, port }: { host: string; port: number },
): Promise<Server> {
  const server = createServer((request, response) => {
    answer(request.url?.split('?')[0] ?? '').then(
      ([status, body, type = TEXT]) => response.writeHead(status, { 'content-type': type }).end(body),
      (error) => response.writeHead(500, { 'content-type': TEXT }).end(`${messageOf(error)}\n`),
    );
  });
  try {
    await once(server.listen(port, host), 'listening');
  } catch (error) {
    throw new MoonsieveError('Invalid', `cannot serve probes: ${messageOf(error)}`, { cause: error });
  }
  return server;
}
