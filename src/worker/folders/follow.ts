import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { requestRuns } from '../../store/reruns.ts';
import type { WorkerServices } from '../handlers.ts';

const RETRY_MS = 1000;

/** Until the signal aborts, has everything on a cluster run again whenever the folder that stands for it changes. */
export async function followFolders(
  { folders, db, connection, producer, settings }: WorkerServices,
  { signal, onError }: { signal: AbortSignal; onError: (error: unknown) => void },
): Promise<void> {
  async function runAgain(cluster: string): Promise<void> {
    for (;;) {
      try {
        await requestRuns(db, cluster);
        return await connection.call(() => producer.addForClusters('reconcile', new Map([[cluster, settings.pool]])));
      } catch (error) {
        onError(error);
        await sleep(RETRY_MS, undefined, { signal });
      }
    }
  }

  // Each folder waits on the signal, so many listeners are no sign of a leak.
  setMaxListeners(0, signal);
  const following = Array.from(folders, async ([cluster, folder]) => {
    for (;;) {
      // The first time, this catches up with what was edited while no worker ran.
      await runAgain(cluster);
      await folder.waitForChange(signal);
    }
  });
  await Promise.all(following.map((it) => it.catch((error) => signal.aborted || onError(error))));
}
