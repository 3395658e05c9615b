import { setImmediate as yieldToOthers } from 'node:timers/promises';
import { mapConcurrently } from '../../async/concurrency.ts';
import { toFailure } from '../../model/build-result.ts';
import { hasReason } from '../../model/errors.ts';
import { groupBy } from '../../model/group-by.ts';
import { isJsonObject } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import type { Failure } from '../../model/result.ts';
import {
  buildReport,
  formatReportName,
  hashToHex,
  type ReportFailures,
  toFailResults,
} from '../../report/policy-report.ts';
import type { ReportFault } from '../../store/records.ts';
import { deleteReport, listReports, type ReportAccess, type Survey, writeReport } from './live-reports.ts';
import type { ReportPlan } from './plan.ts';

// This file makes one policy's reports on a cluster what its plan says, with as few writes as that takes.

/** Runs share a cluster's 16 requests at a time with this, and must not wait for it. */
const WRITES_AT_ONCE = 4;

export interface AppliedPlan {
  /** The `hashVersions` of the reports afterwards. It is absent if one that exists could not be replaced or deleted. */
  versions?: string;
  /** It has the first fault of each reason. */
  faults: ReportFault[];
}

/** Returns a hash that changes when any of the reports is created, edited or deleted. */
export function hashVersions(reports: readonly KubeObject[]): string {
  return hashToHex(reports.map(({ metadata }) => `${metadata?.uid} ${metadata?.resourceVersion}`).sort());
}

/** A namespace that is being deleted takes no new report, and needs none. The next run finds no match in it. */
function isNamespaceGone({ message }: Failure): boolean {
  return /is being terminated|its namespace does not exist/.test(message);
}

function readFailures(report: KubeObject | undefined): ReportFailures {
  const all = Array.isArray(report?.results) ? report.results : [];
  const results = all.filter(isJsonObject).filter(({ result }) => result === 'fail');
  return {
    results,
    count: Math.max(isJsonObject(report?.summary) ? Number(report.summary.fail ?? 0) : 0, results.length),
  };
}

async function readWholeReports(access: ReportAccess, name: string, listed: KubeObject[]): Promise<KubeObject[]> {
  const kinds = [...groupBy(listed, ({ kind }) => kind).values()];
  return (await Promise.all(kinds.map(([first]) => listReports(access, first, { name })))).flat();
}

/**
 * `listed` is the metadata of the policy's reports. Their results are read only if the plan needs them, or if they are not
 * at the `knownVersions` that the last job left. A fault in one namespace does not stop the others.
 */
export async function applyPlan(
  access: ReportAccess,
  { kinds, missing }: Survey,
  { policy, matches, error, onlyIn }: ReportPlan,
  listed: KubeObject[],
  knownVersions: string | undefined,
): Promise<AppliedPlan> {
  const name = formatReportName(policy, policy.fleet);
  const isDeletingAll = matches?.size === 0 && !error;
  const isWhole = !isDeletingAll && (!matches || hashVersions(listed) !== knownVersions);
  const live = groupBy(
    isWhole ? await readWholeReports(access, name, listed) : listed,
    (it) => it.metadata?.namespace ?? '',
  );
  const wanted = new Set(
    [...(matches?.keys() ?? []), ...(error ? [...error.namespaces, ...live.keys()] : [])].filter(
      (namespace) => namespace === (onlyIn ?? namespace),
    ),
  );

  /** A report in the other API is deleted only once the new one has been written. */
  async function applyIn(namespace: string): Promise<KubeObject[]> {
    const existing = live.get(namespace) ?? [];
    const written: KubeObject[] = [];
    if (wanted.has(namespace)) {
      const type = kinds.find(({ namespaced }) => namespaced === Boolean(namespace));
      if (!type) throw missing[namespace ? 'namespaced' : 'cluster'];
      const current = existing.find(({ kind }) => kind === type.kind);
      const own = matches?.get(namespace) ?? [];
      const failures = matches
        ? { results: toFailResults(policy, own), count: own.length }
        : readFailures(current ?? existing[0]);
      const content = buildReport(policy, namespace, failures, error?.describe(namespace));
      const address = {
        apiVersion: type.apiVersion,
        kind: type.kind,
        metadata: { name, ...(namespace && { namespace }) },
      };
      written.push(await writeReport(access, address, content, current, isWhole));
    }
    for (const report of existing) if (report.kind !== written[0]?.kind) await deleteReport(access, report);
    return written;
  }

  const faults = new Map<string, ReportFault>();
  let isClusterLost = false;
  let areVersionsKnown = true;
  const after = await mapConcurrently(
    [...new Set([...wanted, ...live.keys()])].sort(),
    WRITES_AT_ONCE,
    async (namespace) => {
      // Reports that need no write wait for nothing, and building thousands of them would hold up the worker's runs.
      await yieldToOthers();
      if (isClusterLost || access.signal.aborted) return [];
      return applyIn(namespace).catch((cause: unknown) => {
        const failure = toFailure(cause);
        if (isNamespaceGone(failure)) return [];
        areVersionsKnown &&= !live.has(namespace);
        isClusterLost ||= hasReason(cause, 'Unreachable', 'Unauthorized');
        const first = faults.get(failure.reason);
        if (!first || namespace < (first.namespace ?? '')) faults.set(failure.reason, { ...failure, namespace });
        return [];
      });
    },
  );
  access.signal.throwIfAborted();
  return {
    versions: areVersionsKnown && !isClusterLost ? hashVersions(after.flat()) : undefined,
    faults: [...faults.values()],
  };
}
