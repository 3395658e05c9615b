import type { ClusterRef } from './cluster.ts';
import { asMoonsieveError } from './errors.ts';
import { hashAnswer } from './hash.ts';
import { objectKey, sortByObject } from './object.ts';
import type { CompletedOutcome, Failure, Outcome, Result } from './result.ts';

/** What a result is about. */
export type ResultIdentity = Pick<Result, 'name' | 'namespace' | 'kind' | 'cluster' | 'hash'>;

export function toResultIdentity(
  { name, namespace, kind, hash }: Omit<ResultIdentity, 'cluster'>,
  cluster: ClusterRef,
): ResultIdentity {
  return { name, ...(namespace && { namespace }), kind, cluster, hash };
}

export function buildRemovedResult(identity: ResultIdentity): Result {
  return { ...toResultIdentity(identity, identity.cluster), status: 'Removed', errors: [] };
}

export function toFailure(error: unknown): Failure {
  const { reason, message } = asMoonsieveError(error);
  return { reason, message };
}

/** The last good answer, marked stale, or nothing if there never was one: never an empty list in its place. */
export function keepLastAnswer(previous: Result | undefined): Partial<Result> {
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

function buildProvisionedResult(
  subject: ResultIdentity,
  outcome: CompletedOutcome,
  previous: Result | undefined,
): Result {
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
export function buildResult(subject: ResultIdentity, outcome: Outcome, previous?: Result): Result {
  if ('answer' in outcome) return buildProvisionedResult(subject, outcome, previous);
  const { reason, message, errors = [], ...rest } = outcome;
  return {
    ...subject,
    status: 'Failed',
    reason,
    failureMessage: message,
    ...keepLastAnswer(previous),
    errors,
    ...rest,
  };
}
