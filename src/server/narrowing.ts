import type { CatalogEntry, ChangeEvent, CountedResult, HistoryEntry, Result, ResultSummary } from '../client/index.ts';
import { isSettled } from '../model/action.ts';
import { toResultIdentity } from '../model/build-result.ts';
import { formatClusterId } from '../model/cluster.ts';
import { findGap } from '../model/gaps.ts';
import { findUnjudgedNamespaces, reaches } from '../model/reach.ts';
import { countOutcomes, type ScriptFailure } from '../model/result.ts';
import type { Answer } from './schemas/routes.ts';
import { concernsScope, isInScope, keepInScope, type Scope } from './scope.ts';

// These functions narrow results, events and runs to a scope. Each lists the fields that it keeps, so that a field which
// is added to the model later stays hidden from a confined token until it is added here.

export type ShownResult = Answer<'results'>['results'][number];
export type ShownGap = Answer<'matches'>['gaps'][number];
type ShownRun = Answer<'history'>['runs'][number];

const WITHHELD = 'its message is withheld, because it may name other namespaces';

function showFailureMessage({ confinedTo }: Scope, message: string | undefined): string | undefined {
  return message && confinedTo ? WITHHELD : message;
}

/** The message of an object that was to be written may name what it depends on, or the SyncSet that owns it. */
function narrowWritten<T extends { namespace?: string; message?: string }>(scope: Scope, objects: readonly T[]): T[] {
  const own = keepInScope(scope, objects);
  return scope.confinedTo ? own.map((object) => ({ ...object, message: undefined })) : own;
}

export function listInventory({ inventory = [], localInventory = [] }: ResultSummary): { namespace?: string }[] {
  return [...inventory, ...localInventory];
}

/** Whether the result says anything about the scope. A failure does if its definition could have matched there. */
export function concernsResult(
  scope: Scope,
  definition: CatalogEntry,
  { summary, byNamespace = [] }: CountedResult,
): boolean {
  const objects = [...byNamespace, ...listInventory(summary)];
  return concernsScope(scope, definition) || objects.some((it) => isInScope(scope, it));
}

/** A result is whole in a scope if all the objects that it did not judge are known to lie outside. */
export function isPartialIn({ namespaces }: Scope, definition: CatalogEntry, summary: ResultSummary): boolean {
  return Boolean(summary.partial) && (!namespaces || reaches(findUnjudgedNamespaces(definition, summary), namespaces));
}

/** An error that names no namespace may be about any, so only a confined token does not get it. */
export function narrowErrors(scope: Scope, errors: readonly ScriptFailure[]): ScriptFailure[] {
  return errors.filter((error) => isInScope(scope, error) || (!scope.confinedTo && error.namespace === undefined));
}

/** Returns the result's gap, if it has one in the scope. */
export function describeGap(scope: Scope, definition: CatalogEntry, summary: ResultSummary): ShownGap | undefined {
  const failureMessage = showFailureMessage(scope, summary.failureMessage);
  const gap = findGap({ ...summary, failureMessage });
  if (!gap || (gap.state === 'Partial' && !isPartialIn(scope, definition, summary))) return undefined;
  const hidesCount = gap.state === 'Partial' && scope.namespaces;
  return {
    policy: definition.id,
    cluster: formatClusterId(summary.cluster),
    state: gap.state,
    message: hidesCount ? 'Some objects were not judged, so matches may be missing or wrong.' : gap.message,
  };
}

/** `why` is the `failureMessage` that the client's `definitions` gives. */
export function describeMissingTarget(scope: Scope, { id }: CatalogEntry, why: string | undefined): ShownGap {
  const message = scope.confinedTo || !why ? 'It runs on no cluster.' : `It runs on no cluster: ${why}.`;
  return { policy: id, state: 'Failed', message };
}

/** Only the first of the objects that wait are stored, so their number in a scope is known only if that is all of them. */
export function isWaitingCut({ schedule, waiting = [] }: Result): boolean {
  return (schedule?.waitingCount ?? 0) > waiting.length;
}

