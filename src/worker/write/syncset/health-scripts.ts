import { definitionId } from '../../../model/definition.ts';
import { MoonsieveError, prefixPlace } from '../../../model/errors.ts';
import { groupBy } from '../../../model/groups.ts';
import { type KubeObject, type ObjectRef, objectKey, splitApiVersion, toObjectRef } from '../../../model/object.ts';
import type { Match } from '../../../model/result.ts';
import type { SelectionSpec } from '../../../model/selection.ts';
import type { Source } from '../../../model/source.ts';
import type { Readiness } from '../../../readiness/conditions.ts';
import type { SyncHooks } from '../../../sync/set.ts';
import type { SyncSetRun } from './content.ts';

function sourceOf(objects: readonly KubeObject[], cluster: Source): Source {
  return {
    serverVersion: (signal) => cluster.serverVersion(signal),
    async *list({ group, kind }) {
      const wanted = objects.filter((it) => it.kind === kind && splitApiVersion(it.apiVersion).group === group);
      for (const [apiVersion, items] of groupBy(wanted, (it) => it.apiVersion)) {
        yield { apiVersion, kind, json: Buffer.from(JSON.stringify({ items })) };
      }
    },
  };
}

/** A script that returns no status leaves the object to the kstatus rules. */
function readinessOf({ health, message }: Match): Readiness | undefined {
  if (!health) return undefined;
  const status = health === 'Healthy' ? 'Current' : health === 'Degraded' ? 'Failed' : 'InProgress';
  return { status, message: message ? `${health}: ${message}` : health };
}

/** Judges objects by a set's health scripts. One that a script fails on is not ready yet: it may have no status so far. */
export function healthHook(run: SyncSetRun, cluster: Source): SyncHooks['health'] {
  const { health } = run.definition.writes;
  if (!health) return undefined;
  const { engine, signal, onPrint } = run.context;
  const spec: SelectionSpec = {
    resourceSelectors: health.map(({ script, ...type }) => ({ ...type, health: { contract: 'ArgoCD', script } })),
    onError: 'Skip',
  };
  return async (objects) => {
    const [outcome] = await engine.select([spec], sourceOf(objects, cluster), {
      signal,
      onPrint: (_, text) => onPrint(definitionId(run.definition), run.cluster, text),
    });
    if (outcome && 'reason' in outcome) throw new MoonsieveError(outcome.reason, outcome.message);
    const verdicts = new Map(outcome?.answer.matches.map((match) => [objectKey(match), readinessOf(match)]));
    const failed = (message: string): Readiness => ({ status: 'InProgress', message });
    for (const key of outcome?.undecided ?? []) verdicts.set(key, failed('the health script failed'));
    for (const error of outcome?.errors.filter(({ name }) => name) ?? []) {
      verdicts.set(objectKey(error as ObjectRef), failed(prefixPlace(error.message, error)));
    }
    return objects.map((object) => verdicts.get(objectKey(toObjectRef(object))));
  };
}
