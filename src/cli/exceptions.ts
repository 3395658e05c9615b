import { formatClusterId } from '../model/cluster.ts';
import { type Definition, definitionId } from '../model/definition.ts';
import { MoonsieveError } from '../model/errors.ts';
import {
  coversTarget,
  formatExceptionName,
  hasExpired,
  listExceptions,
  listUsedExceptions,
} from '../model/exception.ts';
import type { Result } from '../model/result.ts';
import { formatTime } from '../report/text.ts';
import { warn } from './terminal.ts';

// `select` is given Exceptions among its policies. These functions tell the two apart, and report the Exceptions that
// have no effect, so that nobody relies on one and none is kept for ever.

/** Throws Invalid if there is nothing to run. */
export function splitExceptions(definitions: readonly Definition[]): {
  policies: Definition[];
  exceptions: Definition[];
} {
  const policies = definitions.filter(({ exception }) => !exception);
  if (policies.length > 0) return { policies, exceptions: listExceptions(definitions) };
  throw new MoonsieveError('Invalid', 'the input holds only Exceptions: also give the policies that they apply to');
}

export function warnOfExpiredExceptions(exceptions: readonly Definition[], now: Date): void {
  for (const definition of exceptions) {
    const { exception } = definition;
    if (exception?.until === undefined || !hasExpired(exception, now.getTime())) continue;
    const until = formatTime(new Date(exception.until).toISOString());
    warn(`${definitionId(definition)} expired at ${until}, and covers nothing`);
  }
}

/** It says nothing of an Exception if a result that it applies to is incomplete, since that may lack what it covers. */
export function warnOfUnusedExceptions(
  exceptions: readonly Definition[],
  policies: readonly Definition[],
  results: readonly Result[],
  now: Date,
): void {
  const used = listUsedExceptions(results);
  const policiesById = new Map(policies.map((policy) => [definitionId(policy), policy]));
  for (const definition of exceptions) {
    const { exception } = definition;
    if (!exception || used.has(formatExceptionName(definition)) || hasExpired(exception, now.getTime())) continue;
    const targets = results.filter((result) =>
      coversTarget(exception, policiesById.get(definitionId(result)) ?? result, formatClusterId(result.cluster)),
    );
    if (targets.some(({ status, partial }) => status === 'Failed' || partial)) continue;
    const why =
      targets.length > 0 ? 'none of its objects is a match' : 'it applies to no policy and cluster of this run';
    warn(`${definitionId(definition)} covers nothing: ${why}`);
  }
}
