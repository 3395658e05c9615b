import type { TestCluster } from './cluster.ts';
import { eventually } from './eventually.ts';

/** The two APIs of reports, each with its namespaced kind and then its cluster-scoped one. */
export const REPORT_APIS = {
  wgpolicy: { group: 'wgpolicyk8s.io', version: 'v1alpha2', kinds: ['PolicyReport', 'ClusterPolicyReport'] },
  openreports: { group: 'openreports.io', version: 'v1alpha1', kinds: ['Report', 'ClusterReport'] },
};

export type ReportApi = (typeof REPORT_APIS)['wgpolicy'];

/** Serves an API's kinds with CRDs that take any fields. Returns the function that deletes them. */
export async function defineReportKinds(on: TestCluster, { group, version, kinds }: ReportApi) {
  const defined = await Promise.all(
    kinds.map((kind, index) =>
      on.defineKind(kind, { group, versions: [version], scope: index ? 'Cluster' : 'Namespaced' }),
    ),
  );
  return async () => {
    for (const { crd } of defined) await on.delete(crd);
    await eventually(async () => !(await on.request('GET', '/apis')).groups.some((it: any) => it.name === group));
  };
}

/** Returns the reports of both scopes that have these labels, the namespaced ones first. */
export async function listReports(on: TestCluster, { group, version, kinds }: ReportApi, labels = ''): Promise<any[]> {
  const query = `labelSelector=${encodeURIComponent(labels)}`;
  const lists = kinds.map((kind) => on.request('GET', `/apis/${group}/${version}/${kind.toLowerCase()}s?${query}`));
  return (await Promise.all(lists)).flatMap(({ items }) => items);
}

export const listVersions = (reports: any[]): string[] => reports.map(({ metadata }) => metadata.resourceVersion);
