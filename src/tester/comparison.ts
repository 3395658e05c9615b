import { isDeepStrictEqual } from 'node:util';
import { describeFailure } from '../engine/faults.ts';
import type { Reason } from '../model/errors.ts';
import { describeObject, type ObjectRef } from '../model/object.ts';
import type { Match, Result } from '../model/result.ts';
import type { Expectation, FilteredPattern, MatchPattern } from './case.ts';
import type { Fate } from './fates.ts';
import { fits, unpaired } from './pairing.ts';

/** One way in which a run is not as expected, in words. */
export interface Difference {
  subject: string;
  expected: string;
  actual: string;
}

/** Any other failure is not the policy's, and no case can expect it. */
const POLICY_FAULTS: readonly (Reason | undefined)[] = ['LuaError', 'CelError', 'LimitExceeded', undefined];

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

function describeFate({ outcome, by, detail }: Fate): string {
  if (outcome === 'filtered') return `filtered out by ${by}: ${detail}`;
  if (outcome === 'rejected') return `no match: it passed the filters, and ${detail}`;
  return outcome === 'error' ? 'a script failed on it' : 'a match';
}

function identityOf({ apiVersion, kind, namespace, name }: Partial<ObjectRef>): Partial<ObjectRef> {
  return { apiVersion, kind, namespace, name };
}

/** For a pattern that no object is left for. The fates of those that it names say why. */
function lacking(
  pattern: Partial<ObjectRef>,
  expected: string,
  fates: readonly Fate[],
  taken: Fate['outcome'],
): Difference {
  const identity = identityOf(pattern);
  const named = fates.filter((fate) => fits(identity, fate));
  const [fate, ...others] = named.filter(({ outcome }) => outcome !== taken);
  const subject = describeFields(identity) || 'any object';
  if (!fate) {
    const actual = named.length > 0 ? 'each such object is already expected' : 'the case has no such object';
    return { subject, expected, actual };
  }
  if (others.length === 0) return { subject: describeObject(fate), expected, actual: describeFate(fate) };
  const actual = `${describeObject(fate)}, the first of ${others.length + 1}: ${describeFate(fate)}`;
  return { subject, expected, actual };
}

/** Takes from `items` the one that a pattern is about, though it does not fit. */
function takeNamed<T extends ObjectRef>(pattern: Partial<ObjectRef>, items: T[]): T | undefined {
  const index = items.findIndex((item) => fits(identityOf(pattern), item));
  return index < 0 ? undefined : items.splice(index, 1)[0];
}

function compareMatches(patterns: MatchPattern[], matches: Match[], fates: readonly Fate[]): Difference[] {
  const { missing, extra } = unpaired(patterns, matches);
  const wrong = missing.map((pattern) => {
    const expected = describeMatch(pattern);
    const match = takeNamed(pattern, extra);
    if (!match) return lacking(pattern, expected, fates, 'matched');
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

function compareFiltered(patterns: FilteredPattern[], fates: readonly Fate[]): Difference[] {
  const filtered = fates.filter(({ outcome }) => outcome === 'filtered');
  const { missing, extra } = unpaired(patterns, filtered);
  const against = (fate: Fate, expected: string): Difference => ({
    subject: describeObject(fate),
    expected,
    actual: describeFate(fate),
  });
  const wrong = missing.map((pattern) => {
    const expected = pattern.by ? `filtered out by ${pattern.by}` : 'filtered out';
    const fate = takeNamed(pattern, extra);
    return fate ? against(fate, expected) : lacking(pattern, expected, fates, 'filtered');
  });
  return [...wrong, ...extra.map((fate) => against(fate, 'to pass the filters'))];
}

function compareClassification({ classification: expected }: Expectation, { classification }: Result): Difference[] {
  if (!expected) return [];
  const { labels = classification?.labels, ...verdict } = expected;
  if (classification && fits(verdict, classification) && isDeepStrictEqual(labels, classification.labels)) return [];
  const actual = classification ? describeFields(classification) : 'none, since the policy is not a Classifier';
  return [{ subject: 'classification', expected: describeFields(expected), actual }];
}

function compareHealth({ health }: Expectation, matches: readonly Match[]): Difference[] {
  return matches
    .filter((match) => health !== undefined && match.health !== health)
    .map((match) => ({
      subject: describeObject(match),
      expected: describeFields({ health }),
      actual: describeFields({ health: match.health ?? '', message: match.message }),
    }));
}

function compareRun({ error, ...answer }: Expectation, result: Result): Difference[] {
  const { status, reason, failureMessage, counts, matches = [] } = result;
  // Near misses come last among the errors. A case that lists what is filtered out has accounted for them.
  const errors =
    answer.filtered && counts?.unjudged ? result.errors.slice(0, counts.errors - counts.unjudged) : result.errors;
  const messages = [failureMessage ?? [], errors.map(describeFailure)].flat();
  const [first] = messages;
  const actual =
    first === undefined ? `it completed, and matched ${matches.length}` : `${reason ?? 'partial'}: ${first}`;
  const differs = (expected: string): Difference[] => [{ subject: 'the run', expected, actual }];
  if (error === undefined) return first === undefined ? [] : differs('no error');
  // Otherwise `error: replicas` would hold for any fault at all in short-of-replicas.yaml.
  const stem = errors[0]?.file?.replace(/\.\w+$/, '') ?? '';
  const said = stem.includes(error) ? messages.map((message) => message.replace(stem, '')) : messages;
  if (!POLICY_FAULTS.includes(reason) || !said.some((message) => message.includes(error))) {
    return differs(`an error that contains ${JSON.stringify(error)}`);
  }
  const wantsAnswer = Object.values(answer).some((part) => part !== undefined);
  return status === 'Failed' && wantsAnswer ? differs('an answer beside the error, as under onError: Skip') : [];
}

/** Empty when the case passes. A run that failed has no answer, so it never passes for "no matches". */
export function compare(expected: Expectation, result: Result, fates: readonly Fate[]): Difference[] {
  const { matches } = result;
  const run = compareRun(expected, result);
  if (!matches) return run;
  return [
    ...run,
    ...compareClassification(expected, result),
    ...(expected.matches ? compareMatches(expected.matches, matches, fates) : []),
    ...(expected.filtered ? compareFiltered(expected.filtered, fates) : []),
    ...compareHealth(expected, matches),
  ];
}
