import { mapConcurrently } from '../async/concurrency.ts';
import type { CatalogEntry, Client, CountedResult, NamespaceCounts, ResultSummary } from '../client/index.ts';
import { formatClusterId } from '../model/cluster.ts';
import { definitionId } from '../model/definition.ts';
import { findGap, type Gap } from '../model/gaps.ts';
import { compareText } from '../model/json.ts';
import type { Labels } from '../model/labels.ts';
import { rankSeverity } from '../model/policy-info.ts';
import { findUnjudgedNamespaces, type Reach } from '../model/reach.ts';
import { describeMissedClusters } from '../report/schedules.ts';
import { listInventory } from './narrowing.ts';

// A census is the state and the counts of every result of the fleet, without messages or matches. The console's totals,
// grids and filters are all worked out from one.

/** With two, Redis reads one while the server parses the other. */
const DEFINITIONS_AT_ONCE = 2;

/** One result, or without a cluster the lack of any. */
export interface CensusEntry extends Pick<ResultSummary, 'warnings' | 'schedule' | 'lastSuccessTime'> {
  cluster?: string;
  state?: Gap['state'];
  /** For a Partial result, these are the namespaces of the objects that it did not judge, if all are known. */
  unjudged?: Reach;
  /** It is absent if there is no answer. What writes has no findings, and counts only its excepted objects. */
  byNamespace?: readonly NamespaceCounts[];
  /** The policy had no object to judge. */
  isIdle?: boolean;
  /** The namespace of each object that a SyncSet tracks. */
  inventory?: { namespace?: string }[];
}

export interface CensusDefinition extends CatalogEntry {
  /** They are sorted by cluster. */
  entries: CensusEntry[];
  /** Those of `entries` that have a `state`. */
  gaps: CensusEntry[];
  /** Why it runs on no cluster, if so. */
  missingTarget?: { reason: string; message?: string };
  warnings: string[];
}

export interface Census {
  /** The most severe come first, and then they are sorted by id. Those that have been removed are left out. */
  definitions: CensusDefinition[];
  labelsByCluster: Map<string, Labels>;
}

/** A selection that is being removed has no more findings, but a SyncSet has yet to prune its objects. */
function toEntry(definition: CatalogEntry, { target, summary, byNamespace }: CountedResult): CensusEntry | undefined {
  const { type } = definition;
  const { status, counts, warnings, schedule, lastSuccessTime } = summary;
  if (status === 'Removed' || (status === 'Removing' && type === 'Selection')) return undefined;
  const state = findGap(summary)?.state ?? (status === 'Removing' ? 'Pending' : undefined);
  const { cluster } = target;
  if (type === 'Selection') {
    return {
      cluster,
      state,
      unjudged: state === 'Partial' ? findUnjudgedNamespaces(definition, summary) : undefined,
      byNamespace,
      isIdle: counts?.listed === 0,
      warnings,
    };
  }
  const inventory = listInventory(summary).map(({ namespace }) => ({ namespace }));
  return {
    cluster,
    state,
    byNamespace:
      byNamespace?.map((it) => ({ ...it, matches: 0, healthy: 0, findings: 0 })) ??
      (status === 'Provisioned' ? [] : undefined),
    inventory,
    warnings,
    schedule,
    lastSuccessTime,
  };
}

/** Most counts are small and recur on many clusters, so one object stands for all that are equal. */
function shareCounts(known: Map<string, NamespaceCounts>, counts: NamespaceCounts): NamespaceCounts {
  if (counts.excepted > 0) return counts;
  const key = `${counts.namespace} ${counts.matches} ${counts.healthy} ${counts.findings}`;
  if (!known.has(key)) known.set(key, counts);
  return known.get(key) as NamespaceCounts;
}

async function readEntries(client: Client, definition: CatalogEntry): Promise<CensusEntry[]> {
  const entries: CensusEntry[] = [];
  const known = new Map<string, NamespaceCounts>();
  for await (const counted of client.scanTargets(await client.targets(definition.id)).counts()) {
    const entry = toEntry(definition, {
      ...counted,
      byNamespace: counted.byNamespace?.map((it) => shareCounts(known, it)),
    });
    if (entry) entries.push(entry);
  }
  return entries;
}

export async function takeCensus(client: Client): Promise<Census> {
  const [catalog, infos, clusters] = await Promise.all([client.catalog(), client.definitions(), client.listClusters()]);
  const infoById = new Map(infos.map((info) => [definitionId(info), info]));
  const definitions = await mapConcurrently(
    catalog,
    DEFINITIONS_AT_ONCE,
    async (definition): Promise<CensusDefinition> => {
      const { reason, failureMessage: message, missedClusters } = infoById.get(definition.id) ?? {};
      const entries = await readEntries(client, definition);
      const missingTarget = reason && entries.length === 0 ? { reason, message } : undefined;
      if (missingTarget) entries.push({ state: 'Failed' });
      const warnings = describeMissedClusters({ policies: new Map([[definition.id, { missedClusters }]]) });
      return { ...definition, entries, gaps: entries.filter(({ state }) => state), missingTarget, warnings };
    },
  );
  return {
    definitions: definitions
      .filter(({ entries }) => entries.length > 0)
      .sort((a, b) => rankSeverity(b.severity) - rankSeverity(a.severity) || compareText(a.id, b.id)),
    labelsByCluster: new Map(clusters.map((cluster) => [formatClusterId(cluster), cluster.labels])),
  };
}
