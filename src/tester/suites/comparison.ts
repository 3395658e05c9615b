import { isDeepStrictEqual } from 'node:util';
import type { Reason } from '../../model/errors.ts';
import { groupBy } from '../../model/group-by.ts';
import { describeObject, type ObjectRef } from '../../model/object.ts';
import type { Match, Result } from '../../model/result.ts';
import { describeFailure } from '../../model/result.ts';
import type { ObjectOutcome } from '../object-outcomes.ts';
import type { CaseExpectation, FilteredPattern, MatchPattern } from './case.ts';

// Compares a policy's result with what a test case expects, and describes each difference for the test report.

/** One way in which a result is not what the case expects. All three fields are text for people. */
export interface CaseDifference {
  subject: string;
  expected: string;
  actual: string;
}

/**
 * A case can expect only these reasons, since any other failure is not the policy's fault. A partial result has none.
 */
const POLICY_FAULTS: readonly (Reason | undefined)[] = ['LuaError', 'CelError', 'LimitExceeded', undefined];

/** Compares only the fields that the pattern gives. An empty string in the pattern matches an absent field. */
export function matchesPattern(pattern: object, item: object): boolean {
  return Object.entries(pattern).every(
    ([key, value]) => value === undefined || value === ((item as Record<string, unknown>)[key] ?? ''),
  );
}

/**
 * Pairs as many patterns as possible with an item each, and returns the patterns and items that are left over. A loose
 * pattern gives up an item that a stricter one needs, so the order of the patterns does not matter.
 */
export function findUnpaired<P extends { name?: string }, T extends { name: string }>(
  patterns: readonly P[],
  items: readonly T[],
): { missing: P[]; extra: T[] } {
  const byName = groupBy(items, ({ name }) => name);
  const owners = new Map<T, P>();
  const assignItem = (pattern: P, tried: Set<T>): boolean => {
    const named = pattern.name === undefined ? items : (byName.get(pattern.name) ?? []);
    const candidates = named.filter((item) => matchesPattern(pattern, item));
    const chosen =
      candidates.find((item) => !owners.has(item)) ??
      candidates.find((item) => !tried.has(item) && assignItem(owners.get(item) as P, tried.add(item)));
    if (chosen) owners.set(chosen, pattern);
    return chosen !== undefined;
  };
  const missing = patterns.filter((pattern) => !assignItem(pattern, new Set()));
  return { missing, extra: items.filter((item) => !owners.has(item)) };
}

function describeFields(fields: object): string {
  return Object.entries(fields)
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => `${key} ${JSON.stringify(value)}`)
    .join(', ');
}

function describeMatch({ health, message, uid }: MatchPattern): string {
  const fields = describeFields({ health, message, uid });
  return fields ? `a match with ${fields}` : 'a match';
}

function describeOutcome({ outcome, by, detail }: ObjectOutcome): string {
  if (outcome === 'filtered') return `filtered out by ${by}: ${detail}`;
  if (outcome === 'excepted') return `no match: ${detail}`;
  if (outcome === 'rejected') return `no match: it passed the filters, and ${detail}`;
  return outcome === 'error' ? 'a script failed on it' : 'a match';
}

function pickIdentity({ apiVersion, kind, namespace, name }: Partial<ObjectRef>): Partial<ObjectRef> {
  return { apiVersion, kind, namespace, name };
}

/**
 * Describes an expected object that was not found. The objects that the pattern names say what happened instead, apart
 * from those with the `expectedOutcome`, which other patterns have already claimed.
 */
function describeMissing(
  pattern: Partial<ObjectRef>,
  expected: string,
  objects: readonly ObjectOutcome[],
  expectedOutcome: ObjectOutcome['outcome'],
): CaseDifference {
  const identity = pickIdentity(pattern);
  const named = objects.filter((object) => matchesPattern(identity, object));
  const [object, ...others] = named.filter(({ outcome }) => outcome !== expectedOutcome);
  const subject = describeFields(identity) || 'any object';
  if (!object) {
    const actual = named.length > 0 ? 'each such object is already expected' : 'the case has no such object';
    return { subject, expected, actual };
  }
  if (others.length === 0) return { subject: describeObject(object), expected, actual: describeOutcome(object) };
  const actual = `${describeObject(object)}, the first of ${others.length + 1}: ${describeOutcome(object)}`;
  return { subject, expected, actual };
}

/** Removes and returns the item that a pattern names, even though its other fields differ from the pattern. */
function takeNamed<T extends ObjectRef>(pattern: Partial<ObjectRef>, items: T[]): T | undefined {
  const index = items.findIndex((item) => matchesPattern(pickIdentity(pattern), item));
  return index < 0 ? undefined : items.splice(index, 1)[0];
}