function narrowAction(scope: Scope, action: Result): Partial<ShownResult> {
  const { schedule, conditions, result, waiting = [] } = action;
  const items = result?.kind ? undefined : result?.items && keepInScope(scope, result.items);
  const isWaitingKnown = schedule?.waitingCount !== undefined && !isWaitingCut(action);
  return {
    matchCount: action.matches && keepInScope(scope, action.matches).length,
    outcomeCounts: items && countOutcomes(items),
    conditions: conditions?.map(({ type, status, reason, message }) => ({
      type,
      status,
      reason,
      message: scope.confinedTo ? '' : message,
    })),
    schedule: schedule && {
      ...schedule,
      waitingCount: isWaitingKnown ? keepInScope(scope, waiting).length : undefined,
    },
  };
}

/** An Action's summary does not say which namespaces its objects are in, so `action` is its whole result. */
export function narrowResult(
  scope: Scope,
  definition: CatalogEntry,
  { summary, byNamespace = [] }: CountedResult,
  action?: Result,
): ShownResult {
  if (!scope.namespaces) return summary;
  const { status, reason, stale, overdue, inventory, localInventory, lastSuccessTime, resultHash, warnings } = summary;
  const own = keepInScope(scope, byNamespace);
  const matched = own.reduce((sum, it) => sum + it.matches, 0);
  const excepted = own.reduce((sum, it) => sum + it.excepted, 0) || undefined;
  const errors = narrowErrors(scope, summary.errors);
  return {
    ...toResultIdentity(summary, summary.cluster),
    status,
    reason,
    failureMessage: showFailureMessage(scope, summary.failureMessage),
    stale,
    overdue,
    partial: isPartialIn(scope, definition, summary) || undefined,
    matchCount: summary.matchCount === undefined ? undefined : matched,
    // If the list of errors is cut, their number in the scope is not known.
    counts:
      summary.counts?.errors === summary.errors.length && !stale && !action && status === 'Provisioned'
        ? { matched, excepted, errors: errors.length }
        : undefined,
    errors,
    // A watch saves its result at each change in any namespace, so the time is given only for an old answer.
    lastSuccessTime: !scope.confinedTo || stale || overdue ? lastSuccessTime : undefined,
    inventory: inventory && narrowWritten(scope, inventory),
    localInventory: localInventory && narrowWritten(scope, localInventory),
    ...(!scope.confinedTo && { resultHash, warnings }),
    ...(action && narrowAction(scope, action)),
  };
}

/** Returns undefined for a change that is all outside the scope. */
export function narrowEvent(scope: Scope, event: ChangeEvent): Answer<'events'> | undefined {
  if (!scope.namespaces) return event;
  const { cursor, time, type, initial, reason, run, resultHash, partial, warnings } = event;
  const [added = [], removed = [], changed = []] = [event.added, event.removed, event.changed].map((matches) =>
    keepInScope(scope, matches),
  );
  const items = narrowWritten(scope, event.action?.items ?? []);
  if (type === 'Changed' && added.length + removed.length + changed.length + items.length === 0) return undefined;
  return {
    cursor,
    type,
    initial,
    ...toResultIdentity(event, event.cluster),
    added,
    removed,
    changed,
    reason,
    failureMessage: showFailureMessage(scope, event.failureMessage),
    partial,
    ...(event.action && items.length > 0 && { action: { actionType: event.action.actionType, items }, run }),
    ...(!scope.confinedTo && { resultHash, warnings }),
    time,
  };
}

/**
 * Returns undefined for a run that chose no object in the scope, unless it failed before it had chosen any. In a scope, a run
 * has succeeded if its objects there have.
 */
export function narrowRun(scope: Scope, run: HistoryEntry): ShownRun | undefined {
  if (!scope.namespaces) return { ...run, outcomeCounts: countOutcomes(run.items) ?? {} };
  const items = narrowWritten(scope, run.items);
  if (items.length === 0 && (run.items.length > 0 || run.outcome !== 'Failed')) return undefined;
  const { id, cluster, time, scheduledTime, actionType, outcome, reason } = run;
  const ending =
    items.length > 0 && items.every(isSettled)
      ? { outcome: 'Succeeded' as const }
      : { outcome, reason, failureMessage: showFailureMessage(scope, run.failureMessage) };
  return { id, cluster, time, scheduledTime, actionType, ...ending, outcomeCounts: countOutcomes(items) ?? {}, items };
}
