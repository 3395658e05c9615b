import { formatClusterId } from '../model/cluster.ts';
import { type DefinitionIdentity, definitionId } from '../model/definition.ts';
import type { Labels } from '../model/labels.ts';
import type { FilePlace, Match, Result, ResultSummary } from '../model/result.ts';
import type { TableRow } from './text.ts';

// This file says what an output format for results is, and how every report spells a definition, a cluster and a match.

/** A whole result, which has `matches`, or its summary, which has `matchCount` in their place. */
export interface ReportedResult extends Result, ResultSummary {}

/** `details` shows what each result found. `overview` shows how a fleet is doing, and only counts the matches. */
export type ResultView = 'details' | 'overview';

/** One value of `-o` for the commands that print results. formats.ts lists them. */
export interface ResultFormat {
  /** Returns all that goes to stdout. It must escape control characters, as `joinLines` and `formatJson` do. */
  format(results: readonly ReportedResult[], view: ResultView): string;
  /** Set it if the format's overview lists no match. That view is then given summaries, and no match is read from Redis. */
  acceptsSummaries?: true;
}

/** Returns undefined, and never 0, for a result that has no answer. */
export function countMatches({ matches, matchCount }: ReportedResult): number | undefined {
  return matchCount ?? matches?.length;
}

/** Returns the definition's name as `status` and `remove` take it: `big-claims`, or `SyncSet/base`. */
export function formatDefinitionName(identity: DefinitionIdentity): string {
  return definitionId(identity).replace(/^Selection\//, '');
}

/** Returns a title such as `big-claims on prod-1`. */
export function formatResultTitle(result: DefinitionIdentity & Pick<Result, 'cluster'>): string {
  return `${formatDefinitionName(result)} on ${formatClusterId(result.cluster)}`;
}

export function formatLabels(labels: Labels): string {
  return Object.entries(labels)
    .map(([key, value]) => `${key}=${value}`)
    .join(',');
}

export function formatPlace({ file, line }: FilePlace): string {
  return `${file}:${line}`;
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
