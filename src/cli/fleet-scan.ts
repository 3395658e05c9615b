import type { FleetScan } from '../client/index.ts';
import { type ClusterRef, formatClusterId } from '../model/cluster.ts';
import { BoundedResults } from '../report/bounded-results.ts';
import { narrowToNamespace } from '../report/namespace.ts';
import type { ReportedResult } from '../report/results.ts';
import { toReportedResult } from './results.ts';
import { showProgress } from './terminal.ts';

// `status` reads a fleet's matches a cluster at a time, shows how far it has got, and holds no more than a report can list.

/** Returns the function to call with the cluster of whatever the scan has just given. */
export function createClusterProgress({ clusterCount }: FleetScan): (cluster: ClusterRef) => void {
  const begun = new Set<string>();
  return (cluster) => {
    begun.add(formatClusterId(cluster));
    showProgress(`Reading matches: ${begun.size - 1} of ${clusterCount} clusters done`);
  };
}

/** With `isBounded`, it holds no collected resources and a limited number of matches. */
export async function collectResults(
  scan: FleetScan,
  { namespace, isBounded }: { namespace?: string; isBounded: boolean },
): Promise<ReportedResult[]> {
  const showCluster = createClusterProgress(scan);
  const collected = new BoundedResults();
  const all: ReportedResult[] = [];
  for await (const stored of scan.results()) {
    showCluster(stored.cluster);
    const whole = toReportedResult(stored);
    const result = namespace === undefined ? whole : narrowToNamespace(whole, namespace);
    if (isBounded) collected.add(result);
    else all.push(result);
  }
  return isBounded ? collected.results : all;
}
