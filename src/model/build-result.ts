import type { ClusterRef } from './cluster.ts';
import { asMoonsieveError } from './errors.ts';
import { hashAnswer } from './hash.ts';
import { objectKey, sortByObject } from './object.ts';
import type { CompletedOutcome, Failure, Match, Outcome, Result } from './result.ts';

// Turns the outcome of a run into a Result. A failed run keeps the last good answer, marked as stale, so that a failure
// never reads as "no matches".

/** The fields that say which definition and which cluster a result belongs to. */
export type ResultIdentity = Pick<Result, 'name' | 'namespace' | 'kind' | 'cluster' | 'hash' | 'severity' | 'category'>;

export function toResultIdentity(
  { name, namespace, kind, hash, severity, category }: Omit<ResultIdentity, 'cluster'>,
  cluster: ClusterRef,
): ResultIdentity {
  return {
    name,
    ...(namespace && { namespace }),
    kind,
    cluster,
    hash,
    ...(severity && { severity }),
    ...(category && { category }),
  };
}

export function buildRemovedResult(identity: ResultIdentity): Result {
  return { ...toResultIdentity(identity, identity.cluster), status: 'Removed', errors: [] };
}

export function toFailure(error: unknown): Failure {
  const { reason, message } = asMoonsieveError(error);
  return { reason, message };
}

/**
 * Returns the last good answer, marked as stale. If there never was one it returns no fields, and never an empty list.
 */
export function keepLastAnswer(previous: Result | undefined): Partial<Result> {
  if (!previous?.resultHash) return {};
  const { observedHash, resultHash, matches, excepted, classification, partial, lastSuccessTime } = previous;
  if (!matches) return { observedHash, resultHash, lastSuccessTime };
  return {
    observedHash,
    resultHash,
    matches,
    ...(excepted && { excepted }),
    ...(classification && { classification }),
    ...(partial && { partial }),
    ...(lastSuccessTime && { lastSuccessTime }),
    stale: true,
  };
}

function buildProvisionedResult(
  identity: ResultIdentity,
  outcome: CompletedOutcome,
  previous: Result | undefined,
): Result {
  const undecided = new Set(outcome.undecided);
  const addUndecided = (decided: Match[] = [], before: readonly Match[] = []): Match[] => {
    const kept = undecided.size > 0 ? before.filter((match) => undecided.has(objectKey(match))) : [];
    return kept.length > 0 ? sortByObject([...decided, ...kept]) : decided;
  };
  const matches = addUndecided(outcome.answer.matches, previous?.matches);
  const excepted = addUndecided(outcome.answer.excepted, previous?.excepted);
  const answer = { ...outcome.answer, matches, ...(excepted.length > 0 && { excepted }) };
  return {
    ...identity,
    status: 'Provisioned',
    observedHash: identity.hash,
    resultHash: hashAnswer(answer),
    ...answer,
    ...(outcome.counts.errors > 0 && { partial: true }),
    errors: outcome.errors,
    counts: { ...outcome.counts, matched: matches.length, ...(excepted.length > 0 && { excepted: excepted.length }) },
    ...(outcome.listedByKind && { listedByKind: outcome.listedByKind }),
    ...(outcome.warnings && { warnings: outcome.warnings }),
  };
}

/** Builds the result of a run. `previous` supplies the last answer if the run failed, or skipped some objects. */
export function buildResult(identity: ResultIdentity, outcome: Outcome, previous?: Result): Result {
  if ('answer' in outcome) return buildProvisionedResult(identity, outcome, previous);
  const { reason, message, errors = [], ...rest } = outcome;
  return {
    ...identity,
    status: 'Failed',
    reason,
    failureMessage: message,
    ...keepLastAnswer(previous),
    errors,
    ...rest,
  };
}
