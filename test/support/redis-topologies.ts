import { join } from 'node:path';
import { Redis } from 'ioredis';
import { onTestFinished } from 'vitest';
import { eventually } from './eventually.ts';
import { reservePort, startServer } from './process.ts';
import { startRedis } from './redis.ts';
import { tempDir } from './temp.ts';

// These start Redis Cluster and Redis Sentinel for the length of the current test.

const SLOTS = 16_384;

/** Primaries that share the slots evenly. */
export async function startRedisCluster(size: number) {
  const nodes: { admin: Redis; id: string; bus: number; port: number }[] = [];
  const share = Math.ceil(SLOTS / size);
  for (let index = 0; index < size; index++) {
    const bus = await reservePort();
    const node = await startRedis({ args: ['--cluster-enabled', 'yes', '--cluster-port', `${bus}`] });
    const admin = new Redis(node.url);
    onTestFinished(async () => {
      admin.disconnect();
      await node.kill();
    });
    await admin.call('CLUSTER', 'ADDSLOTSRANGE', index * share, Math.min((index + 1) * share, SLOTS) - 1);
    for (const other of nodes) await admin.call('CLUSTER', 'MEET', '127.0.0.1', other.port, other.bus);
    nodes.push({ admin, id: await admin.cluster('MYID'), bus, port: node.port });
  }
  for (const { admin } of nodes) await eventually(async () => (await admin.cluster('INFO')).includes('state:ok'));
  return nodes;
}

/** `config` gives the lines of its file, for the port that it is to listen on. */
export async function startSentinel(config: (port: number) => string[]): Promise<number> {
  const port = await reservePort();
  const dir = tempDir({ 'sentinel.conf': ['bind 127.0.0.1', ...config(port), ''].join('\n') });
  const args = [join(dir, 'sentinel.conf'), '--sentinel'];
  const stop = await startServer('redis-server', dir, args, (log) => log.includes('+monitor'));
  onTestFinished(() => stop());
  return port;
}
