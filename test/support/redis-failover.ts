import { connect, createServer, type Socket } from 'node:net';
import { Redis } from 'ioredis';
import { eventually } from './eventually.ts';
import { reservePort } from './process.ts';
import { startRedis } from './redis.ts';

interface Link {
  client: Socket;
  server: Socket;
  /** While it is set, the link is silent, and this has what the client has sent since. */
  held?: Buffer[];
  dropsReply?: boolean;
}

/** A TCP proxy in front of a Redis on loopback, as a Service or a load balancer is. */
export async function startRedisProxy(firstTarget: number, { latencyMs = 0 } = {}) {
  const port = await reservePort();
  const links = new Set<Link>();
  let target = firstTarget;
  let trap: { text: string; spring: (link: Link) => void } | undefined;

  const listener = createServer({ allowHalfOpen: true, noDelay: true }, (client) => {
    const server = connect({ port: target, host: '127.0.0.1', noDelay: true });
    const link: Link = { client, server };
    links.add(link);
    client.on('data', (bytes) => {
      if (trap && !link.held && bytes.includes(trap.text)) trap.spring(link);
      if (link.held) link.held.push(bytes);
      else server.write(bytes);
    });
    server.on('data', (bytes) => {
      if (link.dropsReply) server.destroy();
      else if (!link.held && latencyMs > 0) setTimeout(() => client.write(bytes), latencyMs);
      else if (!link.held) client.write(bytes);
    });
    client.on('error', () => {}).on('end', () => link.held || server.end());
    client.on('close', () => link.held || server.destroy());
    server.on('error', () => {});
    server.on('close', () => {
      if (link.held) return;
      links.delete(link);
      client.end();
    });
  });
  await new Promise<void>((resolve) => listener.listen(port, '127.0.0.1', resolve));

  function setTrap(text: string, change: (link: Link) => void): Promise<void> {
    return new Promise((resolve) => {
      trap = {
        text,
        spring(link) {
          trap = undefined;
          change(link);
          resolve();
        },
      };
    });
  }

  function drop(): void {
    for (const { client, server } of links) for (const socket of [client, server]) socket.destroy();
    links.clear();
  }

  return {
    url: `redis://127.0.0.1:${port}`,
    port,
    /** New connections go to this port. Open ones stay where they are. */
    pointAt(next: number): void {
      target = next;
    },
    /** The open connections stay open and carry nothing more. New ones work. */
    silence(): void {
      for (const link of links) link.held ??= [];
    },
    /** Silences the next connection that sends `text`, before Redis gets it. Resolves when that has happened. */
    silenceAt: (text: string) => setTrap(text, (link) => Object.assign(link, { held: [] })),
    /** Passes on the next request that has `text`, and breaks its connection in place of the reply. */
    dropReplyTo: (text: string) => setTrap(text, (link) => Object.assign(link, { dropsReply: true })),
    /** Gives Redis all that silent connections have held back, and resolves when Redis has dealt with it. */
    async deliverHeld(): Promise<void> {
      const silent = [...links].filter(({ held, server }) => held && !server.destroyed);
      const deliver = ({ server, held = [] }: Link) =>
        new Promise((resolve) => server.once('close', resolve).end(Buffer.concat(held)));
      await Promise.all(silent.map(deliver));
    },
    /** Breaks the open connections. New ones work. */
    drop,
    stop(): Promise<void> {
      const closed = new Promise<void>((resolve) => listener.close(() => resolve()));
      drop();
      return closed;
    },
  };
}

export type RedisProxy = Awaited<ReturnType<typeof startRedisProxy>>;

/** A primary and a replica behind one address, which is `url`. Both get `args`. The caller stops them. */
export async function startReplicaPair(args: string[] = []) {
  async function startNode() {
    const node = await startRedis({ args: ['--repl-diskless-sync-delay', '0', ...args] });
    return { ...node, admin: new Redis(node.url).on('error', () => {}) };
  }
  let [primary, replica] = await Promise.all([startNode(), startNode()]);
  const proxy = await startRedisProxy(primary.port);
  const awaitReplica = () =>
    eventually(
      async () =>
        (await replica.admin.info('replication')).includes('master_link_status:up') &&
        (await primary.admin.info('replication')).includes('state=online'),
    );
  await replica.admin.replicaof('127.0.0.1', primary.port);
  await awaitReplica();

  return {
    url: proxy.url,
    proxy,
    primary: () => primary,
    replica: () => replica,
    /** Swaps the roles with FAILOVER, which loses no write. Open connections stay with the old primary. */
    async failOver(): Promise<void> {
      await awaitReplica();
      await primary.admin.call('FAILOVER');
      await eventually(async () => /role:slave.*:no-failover/s.test(await primary.admin.info('replication')));
      [primary, replica] = [replica, primary];
      proxy.pointAt(primary.port);
    },
    async stop(): Promise<void> {
      for (const { admin } of [primary, replica]) admin.disconnect();
      await Promise.all([proxy.stop(), primary.kill(), replica.kill()]);
    },
  };
}

export type ReplicaPair = Awaited<ReturnType<typeof startReplicaPair>>;
