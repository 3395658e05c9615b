import { formatClusterId } from '../model/cluster.ts';
import { definitionId } from '../model/definition.ts';
import { type Finding, groupIntoFindings, isProblem } from '../model/findings.ts';
import { findGap } from '../model/gaps.ts';
import { compareText } from '../model/json.ts';
import { DEFAULT_SEVERITY, SEVERITIES, type Severity } from '../model/policy-info.ts';
import { type FleetContext, type ReportedMatch, type ReportedResult, reportsWrites } from './results.ts';

// Counts the findings of a report by severity, cluster, namespace and policy. It needs whole results, and not summaries.

export interface Total {
  /** How many results it rests on. It is 0 for a severity that no policy has, and for every namespace. */
  results: number;
  /** How many objects those results read. */
  listed: number;
  findings: number;
  /** The objects that make up the findings. */
  matches: number;
  findingsBySeverity: Record<Severity, number>;
  /** How many of the findings come from an old answer. */
  old: number;
  /** How many of the findings are in the report that `--baseline` names. */
  baselined: number;
  /** How many of the findings were only counted, and so cannot be listed. */
  omitted: number;
  /** The objects that would match but for an Exception. */
  excepted: number;
  /**
   * How many results with a gap, and definitions without a target, could change this total. Unless it is 0, the other
   * numbers are not the whole and current answer, and must not be shown as if they were.
   */
  gaps: number;
  gapsBySeverity: Record<Severity, number>;
}

/** In each map but `bySeverity`, the totals with the most severe findings come first. */
export interface Breakdown {
  total: Total;
  /** It has every severity, from critical to info. */
  bySeverity: Map<Severity, Total>;
  /** It has every cluster by its `formatClusterId`, also those without findings. */
  byCluster: Map<string, Total>;
  /**
   * It has the namespaces with a match or an excepted object, and `''` for objects without a namespace. A run that did
   * not complete could have matched in any namespace, so each of these has all of the report's gaps.
   */
  byNamespace: Map<string, Total>;
  /** It has every definition by its `definitionId`. */
  byPolicy: Map<string, Total>;
}

/** Whether its matches, if it has any, are those of an earlier run, so that the cluster may have changed since. */
export function isOldAnswer({ status, stale, overdue }: ReportedResult): boolean {
  return Boolean(stale || overdue) || status !== 'Provisioned';
}

/** A finding is new if any of its matches is. */
export function isBaselined({ matches }: Finding): boolean {
  return matches.every((match: ReportedMatch) => match.baselined);
}

/** An Action writes to the matches themselves, so in its preview each of them is a finding, and their owner is none. */
export function listFindings(result: ReportedResult): Finding[] {
  if (reportsWrites(result)) return [];
  const matches = result.matches?.filter(isProblem) ?? [];
  return groupIntoFindings(
    result.kind === 'Action' ? matches.map((match) => ({ ...match, owner: undefined })) : matches,
  );
}

function createTotal(): Total {
  const zeros = { critical: 0, high: 0, medium: 0, low: 0, info: 0 };
  const counts = { results: 0, listed: 0, findings: 0, matches: 0, old: 0, baselined: 0, omitted: 0, excepted: 0 };
  return { ...counts, gaps: 0, findingsBySeverity: { ...zeros }, gapsBySeverity: { ...zeros } };
}

function addGap(totals: readonly Total[], severity: Severity): void {
  for (const total of totals) {
    total.gaps++;
    total.gapsBySeverity[severity]++;
  }
}

function ensureTotal<K>(totals: Map<K, Total>, key: K): Total {
  const total = totals.get(key) ?? createTotal();
  totals.set(key, total);
  return total;
}

function sortWorstFirst(totals: ReadonlyMap<string, Total>): Map<string, Total> {
  const compare = ({ findingsBySeverity: a }: Total, { findingsBySeverity: b }: Total): number => {
    const severity = SEVERITIES.findLast((it) => a[it] !== b[it]);
    return severity ? b[severity] - a[severity] : 0;
  };
  return new Map([...totals].sort(([x, a], [y, b]) => compare(a, b) || b.gaps - a.gaps || compareText(x, y)));
}

export function computeBreakdown(
  results: readonly ReportedResult[],
  { withoutTarget = [], policies }: FleetContext = {},
): Breakdown {
  const total = createTotal();
  const bySeverity = new Map(SEVERITIES.toReversed().map((severity) => [severity, createTotal()]));
  const byCluster = new Map<string, Total>();
  const byNamespace = new Map<string, Total>();
  const byPolicy = new Map<string, Total>();
  for (const result of results) {
    const { severity = DEFAULT_SEVERITY, cluster, excepted = [] } = result;
    const totals = [
      total,
      ensureTotal(bySeverity, severity),
      ensureTotal(byCluster, formatClusterId(cluster)),
      ensureTotal(byPolicy, definitionId(result)),
    ];
    for (const it of totals) {
      it.results++;
      it.listed += result.counts?.listed ?? 0;
    }
    if (findGap(result)) addGap(totals, severity);
    const addFindings = (
      namespace: string,
      findings: number,
      matches: number,
      also?: 'baselined' | 'omitted',
    ): void => {
      for (const it of [...totals, ensureTotal(byNamespace, namespace)]) {
        it.findings += findings;
        it.findingsBySeverity[severity] += findings;
        it.matches += matches;
        if (isOldAnswer(result)) it.old += findings;
        if (also) it[also] += findings;
      }
    };
    for (const finding of listFindings(result)) {
      addFindings(finding.namespace ?? '', 1, finding.matches.length, isBaselined(finding) ? 'baselined' : undefined);
    }
    for (const [namespace, { findings, matches }] of result.omitted ?? []) {
      addFindings(namespace, findings, matches, 'omitted');
    }
    for (const { namespace = '' } of excepted) {
      for (const it of [...totals, ensureTotal(byNamespace, namespace)]) it.excepted++;
    }
  }
  for (const id of withoutTarget.map(definitionId)) {
    const severity = policies?.get(id)?.severity ?? DEFAULT_SEVERITY;
    addGap([total, ensureTotal(bySeverity, severity), ensureTotal(byPolicy, id)], severity);
  }
  for (const it of byNamespace.values()) Object.assign(it, { gaps: total.gaps, gapsBySeverity: total.gapsBySeverity });
  return {
    total,
    bySeverity,
    byCluster: sortWorstFirst(byCluster),
    byNamespace: sortWorstFirst(byNamespace),
    byPolicy: sortWorstFirst(byPolicy),
  };
}

/** A policy that had no object to judge found nothing, but that says nothing for what was checked. */
export function countIdlePolicies({ byPolicy }: Pick<Breakdown, 'byPolicy'>): number {
  return [...byPolicy.values()].filter(({ listed, findings, gaps }) => listed + findings + gaps === 0).length;
}
