import type { ClusterRef } from './cluster.ts';
import { asMoonsieveError } from './errors.ts';
import { hashAnswer } from './hash.ts';
import { objectKey, sortByObject } from './object.ts';
import type { Completed, Failure, Outcome, Result } from './result.ts';

/** What a result is about. */
export type Subject = Pick<Result, 'name' | 'namespace' | 'kind' | 'cluster' | 'hash'>;

export function subjectOf({ name, namespace, kind, hash }: Omit<Subject, 'cluster'>, cluster: ClusterRef): Subject {
  return { name, ...(namespace && { namespace }), kind, cluster, hash };
}

export function failureOf(error: unknown): Failure {
  const { reason, message } = asMoonsieveError(error);
  return { reason, message };
}

/** The last good answer, marked stale, or nothing if there never was one: never an empty list in its place. */
export function lastAnswer(previous: Result | undefined): Partial<Result> {
  if (!previous?.resultHash) return {};
  const { observedHash, resultHash, matches, classification, partial, lastSuccessTime } = previous;
  if (!matches) return { observedHash, resultHash, lastSuccessTime };
  return {
    observedHash,
    resultHash,
    matches,
    ...(classification && { classification }),
    ...(partial && { partial }),
    ...(lastSuccessTime && { lastSuccessTime }),
    stale: true,
  };
}

function completed(subject: Subject, outcome: Completed, previous: Result | undefined): Result {
  const undecided = new Set(outcome.undecided);
  const kept = undecided.size > 0 ? (previous?.matches?.filter((match) => undecided.has(objectKey(match))) ?? []) : [];
  const matches = kept.length > 0 ? sortByObject([...outcome.answer.matches, ...kept]) : outcome.answer.matches;
  const answer = { ...outcome.answer, matches };
  return {
    ...subject,
    status: 'Provisioned',
    observedHash: subject.hash,
    resultHash: hashAnswer(answer),
    ...answer,
    ...(outcome.counts.errors > 0 && { partial: true }),
    errors: outcome.errors,
    counts: { ...outcome.counts, matched: matches.length },
    ...(outcome.listedByKind && { listedByKind: outcome.listedByKind }),
    ...(outcome.warnings && { warnings: outcome.warnings }),
  };
}

/** The result of a run, given the result before it. */
export function settle(subject: Subject, outcome: Outcome, previous?: Result): Result {
  if ('answer' in outcome) return completed(subject, outcome, previous);
  const { reason, message, errors = [], ...rest } = outcome;
  return { ...subject, status: 'Failed', reason, failureMessage: message, ...lastAnswer(previous), errors, ...rest };
}
