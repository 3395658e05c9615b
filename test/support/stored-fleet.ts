import { onTestFinished } from 'vitest';
import { connect } from '../../src/client/index.ts';
import { parseDefinition } from '../../src/kinds/parse.ts';
import { buildResult, toResultIdentity } from '../../src/model/build-result.ts';
import { parseClusterId } from '../../src/model/cluster.ts';
import { definitionId } from '../../src/model/definition.ts';
import { sortByObject } from '../../src/model/object.ts';
import type { Match, Outcome } from '../../src/model/result.ts';
import { Connection } from '../../src/store/connection.ts';
import { openDatabase } from '../../src/store/database.ts';
import { saveRuns } from '../../src/store/runs.ts';
import { submitDefinitions } from '../../src/store/submissions.ts';
import { readTargets } from '../../src/store/targets.ts';
import { startRedis } from './redis.ts';

// A real Redis whose results are saved as a worker saves them, for tests that need more matches than a cluster can soon hold.

/** The outcome of a run that found these matches. */
export const found = (matches: Match[]): Outcome => ({
  answer: { matches: sortByObject(matches) },
  errors: [],
  counts: { listed: matches.length, matched: matches.length, errors: 0 },
  undecided: [],
});

export async function startStoredFleet() {
  const redis = await startRedis();
  const [connection, client] = [new Connection({ redis: redis.url }), connect({ redis: redis.url })];
  onTestFinished(async () => {
    connection.close();
    await client.close();
    await redis.kill();
  });
  const db = openDatabase(connection);

  /** Stores a Selection of Pods, and returns the function that saves the outcome of a run on some of its clusters. */
  async function submit(name: string, clusters: string[], spec: object = {}) {
    const definition = parseDefinition({
      apiVersion: 'moonsieve.dev/v1',
      kind: 'Selection',
      metadata: { name },
      spec: { resourceSelectors: [{ version: 'v1', kind: 'Pod' }], interval: '500h', ...spec },
    });
    await submitDefinitions(db, [definition], clusters);
    return async (outcome: Outcome, on = clusters) => {
      const ids = on.map((cluster) => ({ definition: definitionId(definition), cluster }));
      const [targets, token] = [await readTargets(db, ids), await db.token()];
      await saveRuns(
        db,
        targets.map((target) => ({
          target,
          token,
          cadence: definition,
          conclude: (previous, now) => ({
            result: buildResult(toResultIdentity(definition, parseClusterId(target.cluster)), outcome, previous),
            due: now + (definition.intervalMs ?? 0),
          }),
        })),
      );
    };
  }
  return { redis, client, db, submit };
}
