import type { Client, DefinitionCode, ExceptionStatus } from '../client/index.ts';
import { hasReason } from '../model/errors.ts';
import { formatExceptionName } from '../model/exception.ts';
import { groupBy } from '../model/group-by.ts';
import { compareText } from '../model/json.ts';
import type { CensusDefinition } from './census.ts';
import type { CensusView, ViewEntry } from './census-view.ts';
import type { Answer, Query } from './schemas/routes.ts';
import { findOneNamed, isForeign, keepInScope } from './scope.ts';
import { identifyDefinition, sumEntries } from './totals.ts';

// This file answers /definitions, /definition and /exceptions.

type DefinitionRow = Answer<'definitions'>['definitions'][number];

const MAX_WARNINGS = 20;

function sumSchedules(
  view: CensusView,
  { schedule }: CensusDefinition,
  entries: readonly ViewEntry[],
): DefinitionRow['schedule'] {
  if (!schedule) return undefined;
  const statuses = entries.map(({ whole }) => whole.schedule);
  const counts = statuses.map((it) => it?.waitingCount);
  // The census does not know which namespaces the waiting objects are in.
  const isCounted = !view.scope.namespaces && counts.length > 0 && counts.every((count) => count !== undefined);
  return {
    cron: schedule.cron,
    timeZone: schedule.timeZone,
    suspended: schedule.suspend,
    lastRunTime: statuses
      .flatMap((it) => it?.lastRunTime ?? [])
      .sort()
      .at(-1),
    nextRunTime: statuses.flatMap((it) => it?.nextRunTime ?? []).sort()[0],
    waitingCount: isCounted ? counts.reduce((sum, count) => sum + count, 0) : undefined,
  };
}

function toRow(view: CensusView, definition: CensusDefinition, entries: readonly ViewEntry[]): DefinitionRow {
  const objects = entries.reduce((sum, { whole }) => sum + keepInScope(view.scope, whole.inventory ?? []).length, 0);
  return {
    ...identifyDefinition(definition),
    description: definition.description,
    total: sumEntries(entries),
    actionType: definition.actionType,
    lastSuccessTime: view.scope.confinedTo
      ? undefined
      : entries.flatMap(({ whole }) => whole.lastSuccessTime ?? []).sort()[0],
    objects: definition.type === 'SyncSet' ? objects : undefined,
    schedule: sumSchedules(view, definition, entries),
  };
}

export function listDefinitions(view: CensusView, { type }: Query<'definitions'>): DefinitionRow[] {
  return view.definitions
    .filter((definition) => !type || definition.type === type)
    .flatMap((definition) => {
      const entries = [...view.listEntries(definition)];
      return entries.some((entry) => view.isListed(entry)) ? toRow(view, definition, entries) : [];
    })
    .sort((a, b) => compareText(a.name, b.name) || compareText(a.id, b.id));
}

function listWarnings(definition: CensusDefinition, entries: readonly ViewEntry[]): Answer<'definition'>['warnings'] {
  const byText = groupBy(
    entries.flatMap(({ whole }) => whole.warnings ?? []),
    (message) => message,
  );
  return [
    ...definition.warnings.map((message) => ({ message, clusters: 0 })),
    ...Array.from(byText, ([message, { length }]) => ({ message, clusters: length })),
  ].slice(0, MAX_WARNINGS);
}

/** Scripts and parameters often name namespaces, so a confined token gets only those of its own definitions. */
async function readCode(
  client: Client,
  { scope }: CensusView,
  { id, namespace = '' }: CensusDefinition,
): Promise<Partial<DefinitionCode>> {
  if (scope.confinedTo && !scope.confinedTo.includes(namespace)) return {};
  return client.code(id).catch((error) => {
    if (hasReason(error, 'Protected', 'NotFound', 'UnsupportedFormat', 'Invalid')) return {};
    throw error;
  });
}

export async function describeDefinition(
  client: Client,
  view: CensusView,
  { name }: Query<'definition'>,
): Promise<Omit<Answer<'definition'>, 'time'>> {
  const definition = findOneNamed(view.visible, name);
  const entries = [...view.listEntries(definition)];
  return {
    ...toRow(view, definition, entries),
    remediation: definition.remediation,
    warnings: view.scope.confinedTo ? [] : listWarnings(definition, entries),
    ...(await readCode(client, view, definition)),
  };
}

function countByException(view: CensusView): Map<string, number> {
  const counts = new Map<string, number>();
  for (const definition of view.definitions) {
    for (const { byNamespace = [] } of view.listEntries(definition)) {
      for (const { byException = [] } of byNamespace) {
        for (const [name, count] of byException) counts.set(name, (counts.get(name) ?? 0) + count);
      }
    }
  }
  return counts;
}

/** In a view of some clusters or namespaces, an Exception is listed only if it covers an object there. */
export function listExceptions(
  view: CensusView,
  statuses: readonly ExceptionStatus[],
  { name, cluster }: Query<'exceptions'>,
): Answer<'exceptions'>['exceptions'] {
  const { scope } = view;
  const counts = countByException(view);
  const [named, visible] = [view.definitions, view.visible].map((some) => new Set(some.map(({ id }) => id)));
  return statuses.flatMap((status) => {
    const { namespace, state, message, reason, until, definitions } = status;
    const excepted = counts.get(formatExceptionName(status)) ?? 0;
    const identity = {
      namespace,
      name: status.name,
      reason,
      until,
      definitions: definitions.filter((id) => visible?.has(id)),
    };
    if (scope.confinedTo) {
      if (excepted === 0 || isForeign(scope, status)) return [];
      return { ...identity, state: state === 'Expired' ? state : 'InUse', excepted };
    }
    const isNamed = name === undefined || definitions.some((id) => named?.has(id));
    const isNarrowed = cluster !== undefined || scope.namespaces !== undefined;
    if (state !== 'Unreadable' && (isNarrowed ? excepted === 0 : !isNamed)) return [];
    // Only its status counts an Action on a named object that the Exception has stopped.
    const isWhole = !isNarrowed && definitions.every((id) => named?.has(id));
    return { ...identity, state, message, excepted: isWhole ? Math.max(excepted, status.excepted) : excepted };
  });
}
