import { definitionId } from '../../../model/definition.ts';
import { MoonsieveError, prefixPlace } from '../../../model/errors.ts';
import { groupBy } from '../../../model/group-by.ts';
import { type KubeObject, type ObjectRef, objectKey, splitApiVersion, toObjectRef } from '../../../model/object.ts';
import type { Match } from '../../../model/result.ts';
import { readsCluster, type SelectionSpec } from '../../../model/selection.ts';
import type { Source } from '../../../model/source.ts';
import type { Readiness } from '../../../readiness/conditions.ts';
import type { SyncHooks } from '../../../sync/api.ts';
import { describeCluster } from '../../jobs/evaluation.ts';
import type { SyncSetRun } from './content.ts';

// This file runs a set's `health` scripts, which replace the kstatus rules in deciding whether its objects are ready.

/**
 * Returns a source that serves the given objects, so that the engine can run scripts on them without listing the
 * cluster.
 */
function createObjectSource(objects: readonly KubeObject[], cluster: Source): Source {
  return {
    serverVersion: (signal) => cluster.serverVersion(signal),
    async *list({ group, kind }) {
      const ofKind = objects.filter((it) => it.kind === kind && splitApiVersion(it.apiVersion).group === group);
      for (const [apiVersion, items] of groupBy(ofKind, (it) => it.apiVersion)) {
        yield { apiVersion, kind, json: Buffer.from(JSON.stringify({ items })) };
      }
    },
  };
}

/**
 * Converts a script's answer. If it gave no status, this returns undefined, which leaves the object to the kstatus
 * rules.
 */
function toReadiness({ health, message }: Match): Readiness | undefined {
  if (!health) return undefined;
  const status = health === 'Healthy' ? 'Current' : health === 'Degraded' ? 'Failed' : 'InProgress';
  return { status, message: message ? `${health}: ${message}` : health };
}

/**
 * Returns the hook that runs the health scripts, if the set has any. An object on which a script fails counts as not
 * ready yet, since it may simply have no status so far.
 */
export function createHealthHook(run: SyncSetRun, cluster: Source): SyncHooks['health'] {
  const { health } = run.definition.writes;
  if (!health) return undefined;
  const { engine, signal, onPrint } = run.context;
  const spec: SelectionSpec = {
    resourceSelectors: health.map(({ script, ...type }) => ({ ...type, health: { contract: 'ArgoCD', script } })),
    onError: 'Skip',
  };
  return async (objects) => {
    const [outcome] = await engine.select([spec], createObjectSource(objects, cluster), {
      cluster: readsCluster(spec) ? await describeCluster(run.context, run.cluster) : undefined,
      signal,
      onPrint: (_, text) => onPrint(definitionId(run.definition), run.cluster, text),
    });
    if (outcome && 'reason' in outcome) throw new MoonsieveError(outcome.reason, outcome.message);
    const readiness = new Map(outcome?.answer.matches.map((match) => [objectKey(match), toReadiness(match)]));
    const toNotReady = (message: string): Readiness => ({ status: 'InProgress', message });
    for (const key of outcome?.undecided ?? []) readiness.set(key, toNotReady('the health script failed'));
    for (const error of outcome?.errors.filter(({ name }) => name) ?? []) {
      readiness.set(objectKey(error as ObjectRef), toNotReady(prefixPlace(error.message, error)));
    }
    return objects.map((object) => readiness.get(objectKey(toObjectRef(object))));
  };
}