function compareMatches(
  patterns: MatchPattern[],
  matches: Match[],
  objects: readonly ObjectOutcome[],
): CaseDifference[] {
  const { missing, extra } = findUnpaired(patterns, matches);
  const wrong = missing.map((pattern) => {
    const expected = describeMatch(pattern);
    const match = takeNamed(pattern, extra);
    if (!match) return describeMissing(pattern, expected, objects, 'matched');
    const compared = (['health', 'message', 'uid'] as const).filter((field) => pattern[field] !== undefined);
    const actual = describeMatch(Object.fromEntries(compared.map((field) => [field, match[field] ?? ''])));
    return { subject: describeObject(match), expected, actual };
  });
  const unexpected = extra.map((match) => ({
    subject: describeObject(match),
    expected: 'no match',
    actual: describeMatch({ ...match, uid: undefined }),
  }));
  return [...wrong, ...unexpected];
}

function compareExcepted(
  patterns: MatchPattern[],
  excepted: Match[],
  objects: readonly ObjectOutcome[],
): CaseDifference[] {
  const { missing, extra } = findUnpaired(patterns, excepted);
  return [
    ...missing.map((pattern) => describeMissing(pattern, 'excepted', objects, 'excepted')),
    ...extra.map((it) => ({
      subject: describeObject(it),
      expected: 'not excepted',
      actual: `excepted by ${it.exception}`,
    })),
  ];
}

function compareFiltered(patterns: FilteredPattern[], objects: readonly ObjectOutcome[]): CaseDifference[] {
  const filtered = objects.filter(({ outcome }) => outcome === 'filtered');
  const { missing, extra } = findUnpaired(patterns, filtered);
  const toDifference = (object: ObjectOutcome, expected: string): CaseDifference => ({
    subject: describeObject(object),
    expected,
    actual: describeOutcome(object),
  });
  const wrong = missing.map((pattern) => {
    const expected = pattern.by ? `filtered out by ${pattern.by}` : 'filtered out';
    const object = takeNamed(pattern, extra);
    return object ? toDifference(object, expected) : describeMissing(pattern, expected, objects, 'filtered');
  });
  return [...wrong, ...extra.map((object) => toDifference(object, 'to pass the filters'))];
}

function compareClassification(
  { classification: expected }: CaseExpectation,
  { classification }: Result,
): CaseDifference[] {
  if (!expected) return [];
  const { labels = classification?.labels, ...expectedFields } = expected;
  if (
    classification &&
    matchesPattern(expectedFields, classification) &&
    isDeepStrictEqual(labels, classification.labels)
  )
    return [];
  const actual = classification ? describeFields(classification) : 'none, since the policy is not a Classifier';
  return [{ subject: 'classification', expected: describeFields(expected), actual }];
}

function compareHealth({ health }: CaseExpectation, matches: readonly Match[]): CaseDifference[] {
  return matches
    .filter((match) => health !== undefined && match.health !== health)
    .map((match) => ({
      subject: describeObject(match),
      expected: describeFields({ health }),
      actual: describeFields({ health: match.health ?? '', message: match.message }),
    }));
}

function compareErrors({ error, ...answer }: CaseExpectation, result: Result): CaseDifference[] {
  const { status, reason, failureMessage, counts, matches = [] } = result;
  // Broken manifests and near misses (objects whose type is almost one that the policy selects) come last among the
  // errors. A case that lists `filtered` has already accounted for them.
  const errors =
    answer.filtered && counts?.unjudged ? result.errors.slice(0, counts.errors - counts.unjudged) : result.errors;
  const messages = [failureMessage ?? [], errors.map(describeFailure)].flat();
  const [first] = messages;
  const actual =
    first === undefined ? `it completed, and matched ${matches.length}` : `${reason ?? 'partial'}: ${first}`;
  const reportDifference = (expected: string): CaseDifference[] => [{ subject: 'the run', expected, actual }];
  if (error === undefined) return first === undefined ? [] : reportDifference('no error');
  // The policy's file name is taken out of the messages. Otherwise `error: replicas` would pass for any failure at all
  // in short-of-replicas.yaml.
  const stem = errors[0]?.file?.replace(/\.\w+$/, '') ?? '';
  const searched = stem.includes(error) ? messages.map((message) => message.replace(stem, '')) : messages;
  if (!POLICY_FAULTS.includes(reason) || !searched.some((message) => message.includes(error))) {
    return reportDifference(`an error that contains ${JSON.stringify(error)}`);
  }
  const expectsAnswer = Object.values(answer).some((part) => part !== undefined);
  return status === 'Failed' && expectsAnswer
    ? reportDifference('an answer beside the error, as under onError: Skip')
    : [];
}

/** Returns no differences if the case passes. A failed run has no answer, so it never passes as "no matches". */
export function compareResult(
  expected: CaseExpectation,
  result: Result,
  objects: readonly ObjectOutcome[],
): CaseDifference[] {
  const { matches } = result;
  const errorDifferences = compareErrors(expected, result);
  if (!matches) return errorDifferences;
  return [
    ...errorDifferences,
    ...compareClassification(expected, result),
    ...(expected.matches ? compareMatches(expected.matches, matches, objects) : []),
    ...(expected.excepted ? compareExcepted(expected.excepted, result.excepted ?? [], objects) : []),
    ...(expected.filtered ? compareFiltered(expected.filtered, objects) : []),
    ...compareHealth(expected, matches),
  ];
}
