import type { Definition } from './definition.ts';
import { type LabelRequirement, type Labels, matchesLabels } from './labels.ts';
import { type ObjectRef, splitApiVersion } from './object.ts';
import type { Result } from './result.ts';
import { matchesWildcard } from './type-match.ts';

// An Exception takes some objects out of the matches of some policies, for a stated reason and perhaps only for a time.
// This file decides which definitions and objects one covers.

/** One entry of an Exception's `objects`. An object must meet every field that is given. The texts may contain `*`. */
export interface ObjectPattern {
  group?: string;
  kind?: string;
  namespace?: string;
  name?: string;
  labels?: LabelRequirement[];
}

/** What an Exception's `spec` says. */
export interface ExceptionSpec {
  /** Patterns of a definition's own name, or of the name of a policy that it uses. */
  policies: string[];
  /** Patterns of cluster ids. Without them it applies on every cluster. */
  clusters?: string[];
  objects: ObjectPattern[];
  reason: string;
  /** It covers nothing from this time on, in epoch milliseconds. */
  until?: number;
}

/** The part of an Exception that the engine needs, once it is known to apply to a run. */
export interface AppliedException {
  name: string;
  objects: ObjectPattern[];
}

const matchesAny = (patterns: readonly string[], text: string): boolean =>
  patterns.some((pattern) => matchesWildcard(pattern, text));

/** Whether the Exception names this definition and this cluster, whether or not it has expired. */
export function coversTarget(
  { policies, clusters }: ExceptionSpec,
  { name, uses = [] }: Pick<Definition, 'name' | 'uses'>,
  cluster: string,
): boolean {
  return [name, ...uses].some((it) => matchesAny(policies, it)) && (!clusters || matchesAny(clusters, cluster));
}

export function hasExpired({ until }: ExceptionSpec, now: number): boolean {
  return until !== undefined && until <= now;
}

/** Returns the name by which results refer to an Exception. It has the namespace in front, if there is one. */
export function formatExceptionName({ namespace, name }: Pick<Definition, 'namespace' | 'name'>): string {
  return namespace ? `${namespace}/${name}` : name;
}

/** Returns the definition as it is to run on one cluster at one time, with those of `exceptions` that then cover it. */
export function applyExceptions(
  definition: Definition,
  exceptions: readonly Pick<Definition, 'namespace' | 'name' | 'exception'>[],
  cluster: string,
  now: number,
): Definition {
  const applied = exceptions.flatMap(({ exception, ...identity }) =>
    exception && coversTarget(exception, definition, cluster) && !hasExpired(exception, now)
      ? [{ name: formatExceptionName(identity), objects: exception.objects }]
      : [],
  );
  return applied.length > 0 ? { ...definition, spec: { ...definition.spec, exceptions: applied } } : definition;
}

/** Returns the sorted names of the Exceptions that cover an object. */
export function findCoveringExceptions(
  exceptions: readonly AppliedException[],
  { apiVersion, kind, namespace, name }: ObjectRef,
  labels: Labels | null | undefined,
): string[] {
  const fits = (pattern: string | undefined, text: string | undefined): boolean =>
    pattern === undefined || (text !== undefined && matchesWildcard(pattern, text));
  const covers = (pattern: ObjectPattern): boolean =>
    fits(pattern.group, splitApiVersion(apiVersion).group) &&
    fits(pattern.kind, kind) &&
    fits(pattern.namespace, namespace) &&
    fits(pattern.name, name) &&
    matchesLabels(pattern.labels ?? [], labels);
  return exceptions.flatMap((it) => (it.objects.some(covers) ? it.name : [])).sort();
}

/** Lists the names of the Exceptions that took at least one object out of these results' matches. */
export function listUsedExceptions(results: readonly Pick<Result, 'excepted'>[]): Set<string> {
  const excepted = results.flatMap((result) => result.excepted ?? []);
  return new Set(excepted.flatMap(({ exception = [], otherExceptions = [] }) => [exception, otherExceptions].flat()));
}
