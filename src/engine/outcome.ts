import { compareText } from '../model/json.ts';
import { splitObjectKey } from '../model/object.ts';
import {
  type CompletedOutcome,
  type Counts,
  describeFailure,
  MAX_REPORTED_ERRORS,
  type Match,
  type Outcome,
} from '../model/result.ts';
import type { Source } from '../model/source.ts';
import { shorten } from '../model/text.ts';
import { runAggregateScript } from './aggregate.ts';
import { classify } from './classifier.ts';
import {
  collectAggregated,
  collectFaults,
  collectListed,
  collectSelected,
  sortByKey,
  splitExcepted,
  toObjectError,
} from './findings.ts';
import type { EngineCall } from './sandbox-call.ts';
import { ABANDONED, type SelectionState, selectsMatches } from './selection-state.ts';
import { checkSizeLimits, measureErrors, measureMatches } from './size-limits.ts';

// The last step of a selection: its findings become an Outcome, with sorted matches, errors, counts and warnings.

const MAX_WARNINGS = 100;

function listSelectedObjects({ scans }: SelectionState): CompletedOutcome['selected'] {
  return scans.flatMap(({ findings }) =>
    findings.selected.map(({ json: _json, bytes: _bytes, isOutside: _isOutside, ...object }) => object),
  );
}

function countObjects(
  { namesListed, scans }: SelectionState,
  listed: Map<string, boolean>,
  matches: Map<string, Match>,
  errors: number,
): Counts {
  const patched = [...matches.values()].filter(({ source }) => source?.base).length;
  const excepted = [...matches.values()].filter(({ exception }) => exception).length;
  const sum = (field: 'listed' | 'terminating'): number => scans.reduce((n, scan) => n + scan.findings[field], 0);
  const terminating = namesListed ? [...listed.values()].filter(Boolean).length : sum('terminating');
  return {
    listed: (namesListed ? listed.size : sum('listed')) + patched,
    matched: matches.size - excepted,
    ...(excepted > 0 && { excepted }),
    errors,
    ...(terminating > 0 && { terminating }),
  };
}

/** An aggregate script often judges one kind and only consults the others, so one total would say little. */
function countByKind(
  { spec, scans, namesListed }: SelectionState,
  listed: Map<string, boolean>,
): CompletedOutcome['listedByKind'] {
  if (selectsMatches(spec)) return undefined;
  const kinds: [string, number][] = namesListed
    ? Array.from(listed.keys(), (key) => [splitObjectKey(key).kind, 1])
    : scans.map(({ selector, findings }) => [selector.kind, findings.listed]);
  const counts = new Map<string, number>();
  for (const [kind, count] of kinds) if (count > 0) counts.set(kind, (counts.get(kind) ?? 0) + count);
  return counts.size > 1 ? Object.fromEntries(sortByKey(counts)) : undefined;
}

/** Adds the warnings of the run, and an error for each manifest in the source that could not be given to the policy. */
function addAudit(
  outcome: CompletedOutcome,
  selection: SelectionState,
  source: Pick<Source, 'audit'>,
): CompletedOutcome {
  const { unjudged = [], warnings = [] } = source.audit?.(selection.spec) ?? {};
  const all = [...new Set([...[...selection.warnings].sort(compareText), ...warnings])];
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

/** Returns the size of the selectors' matches. If selectors overlap, the running count may be of a match that lost the merge. */
function measureSelected({ spec, size, countedMatches }: SelectionState, selected: Map<string, Match>): number {
  return countedMatches && selectsMatches(spec) ? measureMatches(selected.values()) : size.answerBytes;
}

/** Builds the outcome of a selection whose lists have all been read. This runs its aggregate script, if it has one. */
export async function buildOutcome(
  selection: SelectionState,
  source: Pick<Source, 'audit'>,
  call: EngineCall,
  keepListed: boolean,
): Promise<Outcome> {
  const { spec, failure } = selection;
  if (selection.abandoned?.aborted) return ABANDONED;
  if (failure) return failure;
  const selected = collectSelected(selection);
  const listed = collectListed(selection);
  const faults = sortByKey(collectFaults(selection));
  const errors = faults.slice(0, MAX_REPORTED_ERRORS).map(([, fault]) => toObjectError(fault));
  const count = (matches = new Map<string, Match>()): Counts => countObjects(selection, listed, matches, faults.length);
  const answerBytes = measureSelected(selection, selected) + measureErrors(errors);
  const tooLarge = checkSizeLimits({ answerBytes }, call.limits);
  if (tooLarge) return tooLarge;

  if (faults[0] && errors[0] && spec.onError !== 'Skip') {
    const others = faults.length > 1 ? ` and ${faults.length - 1} more` : '';
    const failed = { reason: faults[0][1].fault.reason, message: describeFailure(errors[0]) + others, errors };
    // An aggregate script is not run on part of its input, so there is nothing that it matched.
    if (!selectsMatches(spec)) return { ...failed, counts: count() };
    return { ...failed, counts: count(selected), unconfirmedMatches: splitExcepted(selected).matches };
  }

  const aggregated = await runAggregateScript(selection, call);
  if ('reason' in aggregated) {
    const all = [...(aggregated.errors ?? []), ...errors].slice(0, MAX_REPORTED_ERRORS);
    return { ...aggregated, errors: all, counts: { ...count(), errors: faults.length + 1 } };
  }
  const matches = aggregated.matches ? collectAggregated(selection, aggregated.matches) : selected;
  const size = { matches: matches.size, answerBytes: answerBytes + aggregated.answerBytes };
  const tooLargeInAll = checkSizeLimits(size, call.limits);
  if (tooLargeInAll) return tooLargeInAll;

  const classification = spec.classifier && classify(selection, spec.classifier, aggregated.verdict);
  const listedByKind = countByKind(selection, listed);
  const completed: CompletedOutcome = {
    answer: { ...splitExcepted(matches), ...(classification && { classification }) },
    errors,
    counts: count(matches),
    undecided: faults.map(([key]) => key).filter((key) => !selected.has(key) && !matches.has(key)),
    ...(listedByKind && { listedByKind }),
    ...(keepListed && { listed, selected: listSelectedObjects(selection) }),
  };
  return addAudit(completed, selection, source);
}
