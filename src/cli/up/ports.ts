import { once } from 'node:events';
import { type AddressInfo, createServer, type Server } from 'node:net';
import { describeError, MoonsieveError } from '../../model/errors.ts';

export const LOOPBACK = '127.0.0.1';

/** Listens on a loopback port, and serves nothing there. Port 0 picks a free one. Rejects if the port is taken. */
export async function holdPort(port: number): Promise<{ port: number; server: Server }> {
  const server = createServer((socket) => socket.destroy()).listen(port, LOOPBACK);
  await once(server, 'listening');
  return { port: (server.address() as AddressInfo).port, server };
}

/** Returns the port, or for 0 any port, after it has found it free. */
export async function findFreePort(wanted = 0): Promise<number> {
  const { port, server } = await holdPort(wanted);
  await once(server.close(), 'close');
  return port;
}

/** Throws Invalid unless the console can listen on the port. */
export async function checkConsolePort(port: number): Promise<void> {
  await findFreePort(port).catch((error: NodeJS.ErrnoException) => {
    const why = error.code === 'EADDRINUSE' ? 'is in use' : `cannot be used (${describeError(error)})`;
    throw new MoonsieveError('Invalid', `port ${port} ${why}: give another with --listen, or 0 for any free one`);
  });
}
