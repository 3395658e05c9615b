import { formatClusterId } from '../model/cluster.ts';
import { type DefinitionIdentity, definitionId } from '../model/definition.ts';
import type { Reason } from '../model/errors.ts';
import type { ExceptionStatus } from '../model/exception.ts';
import type { Labels } from '../model/labels.ts';
import type { PolicyInfo } from '../model/policy-info.ts';
import type { Classification, FilePlace, Match, Result, ResultSummary } from '../model/result.ts';
import type { Schedule } from '../model/schedule.ts';
import { formatAge, formatTime, type TableRow } from './text.ts';

// This file says what an output format for results is, and how every report spells a definition, a cluster and a match.

export interface ReportedMatch extends Match {
  /** The report that `--baseline` names has it too, so it does not count for `--fail-on`. */
  baselined?: true;
  /** These manifests are equal to the one at `source`, so the match stands for them too. */
  copies?: FilePlace[];
}

/** A whole result, which has `matches`, or its summary, which has `matchCount` in their place. */
export interface ReportedResult extends Result, ResultSummary {
  matches?: ReportedMatch[];
  /**
   * `status` sets it if a fleet has too many matches to hold. It counts the findings that `matches` leaves out, by namespace,
   * where '' stands for none. `matchCount` then counts all the matches.
   */
  omitted?: ReadonlyMap<string, { findings: number; matches: number }>;
  /** It is set if only one namespace's objects are listed. It counts what was left out of `matches` and of `waiting`. */
  narrowedTo?: { namespace: string; matchesElsewhere?: number; waitingElsewhere?: number };
}

/** A definition that runs on no cluster, and why. With the reason NotFound, it was asked for and is not stored. */
export interface DefinitionWithoutTarget extends DefinitionIdentity {
  reason?: Reason;
  failureMessage?: string;
}

interface ReportedPolicyInfo extends PolicyInfo {
  schedule?: Schedule;
  /** A scheduled Action's clusterSelector matches these registered clusters, but it does not run on them. */
  missedClusters?: string[];
}

/** What a report knows beside the results. */
export interface FleetContext {
  withoutTarget?: readonly DefinitionWithoutTarget[];
  /** The time on Redis' clock. The reader's own may be wrong, so without it no age is shown. */
  now?: Date;
  /** What each policy says about itself, by `definitionId`. A result carries neither its description nor its remedy. */
  policies?: ReadonlyMap<string, ReportedPolicyInfo>;
  /** The stored Exceptions that concern these results. */
  exceptions?: readonly ExceptionStatus[];
  /** A table of several results ends with a line of totals. */
  showTotals?: boolean;
}

/** `details` shows what each result found. `overview` shows how a fleet is doing, and only counts the matches. */
export type ResultView = 'details' | 'overview';

/** One value of `-o` for the commands that print results. formats.ts lists them. */
export interface ResultFormat {
  /** Returns all that goes to stdout. It must escape control characters, as `joinLines` and `formatJson` do. */
  format(results: readonly ReportedResult[], view: ResultView, fleet: FleetContext): string;
  /** Set it if the format's overview lists no match. That view is then given summaries, and no match is read from Redis. */
  acceptsSummaries?: true;
}

/** Returns undefined, and never 0, for a result that has no answer. */
export function countMatches({ matches, matchCount }: ReportedResult): number | undefined {
  return matchCount ?? matches?.length;
}

/** Returns those of `stale`, `overdue` and `partial` that apply. Each is a reason not to act on the result's matches. */
export function listCaveats(result: Pick<Result, 'stale' | 'overdue' | 'partial'>): string[] {
  return (['stale', 'overdue', 'partial'] as const).filter((caveat) => result[caveat]);
}

/** Whether it tells what a stored SyncSet or Action wrote. Any matches that it has are a condition, and no findings. */
export function reportsWrites({ kind, inventory, conditions }: ReportedResult): boolean {
  return kind.endsWith('SyncSet') || Boolean(inventory ?? conditions);
}

/** Returns the definition's name as `status` and `remove` take it: `big-claims`, or `SyncSet/base`. */
export function formatDefinitionName(identity: DefinitionIdentity): string {
  return definitionId(identity).replace(/^Selection\//, '');
}

/** Returns a title such as `big-claims on prod-1`. */
export function formatResultTitle(result: DefinitionIdentity & Pick<Result, 'cluster'>): string {
  return `${formatDefinitionName(result)} on ${formatClusterId(result.cluster)}`;
}

/** Returns `Provisioned`, or with notes `Failed (Forbidden, overdue)`. An overdue status never stands alone. */
export function formatStatus({ status, overdue }: Pick<Result, 'status' | 'overdue'>, reason?: string): string {
  const notes = [reason, overdue && 'overdue'].filter(Boolean);
  return notes.length > 0 ? `${status} (${notes.join(', ')})` : status;
}

/**
 * Only an overdue result gets an age, because that of a quiet watch would make a current answer look old. An Action that is
 * scheduled, or may be, gets no time at all: its last success is a selection, and would be taken for a run.
 */
export function formatLastSuccess(result: Result, { now }: FleetContext): string | undefined {
  const { kind, conditions, schedule, lastSuccessTime, overdue } = result;
  if (!lastSuccessTime || schedule || (kind === 'Action' && !conditions)) return undefined;
  const age = overdue && now ? ` (${formatAge(now.getTime() - Date.parse(lastSuccessTime))} ago)` : '';
  return formatTime(lastSuccessTime) + age;
}

export function describeMissingTarget(definition: DefinitionWithoutTarget): string {
  const name = formatDefinitionName(definition);
  if (definition.reason === 'NotFound') return `${name} is not stored, so it was not checked`;
  return `${name} has no target: ${definition.failureMessage}`;
}

export function formatLabels(labels: Labels): string {
  return Object.entries(labels)
    .map(([key, value]) => `${key}=${value}`)
    .join(',');
}

export function describeClassification({ matching, labels, message }: Classification): string {
  const verdict = matching ? `The cluster matches: ${formatLabels(labels)}` : 'The cluster does not match';
  return message ? `${verdict} (${message})` : verdict;
}

export function formatPlace({ file, line }: FilePlace): string {
  return `${file}:${line}`;
}

/** Returns the place of a match's manifest, and those of its equal copies. */
export function listPlaces({ source, copies = [] }: ReportedMatch): FilePlace[] {
  return source ? [source, ...copies] : [];
}

export function toMatchRow({ kind, namespace, name, health, message, source }: Match): TableRow {
  return {
    KIND: kind,
    NAMESPACE: namespace,
    NAME: name,
    HEALTH: health,
    FILE: source && formatPlace(source),
    MESSAGE: message,
  };
}
