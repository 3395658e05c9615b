import { groupBy } from '../model/groups.ts';
import { canonicalizeMatch } from '../model/hash.ts';
import { compareText } from '../model/json.ts';
import { objectKey, splitObjectKey } from '../model/object.ts';
import {
  type CompletedOutcome,
  type Counts,
  type Health,
  MAX_REPORTED_ERRORS,
  type Match,
  manifestKey,
  type Outcome,
} from '../model/result.ts';
import type { Selector } from '../model/selection.ts';
import { shorten } from '../model/text.ts';
import { aggregate } from './aggregate.ts';
import { classify } from './classifier.ts';
import { codeOf, describeFailure, oversize, toScriptFailure } from './faults.ts';
import type { Run } from './run.ts';
import { type SelectionState, selectsMatches } from './tally.ts';
import type { Findings } from './tasks.ts';

const MAX_WARNINGS = 100;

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

/** Manifests of one name are ordered by what is said of them, so that their files' names do not move `resultHash`. */
function sortMatches(matches: Map<string, Match>): Match[] {
  const inOrder = sorted(matches).map(([, match]) => match);
  if (!inOrder.some(({ source }) => source)) return inOrder;
  return [...groupBy(inOrder, objectKey).values()].flatMap((namesakes) =>
    namesakes.sort((a, b) => compareText(canonicalizeMatch(a), canonicalizeMatch(b))),
  );
}

/** Drops each match on a patched object that only repeats the match on its base, since the patch is not its cause. */
function dropInherited(matches: Map<string, Match>): Map<string, Match> {
  for (const [key, match] of matches) {
    const inherited = match.source?.base && matches.get(manifestKey({ ...match, source: match.source.base }));
    if (inherited && inherited.message === match.message && inherited.health === match.health) matches.delete(key);
  }
  return matches;
}

/** Each object once. The first word on it stands, unless a later one reports worse health. */
function union(matches: readonly Match[]): Map<string, Match> {
  const byKey = new Map<string, Match>();
  for (const match of matches) {
    const key = manifestKey(match);
    const known = byKey.get(key);
    if (!known || BEST_TO_WORST.indexOf(match.health) > BEST_TO_WORST.indexOf(known.health)) byKey.set(key, match);
  }
  return dropInherited(byKey);
}

type ObjectFault = Findings['faults'][number] & { selector: Selector };

/** The first fault of each object that has one, in the order of matches. */
function faultsOf({ parts }: SelectionState): [string, ObjectFault][] {
  const byKey = new Map<string, ObjectFault>();
  for (const { selector, findings } of parts.toReversed()) {
    for (const fault of findings.faults) byKey.set(manifestKey(fault.object), { ...fault, selector });
  }
  return sorted(byKey);
}

/** An object counts as skipped only when every selector that listed it skipped it. */
function listedOf({ parts }: SelectionState): Map<string, boolean> {
  const listed = new Map<string, boolean>();
  for (const { findings } of parts) {
    for (const [key, skipped] of findings.names) listed.set(key, skipped && listed.get(key) !== false);
  }
  return listed;
}

function versionsOf({ parts }: SelectionState): CompletedOutcome['selected'] {
  return parts.flatMap(({ findings }) => findings.selected.map(({ json: _json, ...selected }) => selected));
}

function countsOf(
  { named, parts }: SelectionState,
  names: Map<string, boolean>,
  matches: Map<string, Match>,
  errors: number,
): Counts {
  const patched = [...matches.values()].filter(({ source }) => source?.base).length;
  const sum = (field: 'listed' | 'terminating'): number => parts.reduce((n, part) => n + part.findings[field], 0);
  const terminating = named ? [...names.values()].filter(Boolean).length : sum('terminating');
  return {
    listed: (named ? names.size : sum('listed')) + patched,
    matched: matches.size,
    errors,
    ...(terminating > 0 && { terminating }),
  };
}

