import { FleetConnection } from '../client/connection.ts';
import type { ChangeRequest } from '../client/definitions.ts';
import type { Flags } from './flags.ts';
import { progress } from './output/terminal.ts';

export async function withLink<T>(
  { redis = '', prefix }: Flags,
  work: (link: FleetConnection) => Promise<T>,
): Promise<T> {
  const link = new FleetConnection({ redis, prefix });
  try {
    return await work(link);
  } finally {
    await link.close();
  }
}

export function changeOf({ cluster, wait, timeout }: Flags): ChangeRequest {
  const onProgress = (done: number, total: number): void => progress(`Waiting for workers: ${done} of ${total} done`);
  return { clusters: cluster, wait, timeoutMs: timeout, onProgress };
}
