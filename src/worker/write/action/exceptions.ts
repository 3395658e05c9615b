import { isDeepStrictEqual } from 'node:util';
import { type ActionContext, toRowRef } from '../../../actions/requests.ts';
import type { ClusterApi } from '../../../kube/clusters.ts';
import { type ActionOperation, type ActionRow, actsOnMatches, getActionType } from '../../../model/action.ts';
import { describeError, MoonsieveError } from '../../../model/errors.ts';
import { type AppliedException, applyExceptions, findCoveringExceptions } from '../../../model/exception.ts';
import type { Labels } from '../../../model/labels.ts';
import { matchesWildcard } from '../../../model/type-match.ts';
import { overrideExceptions, readExceptions } from '../../../store/exceptions.ts';
import type { ActionRun } from './outcome.ts';

// An Action's selection leaves out the objects that Exceptions cover. That is not enough for an Action that names its
// object, or for an Exception that arrives while the Action is writing. So each write is checked again here.

/** Returns the Exceptions that cover the run now. Throws if any stored one cannot be read, since it may cover anything. */
async function readCoveringExceptions(run: ActionRun): Promise<AppliedException[]> {
  const { context, cluster, definition, givenExceptions } = run;
  const { readable, unreadable } = overrideExceptions(await readExceptions(context.db), givenExceptions);
  const [failure] = unreadable.values();
  if (failure) throw new MoonsieveError(failure.reason, `no write is safe, because ${failure.message}`);
  const bare = { ...definition, spec: { ...definition.spec, exceptions: undefined } };
  return applyExceptions(bare, readable, cluster, context.db.now()).spec.exceptions ?? [];
}

/** Returns the run with the Exceptions that its selection is to apply. Throws if any stored one cannot be read. */
export async function addExceptions(run: ActionRun): Promise<ActionRun> {
  const { definition } = run;
  const exceptions = await readCoveringExceptions(run);
  if (exceptions.length === 0) return run;
  return { ...run, definition: { ...definition, spec: { ...definition.spec, exceptions } } };
}

/** To delete a Namespace is to delete everything in it, so an entry that names the namespace covers that too. */
function findExceptionInside(
  exceptions: readonly AppliedException[],
  operation: ActionOperation,
  { apiVersion, kind, name }: ActionRow,
): string | undefined {
  if (apiVersion !== 'v1' || kind !== 'Namespace' || getActionType(operation) !== 'Delete') return undefined;
  return exceptions.find(({ objects }) => objects.some((it) => it.namespace && matchesWildcard(it.namespace, name)))
    ?.name;
}

/** Returns the function by which a run asks, just before a write, whether an Exception covers the object. */
export function createExceptionCheck(run: ActionRun, api: ClusterApi): ActionContext['findException'] {
  const { operation } = run.definition.writes;
  const template = operation.verb === 'Create' ? operation.template : undefined;
  const selectedWith = actsOnMatches(operation) ? (run.definition.spec.exceptions ?? []) : [];
  let reading: Promise<AppliedException[]> | undefined;

  /** The writes of one batch begin together, and share one read. */
  function readOnce(): Promise<AppliedException[]> {
    reading ??= readCoveringExceptions(run)
      .catch((error: unknown) => {
        if (error instanceof MoonsieveError && error.reason !== 'RedisUnavailable') throw error;
        // This reason lets a later run try the object again.
        throw new MoonsieveError('Unavailable', `the Exceptions could not be read: ${describeError(error)}`);
      })
      .finally(() => {
        reading = undefined;
      });
    return reading;
  }

  async function readLabels(row: ActionRow): Promise<Labels | null | undefined> {
    return (template ?? (await api.get(toRowRef(row), run.context.signal)))?.metadata?.labels;
  }

  return async (row) => {
    const exceptions = await readOnce();
    const inside = findExceptionInside(exceptions, operation, row);
    if (inside) return inside;
    const generateName = template?.metadata?.generateName;
    const ref = { ...row, name: row.name || (typeof generateName === 'string' ? generateName : '') };
    // Labels cost a request, so they are read only for an entry that fits in every other way, and that the selection has
    // not tested already.
    const candidates = exceptions.map((exception) => ({
      name: exception.name,
      objects: exception.objects.filter(
        ({ labels, ...pattern }) =>
          findCoveringExceptions([{ name: '', objects: [pattern] }], ref, undefined).length > 0 &&
          !(labels && selectedWith.some((it) => isDeepStrictEqual(it, exception))),
      ),
    }));
    const patterns = candidates.flatMap(({ objects }) => objects);
    const needsLabels = patterns.length > 0 && patterns.every(({ labels }) => labels);
    const decidable = candidates.map(({ name, objects }) => ({
      name,
      objects: objects.filter(({ labels }) => needsLabels || !labels),
    }));
    return findCoveringExceptions(decidable, ref, needsLabels ? await readLabels(row) : undefined)[0];
  };
}
