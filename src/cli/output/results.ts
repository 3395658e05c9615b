import { formatClusterId } from '../../model/cluster.ts';
import { type DefinitionIdentity, definitionId } from '../../model/definition.ts';
import { prefixPlace } from '../../model/errors.ts';
import type { Labels } from '../../model/labels.ts';
import { describeObject } from '../../model/object.ts';
import type { Counts, FilePlace, Match, Result, ScriptFailure } from '../../model/result.ts';
import type { Flags } from '../flags.ts';
import { actionLines, actionSummary } from './action.ts';
import { inventoryLines, inventorySummary, planLines, planSummary } from './sync.ts';
import { indented, paragraphs, type Row, table } from './table.ts';
import { plural, printJson, printLines } from './terminal.ts';

const SHOWN_ERRORS = 10;

/** A name that `status` and `remove` take. */
export function shortName(identity: DefinitionIdentity): string {
  return definitionId(identity).replace(/^Selection\//, '');
}

export function titleOf(result: DefinitionIdentity & Pick<Result, 'cluster'>): string {
  return `${shortName(result)} on ${formatClusterId(result.cluster)}`;
}

export function formatLabels(labels: Labels): string {
  return Object.entries(labels)
    .map(([key, value]) => `${key}=${value}`)
    .join(',');
}

export function formatPlace({ file, line }: FilePlace): string {
  return `${file}:${line}`;
}

export function matchRow({ kind, namespace, name, health, message, source }: Match): Row {
  return {
    KIND: kind,
    NAMESPACE: namespace,
    NAME: name,
    HEALTH: health,
    FILE: source && formatPlace(source),
    MESSAGE: message,
  };
}

function errorLine({ kind, namespace, name, message, source, ...place }: ScriptFailure): string {
  if (!kind || !(name || source)) return prefixPlace(message, place);
  const object = describeObject({ kind, namespace, name: name ?? '' });
  return prefixPlace(`${object}${source ? ` (${formatPlace(source)})` : ''}: ${message}`, place);
}

/** The failure and the scripts' errors, each said once. */
export function faultLines({ reason, failureMessage = '', errors, counts }: Omit<Result, 'matches'>): string[] {
  const shown = errors.slice(0, SHOWN_ERRORS);
  const more = (counts?.errors ?? 0) - shown.length;
  const repeats = shown.some(({ message }) => failureMessage.includes(message));
  // Only an invalid definition has a line for each fault. Any other line break comes from a script or a cluster.
  const failureLines = reason === 'Invalid' ? failureMessage.split('\n') : [failureMessage];
  return [
    ...(failureMessage && !repeats ? failureLines : []),
    ...shown.map(errorLine),
    ...(more > 0 ? [`and ${plural(more, 'more error')}`] : []),
  ];
}

/** The kinds that an aggregate script only consulted are no part of the total that its matches are a share of. */
function describeShare({ matches = [], listedByKind }: Result, { matched, listed }: Counts): string {
  if (!listedByKind) return `${matched} of ${listed} matched`;
  const kinds = new Set(matches.map(({ kind }) => kind));
  const judged = Object.entries(listedByKind).reduce((sum, [kind, count]) => sum + (kinds.has(kind) ? count : 0), 0);
  if (judged < Math.max(matched, 1)) return `${matched} matched, after reading ${plural(listed, 'object')}`;
  const others = judged < listed ? `, after reading ${plural(listed - judged, 'object')} of other kinds` : '';
  return `${matched} of ${judged} matched${others}`;
}

function headline(result: Result): string {
  const { status, reason, counts, partial, attempts = 0 } = result;
  if (result.plan) return planSummary(result);
  if (status === 'Failed') return `Failed (${reason})${attempts > 1 ? `, ${attempts} times in a row` : ''}`;
  if (result.conditions) {
    const time = result.lastSuccessTime
      ? `, ${result.warnings ? 'in an earlier run ' : ''}at ${result.lastSuccessTime}`
      : '';
    return `${status}${reason ? ` (${reason})` : ''}, ${actionSummary(result)}${time}`;
  }
  if (result.inventory && status !== 'Removed') return `${status}, ${inventorySummary(result)}`;
  if (status !== 'Provisioned' || !counts) return status;
  return [
    `Provisioned, ${describeShare(result, counts)}`,
    ...(counts.terminating ? [`${counts.terminating} skipped as terminating`] : []),
    ...(partial
      ? [`PARTIAL: ${counts.unjudged ? `${counts.errors} not judged` : plural(counts.errors, 'error')}`]
      : []),
  ].join(', ');
}

function answerLines({ matches = [], classification, stale, lastSuccessTime }: Result): string[] {
  const lines = table(matches.map(matchRow));
  if (classification) {
    const { matching, labels, message } = classification;
    const verdict = matching ? `The cluster matches: ${formatLabels(labels)}` : 'The cluster does not match';
    lines.unshift(message ? `${verdict} (${message})` : verdict);
  }
  const when = lastSuccessTime ? ` at ${lastSuccessTime}` : '';
  if (stale) lines.unshift(`STALE: the last good run${when} had ${plural(matches.length, 'match', 'matches')}`);
  return lines;
}

function bodyLines(result: Result): string[] {
  if (result.plan) return planLines(result.plan);
  if (result.conditions) return actionLines(result);
  return result.inventory ? inventoryLines(result) : answerLines(result);
}

function resultLines(result: Result): string[] {
  const unconfirmed = table((result.unconfirmedMatches ?? []).map(matchRow));
  if (unconfirmed.length > 0) unconfirmed.unshift('Unconfirmed, since the run failed. Among the others it matched:');
  const details = [...(result.warnings ?? []), ...faultLines(result), ...unconfirmed, ...bodyLines(result)];
  return [`${titleOf(result)}: ${headline(result)}`, ...indented(details)];
}

export function detailLines(results: readonly Result[]): string[] {
  return paragraphs(results.map(resultLines));
}

/** Script errors under `onError: Skip` fail nothing, since the policy has asked for that. */
export function exitCodeOf(results: readonly Pick<Result, 'status' | 'counts'>[]): number {
  return results.some(({ status, counts }) => status === 'Failed' || counts?.unjudged) ? 1 : 0;
}

/** Prints results in the chosen format, and gives the exit code. */
export function report(results: readonly Result[], { output }: Flags, lines = detailLines): number {
  if (output === 'json') printJson({ results });
  else printLines(lines(results));
  return exitCodeOf(results);
}
