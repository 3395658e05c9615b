import { groupBy } from '../model/group-by.ts';
import { compareText } from '../model/json.ts';
import { DEFAULT_SEVERITY, SEVERITIES } from '../model/policy-info.ts';
import { reaches } from '../model/reach.ts';
import type { CensusView, ViewEntry } from './census-view.ts';
import { slicePage } from './cursors.ts';
import type { Answer, Query } from './schemas/routes.ts';
import {
  addCounts,
  addEntry,
  compareWorstFirst,
  createTotal,
  identifyDefinition,
  sumEntries,
  type Total,
} from './totals.ts';

// This file answers /overview, which has the totals and the grid, and /filters.

type Overview = Omit<Answer<'overview'>, 'time'>;

const MAX_NAMESPACES = 100;
const MAX_FILTER_VALUES = 5000;

function ensureTotal(totals: Map<string, Total>, key: string): Total {
  let total = totals.get(key);
  if (!total) {
    total = createTotal();
    totals.set(key, total);
  }
  return total;
}

function sortWorstFirst(totals: Iterable<[string, Total]>): [string, Total][] {
  return [...totals].sort(([x, a], [y, b]) => compareWorstFirst(a, b) || compareText(x, y));
}

function sumNamespaces(entries: readonly ViewEntry[]): Pick<Overview, 'namespaces' | 'namespaceCount'> {
  const totals = new Map<string, Total>();
  for (const { definition, byNamespace = [] } of entries) {
    for (const counts of byNamespace) {
      if (counts.findings + counts.excepted === 0) continue;
      const total = ensureTotal(totals, counts.namespace);
      total.results++;
      total.answered++;
      addCounts(total, definition.severity, counts);
    }
  }
  const worst = sortWorstFirst(totals).slice(0, MAX_NAMESPACES);
  // A gap counts for each namespace in which its result could have matched. Many gaps are alike in that.
  const gaps = entries.flatMap(({ state, whole, definition }) =>
    state ? { state, reach: whole.unjudged ?? definition.reach } : [],
  );
  for (const alike of groupBy(gaps, ({ state, reach }) => JSON.stringify([state, reach])).values()) {
    const [{ state, reach }] = alike;
    for (const [name, total] of worst) if (reaches(reach, [name])) total.gaps[state] += alike.length;
  }
  return { namespaces: worst.map(([name, total]) => ({ name, total })), namespaceCount: totals.size };
}

function toCell(
  view: CensusView,
  { state, byNamespace, findings, whole }: ViewEntry,
): Overview['clusters'][number]['cells'][number] {
  // Whether there are objects at all is known only of the whole cluster.
  const isIdle = whole.isIdle && !state && findings === 0 && !view.scope.confinedTo;
  return { findings: byNamespace && findings, state, idle: isIdle || undefined };
}

export function buildOverview(view: CensusView, query: Query<'overview'>): Overview {
  const byPolicy = view.selections.map((definition) => ({ definition, entries: [...view.listEntries(definition)] }));
  const entries = byPolicy.flatMap((it) => it.entries);
  const bySeverity = Object.fromEntries(SEVERITIES.map((it) => [it, createTotal()])) as Overview['bySeverity'];
  const byCluster = new Map<string, Total>();
  const listedClusters = new Set<string>();
  for (const entry of entries) {
    addEntry(bySeverity[entry.definition.severity ?? DEFAULT_SEVERITY], entry);
    if (entry.cluster === undefined) continue;
    addEntry(ensureTotal(byCluster, entry.cluster), entry);
    if (view.isListed(entry)) listedClusters.add(entry.cluster);
  }

  const columns = byPolicy
    .filter((it) => it.entries.some((entry) => view.isListed(entry)))
    .map((it) => ({ ...it, total: sumEntries(it.entries) }))
    .sort((a, b) => compareWorstFirst(a.total, b.total));
  const rows = sortWorstFirst([...byCluster].filter(([id]) => listedClusters.has(id)));
  const { page, next } = slicePage('overview', rows, query);
  const clusters = page.map(([id, total]): Overview['clusters'][number] => ({
    id,
    labels: view.labelsByCluster.get(id) ?? {},
    total,
    cells: columns.map(() => null),
  }));
  const cellsByCluster = new Map(clusters.map(({ id, cells }) => [id as string | undefined, cells]));
  for (const [index, column] of columns.entries()) {
    for (const entry of column.entries) {
      const cells = cellsByCluster.get(entry.cluster);
      if (cells) cells[index] = toCell(view, entry);
    }
  }

  const sumType = (type: string): Total =>
    sumEntries(view.definitions.filter((it) => it.type === type).flatMap((it) => [...view.listEntries(it)]));
  return {
    total: sumEntries(entries),
    bySeverity,
    policies: columns.map(({ definition, total }) => ({ ...identifyDefinition(definition), total })),
    clusters,
    clusterCount: rows.length,
    next,
    ...sumNamespaces(entries),
    writers: { SyncSet: sumType('SyncSet'), Action: sumType('Action') },
  };
}

export function listFilterValues(view: CensusView): Answer<'filters'> {
  const [clusters, namespaces] = [new Set<string>(), new Set(view.scope.confinedTo)];
  for (const definition of view.definitions) {
    for (const { cluster, byNamespace = [], whole } of view.listEntries(definition)) {
      if (cluster !== undefined) clusters.add(cluster);
      if (view.scope.confinedTo) continue;
      for (const { namespace } of [...byNamespace, ...(whole.inventory ?? [])])
        if (namespace) namespaces.add(namespace);
    }
  }
  const labels = [...clusters].flatMap((id) => Object.entries(view.labelsByCluster.get(id) ?? {}));
  const offer = (values: Iterable<string>): string[] => [...new Set(values)].sort().slice(0, MAX_FILTER_VALUES);
  return {
    policies: offer(view.selections.map(({ id }) => id)),
    clusters: offer(clusters),
    namespaces: offer(namespaces),
    categories: offer(view.definitions.flatMap(({ category }) => category ?? [])),
    labels: offer(labels.map(([key, value]) => `${key}=${value}`)),
  };
}