/** An aggregate script often judges one kind and only consults the others, so one total would say little. */
function countByKind(
  { spec, parts, named }: SelectionState,
  names: Map<string, boolean>,
): CompletedOutcome['listedByKind'] {
  if (selectsMatches(spec)) return undefined;
  const listed: [string, number][] = named
    ? Array.from(names.keys(), (key) => [splitObjectKey(key).kind, 1])
    : parts.map(({ selector, findings }) => [selector.kind, findings.listed]);
  const counts = new Map<string, number>();
  for (const [kind, count] of listed) if (count > 0) counts.set(kind, (counts.get(kind) ?? 0) + count);
  return counts.size > 1 ? Object.fromEntries(sorted(counts)) : undefined;
}

/** Adds what the source holds that the policy's lists did not show, and the warnings of the run. */
function withAudit(
  outcome: CompletedOutcome,
  { spec, warnings: own }: SelectionState,
  { source }: Run,
): CompletedOutcome {
  const { unjudged = [], warnings = [] } = source.audit?.(spec) ?? {};
  const all = [...new Set([...[...own].sort(compareText), ...warnings])];
  const more = all.length > MAX_WARNINGS ? [`and ${all.length - MAX_WARNINGS} more warnings`] : [];
  const { counts } = outcome;
  return {
    ...outcome,
    ...(all.length > 0 && { warnings: [...all.slice(0, MAX_WARNINGS).map((it) => shorten(it)), ...more] }),
    ...(unjudged.length > 0 && {
      errors: [...outcome.errors, ...unjudged].slice(0, MAX_REPORTED_ERRORS),
      counts: { ...counts, errors: counts.errors + unjudged.length, unjudged: unjudged.length },
    }),
  };
}

/** The outcome of a spec whose lists have all been read. */
export async function conclude(tally: SelectionState, keepListed: boolean, run: Run): Promise<Outcome> {
  const { spec, parts, failure } = tally;
  if (failure) return failure;
  const selected = union(parts.flatMap(({ findings }) => findings.selected.map(({ match }) => match)));
  const listed = listedOf(tally);
  const faults = faultsOf(tally);
  const errors = faults
    .slice(0, MAX_REPORTED_ERRORS)
    .map(([, { fault, selector, object }]) => toScriptFailure(fault, codeOf(selector, fault), object));
  const counts = (matches = new Map<string, Match>()): Counts => countsOf(tally, listed, matches, faults.length);
  const tooMany =
    selectsMatches(spec) && oversize({ matches: selected.size, inputBytes: 0, answerBytes: 0 }, run.limits);
  if (tooMany) return tooMany;

  if (faults[0] && errors[0] && spec.onError !== 'Skip') {
    const others = faults.length > 1 ? ` and ${faults.length - 1} more` : '';
    const failed = { reason: faults[0][1].fault.reason, message: describeFailure(errors[0]) + others, errors };
    // An aggregate script is not run on part of its input, so there is nothing that it matched.
    if (!selectsMatches(spec)) return { ...failed, counts: counts() };
    return { ...failed, counts: counts(selected), unconfirmedMatches: sortMatches(selected) };
  }

  const aggregated = await aggregate(tally, run);
  if ('reason' in aggregated) {
    const all = [...(aggregated.errors ?? []), ...errors].slice(0, MAX_REPORTED_ERRORS);
    return { ...aggregated, errors: all, counts: { ...counts(), errors: faults.length + 1 } };
  }
  const matches = aggregated.matches ? union(aggregated.matches) : selected;
  const classification = spec.classifier && classify(tally, spec.classifier, aggregated.verdict);
  const undecided = faults.map(([key]) => key).filter((key) => !selected.has(key) && !matches.has(key));
  const listedByKind = countByKind(tally, listed);
  const completed: CompletedOutcome = {
    answer: { matches: sortMatches(matches), ...(classification && { classification }) },
    errors,
    counts: counts(matches),
    undecided,
    ...(listedByKind && { listedByKind }),
    ...(keepListed && { listed, selected: versionsOf(tally) }),
  };
  const size = { matches: matches.size, inputBytes: 0, answerBytes: aggregated.answerBytes };
  return oversize(size, run.limits) ?? withAudit(completed, tally, run);
}
