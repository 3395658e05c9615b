import { commitWithRetry, type Database } from './database.ts';
import { readClusterTargets, UNKNOWN_DESIRED_STATE, writeDesiredState } from './targets.ts';

/** Makes every definition on a cluster due now, as submitting it again unchanged does. */
export function requestRuns(db: Database, cluster: string): Promise<void> {
  return commitWithRetry(db, async () => {
    const all = await readClusterTargets(db, cluster);
    const targets = all.filter(({ desired }) => desired !== UNKNOWN_DESIRED_STATE && !desired.removing);
    const request = await db.token();
    const renewed = targets.map((target) => ({ ...target, desired: { ...target.desired, request } }));
    return {
      guards: targets.map(({ unchanged }) => unchanged[0]),
      writes: writeDesiredState(db.layout, renewed),
      value: undefined,
    };
  });
}
