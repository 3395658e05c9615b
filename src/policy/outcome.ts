import { compareText } from '../model/json.ts';
import { objectKey } from '../model/object.ts';
import {
  type Completed,
  type Counts,
  type Health,
  MAX_REPORTED_ERRORS,
  type Match,
  type Outcome,
} from '../model/result.ts';
import type { Selector } from '../model/selection.ts';
import { aggregate } from './aggregate.ts';
import { classify } from './classifier.ts';
import { codeOf, describeFailure, oversize, scriptFailure } from './faults.ts';
import type { Run } from './run.ts';
import { selectsMatches, type Tally } from './tally.ts';
import type { Findings } from './tasks.ts';

const BEST_TO_WORST: (Health | undefined)[] = [
  undefined,
  'Healthy',
  'Suspended',
  'Progressing',
  'Missing',
  'Degraded',
  'Unknown',
];

function sorted<T>(byKey: Map<string, T>): [string, T][] {
  return [...byKey].sort(([a], [b]) => compareText(a, b));
}

/** Each object once. The first word on it stands, unless a later one reports worse health. */
function union(matches: readonly Match[]): Map<string, Match> {
  const byKey = new Map<string, Match>();
  for (const match of matches) {
    const key = objectKey(match);
    const known = byKey.get(key);
    if (!known || BEST_TO_WORST.indexOf(match.health) > BEST_TO_WORST.indexOf(known.health)) byKey.set(key, match);
  }
  return byKey;
}

type ObjectFault = Findings['faults'][number] & { selector: Selector };

/** The first fault of each object that has one, in the order of matches. */
function faultsOf({ parts }: Tally): [string, ObjectFault][] {
  const byKey = new Map<string, ObjectFault>();
  for (const { selector, findings } of parts.toReversed()) {
    for (const fault of findings.faults) byKey.set(objectKey(fault.object), { ...fault, selector });
  }
  return sorted(byKey);
}

/** An object counts as skipped only when every selector that listed it skipped it. */
function listedOf({ parts }: Tally): Map<string, boolean> {
  const listed = new Map<string, boolean>();
  for (const { findings } of parts) {
    for (const [key, skipped] of findings.names) listed.set(key, skipped && listed.get(key) !== false);
  }
  return listed;
}

function versionsOf({ parts }: Tally): Completed['selected'] {
  return parts.flatMap(({ findings }) => findings.selected.map(({ json: _json, ...selected }) => selected));
}

function countsOf({ named, parts }: Tally, names: Map<string, boolean>, matched: number, errors: number): Counts {
  const sum = (field: 'listed' | 'terminating'): number => parts.reduce((n, part) => n + part.findings[field], 0);
  const terminating = named ? [...names.values()].filter(Boolean).length : sum('terminating');
  return { listed: named ? names.size : sum('listed'), matched, errors, ...(terminating > 0 && { terminating }) };
}

/** The outcome of a spec whose lists have all been read. */
export async function conclude(tally: Tally, keepListed: boolean, run: Run): Promise<Outcome> {
  const { spec, parts, failure } = tally;
  if (failure) return failure;
  const selected = union(parts.flatMap(({ findings }) => findings.selected.map(({ match }) => match)));
  const listed = listedOf(tally);
  const faults = faultsOf(tally);
  const errors = faults
    .slice(0, MAX_REPORTED_ERRORS)
    .map(([, { fault, selector, object }]) => scriptFailure(fault, codeOf(selector, fault), object));
  const counts = (matched: number): Counts => countsOf(tally, listed, matched, faults.length);
  const tooMany =
    selectsMatches(spec) && oversize({ matches: selected.size, inputBytes: 0, answerBytes: 0 }, run.limits);
  if (tooMany) return tooMany;

  if (faults[0] && errors[0] && spec.onError !== 'Skip') {
    const others = faults.length > 1 ? ` and ${faults.length - 1} more` : '';
    const failed = { reason: faults[0][1].fault.reason, message: describeFailure(errors[0]) + others, errors };
    // An aggregate script is not run on part of its input, so there is nothing that it matched.
    if (!selectsMatches(spec)) return { ...failed, counts: counts(0) };
    return { ...failed, counts: counts(selected.size), unconfirmedMatches: sorted(selected).map(([, match]) => match) };
  }

  const aggregated = await aggregate(tally, run);
  if ('reason' in aggregated) {
    const all = [...(aggregated.errors ?? []), ...errors].slice(0, MAX_REPORTED_ERRORS);
    return { ...aggregated, errors: all, counts: { ...counts(0), errors: faults.length + 1 } };
  }
  const matches = aggregated.matches ? union(aggregated.matches) : selected;
  const classification = spec.classifier && classify(tally, spec.classifier, aggregated.verdict);
  const undecided = faults.map(([key]) => key).filter((key) => !selected.has(key) && !matches.has(key));
  return (
    oversize({ matches: matches.size, inputBytes: 0, answerBytes: aggregated.answerBytes }, run.limits) ?? {
      answer: { matches: sorted(matches).map(([, match]) => match), ...(classification && { classification }) },
      errors,
      counts: counts(matches.size),
      undecided,
      ...(keepListed && { listed, selected: versionsOf(tally) }),
    }
  );
}
