import { restoreExtensions } from './extensions.ts';
import { restoreObjects } from './objects.ts';
import { originOf, restoreRecords } from './records.ts';
import type { Restoring } from './restoring.ts';

/**
 * Restores a file that `survey` has verified. It keeps no state of its own: running it again is how it resumes. The
 * records come last, so a worker that is running finds a set only when its objects are there and its inventory knows them.
 */
export async function restore(restoring: Restoring): Promise<void> {
  const { db, survey, destination } = restoring;
  const origin = destination && originOf(survey, destination.cluster);
  // Neither is written to unless both answer.
  await Promise.all([db.read(), destination?.api.serverVersion()]);
  if (destination) {
    await restoreObjects(restoring, destination.api);
    await restoreExtensions(restoring, destination.api);
  }
  await restoreRecords(restoring, origin);
}
