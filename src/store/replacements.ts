import type { Replacement } from '../guard/targets.ts';
import type { Result, Status } from '../model/result.ts';
import { type Database, inBatches } from './database.ts';
import { readDefinitions } from './definitions.ts';
import { decode, type RunState, type Wanted } from './records.ts';
import { isCurrent, type TargetId } from './targets.ts';

const TARGETS_AT_ONCE = 100;

function decodeStatus(id: TargetId, [wantedText, state, result]: readonly (string | null)[]): Status {
  const wanted = decode<Wanted>(wantedText);
  if (!wanted || wanted.removing) return 'Removed';
  const current = isCurrent({ ...id, wanted, state: decode<RunState>(state) });
  return (current && decode<Result>(result)?.status) || 'Provisioning';
}

/** Reads how far the clusters have got that edits of a Sync set put in the place of those that they dropped. */
export async function readReplacement(db: Database, definition: string): Promise<Replacement> {
  const { awaited = [], stranded } = (await readDefinitions(db, [definition])).get(definition) ?? {};
  for (const clusters of inBatches(awaited, TARGETS_AT_ONCE)) {
    const replies = await db.read<(string | null)[][]>(
      ...clusters.map((cluster) => ['HMGET', db.keys.target(definition, cluster), 'wanted', 'state', 'result']),
    );
    const unready = clusters
      .map((cluster, index) => ({ cluster, status: decodeStatus({ definition, cluster }, replies[index] ?? []) }))
      .find(({ status }) => status !== 'Provisioned');
    if (unready) return { unready };
  }
  return { stranded };
}
