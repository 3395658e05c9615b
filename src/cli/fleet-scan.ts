import type { FleetScan } from '../client/index.ts';
import { type ClusterRef, formatClusterId } from '../model/cluster.ts';
import { isProblem } from '../model/findings.ts';
import type { Match } from '../model/result.ts';
import { narrowToNamespace } from '../report/namespace.ts';
import { countMatches, type ReportedResult } from '../report/results.ts';
import { toReportedResult } from './results.ts';
import { showProgress } from './terminal.ts';

// `status` reads a fleet's matches a cluster at a time, shows how far it has got, and holds no more than a report can list.

const MAX_HELD_MATCHES = 200_000;

/** Returns the function to call with the cluster of whatever the scan has just given. */
export function createClusterProgress({ clusterCount }: FleetScan): (cluster: ClusterRef) => void {
  const begun = new Set<string>();
  return (cluster) => {
    begun.add(formatClusterId(cluster));
    showProgress(`Reading matches: ${begun.size - 1} of ${clusterCount} clusters done`);
  };
}

function dropResources(result: ReportedResult): ReportedResult {
  const drop = (matches: Match[] | undefined): Match[] | undefined =>
    matches?.map((match) => (match.resource ? { ...match, resource: undefined } : match));
  const { matches, excepted, unconfirmedMatches } = result;
  return { ...result, matches: drop(matches), excepted: drop(excepted), unconfirmedMatches: drop(unconfirmedMatches) };
}

/** Keeps a result's first matches, and only counts the others. Healthy objects are no findings, and are dropped first. */
function limitMatches(result: ReportedResult, limit: number): ReportedResult {
  if (!result.matches || result.matches.length <= limit) return result;
  const matches = result.matches.filter(isProblem);
  const omittedMatches = new Map(result.omittedMatches);
  for (const { namespace = '' } of matches.slice(limit)) {
    omittedMatches.set(namespace, (omittedMatches.get(namespace) ?? 0) + 1);
  }
  return { ...result, matches: matches.slice(0, limit), matchCount: countMatches(result), omittedMatches };
}

const countHeld = (results: readonly ReportedResult[]): number =>
  results.reduce((sum, { matches = [] }) => sum + matches.length, 0);

interface CollectOptions {
  namespace?: string;
  /** Hold no collected resources, and a limited number of matches. The largest results are the first to lose some. */
  isBounded: boolean;
}

export async function collectResults(
  scan: FleetScan,
  { namespace, isBounded }: CollectOptions,
): Promise<ReportedResult[]> {
  const showCluster = createClusterProgress(scan);
  let results: ReportedResult[] = [];
  let limit = MAX_HELD_MATCHES;
  let held = 0;
  for await (const stored of scan.results()) {
    showCluster(stored.cluster);
    const whole = toReportedResult(stored);
    const narrowed = namespace === undefined ? whole : narrowToNamespace(whole, namespace);
    const result = isBounded ? dropResources(limitMatches(narrowed, limit)) : narrowed;
    results.push(result);
    held += countHeld([result]);
    while (isBounded && held > MAX_HELD_MATCHES) {
      limit = Math.floor(limit * 0.75);
      results = results.map((it) => limitMatches(it, limit));
      held = countHeld(results);
    }
  }
  return results;
}
