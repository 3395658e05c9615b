import { findAggregateScript } from '../../engine/selection-state.ts';
import { TENANT_LABELS } from '../../kinds/common-fields.ts';
import { parseWithoutGuard } from '../../kinds/parse.ts';
import { KINDS } from '../../kinds/registry.ts';
import { deserializeDefinition } from '../../kinds/serialize.ts';
import { isProblem } from '../../model/findings.ts';
import { findGap, type Gap } from '../../model/gaps.ts';
import { groupBy } from '../../model/group-by.ts';
import type { KubeObject } from '../../model/object.ts';
import { type Failure, isLeaving, type Match, type Result, type ResultSummary } from '../../model/result.ts';
import { listLookupSelectors } from '../../model/selection.ts';
import { hasWildcard, matchesType, readType, type TypeQuery } from '../../model/type-match.ts';
import { hashToHex, REPORT_NAME, type ReportError, type ReportedPolicy } from '../../report/policy-report.ts';
import { getPolicyInfo, parseDefinitionId } from '../../store/definitions.ts';
import type { DefinitionRecord } from '../../store/records.ts';
import { REPORT_KINDS } from './live-reports.ts';

// This file decides which reports a policy is to have, and what each may say. It does no I/O. The namespace of the
// cluster-wide report is the empty string.

export interface ReportPlan {
  policy: ReportedPolicy;
  /** The failures by namespace. It is absent if they are not known, and the reports then keep those that they list. */
  matches?: Map<string, Match[]>;
  /** With an error, every report that exists stays, and these namespaces get one too. */
  error?: { namespaces: string[]; describe: (namespace: string) => ReportError };
  /** The policy may have no report outside this namespace. */
  onlyIn?: string;
  /** It says why some matches are in no report. */
  withheld?: Failure;
}

export const ORPHAN_MESSAGE =
  'moonsieve no longer runs this policy here: the cluster was removed from the fleet, or Redis lost its data. This report is out of date.';

/** Whether a target is to have reports. Only its kind tells whether a definition that cannot be read is a selection. */
export function isReported(record: DefinitionRecord, { status }: ResultSummary): boolean {
  if (record.writes || isLeaving({ status })) return false;
  return KINDS.Selection.documents.some(({ kind }) => kind === record.kind);
}

/** A script can return any object as a match, so a tenant's reports are kept to the tenant's own namespace. */
function findTenantNamespace({ namespace, impersonate, document }: DefinitionRecord): string | undefined {
  const [, namespaceLabel = ''] = TENANT_LABELS;
  return namespace ?? (impersonate && (document as KubeObject).metadata?.labels?.[namespaceLabel]);
}

/** Returns a hash that changes whenever the policy's reports may have to. A new run changes it, since a uid is in no other hash. */
export function hashReportInputs(record: DefinitionRecord, result: ResultSummary): string {
  const { hash, resultHash, lastSuccessTime } = result;
  return hashToHex([hash, resultHash, lastSuccessTime, findGap(result), getPolicyInfo(record)]);
}

function coversReports(query: TypeQuery): boolean {
  return REPORT_KINDS.some((kind) => matchesType({ ...query, version: undefined }, readType(kind)));
}

/**
 * Tells whether a selection reads reports, which could then change its answer, and so be written again for ever. `Alone` means
 * that it judges each by itself. `WithOthers` means that a report can change the verdict on another object.
 */
function findReportUse(record: DefinitionRecord): 'Alone' | 'WithOthers' | undefined {
  try {
    const { spec } = deserializeDefinition(record, parseWithoutGuard);
    // On a cluster, the wildcard lookup that `customResourcesInFiles` stands for is empty.
    if (listLookupSelectors(spec).some((it) => !hasWildcard(it) && coversReports(it))) return 'WithOthers';
    if (!spec.resourceSelectors.some(coversReports)) return undefined;
    return findAggregateScript(spec) ? 'WithOthers' : 'Alone';
  } catch {
    // A definition that cannot be parsed does not run, and its result says so.
    return undefined;
  }
}

function isFailure(match: Match): boolean {
  return isProblem(match) && !(REPORT_NAME.test(match.name) && coversReports(readType(match)));
}

/** Describes a gap without quoting a script or a cluster, and so without naming any object. */
function describeGapPlainly({ state }: Gap, { reason, stale, status, lastSuccessTime }: Result): string {
  if (state === 'Partial') return 'Some objects were not judged, so there may be more failures.';
  const cause = {
    Failed: `The policy failed (${reason}).`,
    Overdue: 'No worker has answered in time.',
    Pending: 'A run is due.',
  }[state];
  const hasAnswer = lastSuccessTime && (stale || status === 'Provisioned');
  return `${cause} ${hasAnswer ? `The answer is that of an earlier run, at ${lastSuccessTime}.` : 'There is no current answer.'}`;
}

export function planReports(fleet: string, record: DefinitionRecord, result: Result): ReportPlan {
  const { kind, namespace, name } = record;
  const policy = { fleet, kind, namespace, name, ...getPolicyInfo(record) };
  const reportUse = findReportUse(record);
  const onlyIn = findTenantNamespace(record);
  if (reportUse === 'WithOthers') {
    const message = 'it reads reports in a lookup or an aggregate script, so its own could change its answer for ever';
    // This text never changes, so the one report that says it is written once.
    const describe = (): ReportError => ({
      message: `Its failures are not listed, because ${message}.`,
      isStale: false,
    });
    const error = { namespaces: [onlyIn ?? ''], describe };
    return { policy, matches: new Map(), onlyIn, error, withheld: { reason: 'Protected', message } };
  }
  const matches = result.matches && groupBy(result.matches.filter(isFailure), (match) => match.namespace ?? '');
  const plan: ReportPlan = { policy, matches, onlyIn };
  if (onlyIn && [...(matches?.keys() ?? [])].some((it) => it !== onlyIn)) {
    plan.withheld = {
      reason: 'Protected',
      message: `it belongs to ${onlyIn}, so its matches elsewhere are in no report`,
    };
  }
  const gap = findGap(result);
  if (!gap) return plan;
  const unjudged = result.errors.flatMap((error) => error.namespace ?? []);
  plan.error = {
    namespaces: [onlyIn ?? '', ...unjudged],
    describe: (where) => ({
      message: where || reportUse ? describeGapPlainly(gap, result) : gap.message,
      isStale: gap.state !== 'Partial',
    }),
  };
  return plan;
}

/** Plans the deletion of all of a definition's reports. */
export function planRemoval(fleet: string, id: string): ReportPlan {
  return { policy: { fleet, ...parseDefinitionId(id) }, matches: new Map() };
}

/** Nothing says that the definition of these reports was removed, so they stay, and are marked as stale. */
export function planOrphans(fleet: string, id: string): ReportPlan {
  const error = { namespaces: [], describe: () => ({ message: ORPHAN_MESSAGE, isStale: true }) };
  return { policy: { fleet, ...parseDefinitionId(id) }, error };
}
