import { fitsCluster } from './cluster.ts';
import { type Definition, definitionId } from './definition.ts';
import { MoonsieveError } from './errors.ts';
import { type LabelRequirement, type Labels, matchesLabels } from './labels.ts';
import { type ObjectRef, sortByObject, splitApiVersion } from './object.ts';
import type { Answer, Match, Result } from './result.ts';
import { matchesWildcard } from './type-match.ts';
import { WORKLOAD_TYPES } from './workloads.ts';
import type { Writes } from './writes.ts';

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
  /** Patterns of a cluster's id or its bare name. Without them it applies on every cluster. */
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

export interface NamedException extends Pick<Definition, 'namespace' | 'name'> {
  exception: ExceptionSpec;
}

/** What a stored Exception does for the fleet now. */
export interface ExceptionStatus extends Pick<Definition, 'namespace' | 'name'> {
  /** It is Unknown, and never Unused, while a result that it covers is failed, partial, overdue or missing. */
  state: 'InUse' | 'Unused' | 'Expired' | 'Unknown' | 'Unreadable';
  /** It explains every state but InUse. */
  message?: string;
  /** This is its author's reason. It is absent only if the Exception cannot be read. */
  reason?: string;
  /** The time is in RFC 3339. */
  until?: string;
  /** The ids of the stored definitions that it names, such as `Selection/big-claims`. */
  definitions: string[];
  /** The number of objects that it covers in the results that are current. */
  excepted: number;
  /** The number of results that it covers and that wait for a worker. */
  provisioning: number;
}

/** A parsed definition, or a stored one, which keeps only the type of its `writes`. */
type Policy = Pick<Definition, 'name' | 'uses' | 'exception'> & { writes?: Writes | Writes['type'] };

export function isException({ kind }: Pick<Definition, 'kind'>): boolean {
  return kind === 'Exception';
}

export function listExceptions(definitions: readonly Definition[]): (Definition & NamedException)[] {
  return definitions.filter((it): it is Definition & NamedException => it.exception !== undefined);
}

/** Returns the definition, or throws Invalid if it is an Exception, whose empty answer would read as "no matches". */
export function requireRunnable(definition: Definition): Definition {
  if (!definition.exception) return definition;
  throw new MoonsieveError('Invalid', `${definitionId(definition)} selects nothing: give it together with a policy`);
}

const matchesAny = (patterns: readonly string[], text: string): boolean =>
  patterns.some((pattern) => matchesWildcard(pattern, text));

/**
 * Whether the Exception names this definition. It never names a SyncSet: to hide an object from a set's `when` could
 * close that gate, and so prune everything that the set has applied.
 */
export function coversPolicy({ policies }: Pick<ExceptionSpec, 'policies'>, policy: Policy): boolean {
  const { name, uses = [], exception, writes } = policy;
  if (exception || (typeof writes === 'object' ? writes.type : writes) === 'SyncSet') return false;
  return [name, ...uses].some((it) => matchesAny(policies, it));
}

export function coversCluster({ clusters }: ExceptionSpec, cluster: string): boolean {
  return !clusters || clusters.some((pattern) => fitsCluster(pattern, cluster));
}

/** Whether the Exception names this definition and this cluster, whether or not it has expired. */
export function coversTarget(exception: ExceptionSpec, policy: Policy, cluster: string): boolean {
  return coversPolicy(exception, policy) && coversCluster(exception, cluster);
}

export function hasExpired({ until }: ExceptionSpec, now: number): boolean {
  return until !== undefined && until <= now;
}

/** Returns the name by which results refer to an Exception. It has the namespace in front, if there is one. */
export function formatExceptionName({ namespace, name }: Pick<Definition, 'namespace' | 'name'>): string {
  return namespace ? `${namespace}/${name}` : name;
}

export function toAppliedExceptions(exceptions: readonly NamedException[]): AppliedException[] {
  return exceptions.map((it) => ({ name: formatExceptionName(it), objects: it.exception.objects }));
}

/** Returns the definition as it is to run on one cluster at one time, with those of `exceptions` that then cover it. */
export function applyExceptions<D extends Definition>(
  definition: D,
  exceptions: readonly Pick<Definition, 'namespace' | 'name' | 'exception'>[],
  cluster: string,
  now: number,
): D {
  const covering = exceptions.filter(
    (it): it is NamedException =>
      it.exception !== undefined && coversTarget(it.exception, definition, cluster) && !hasExpired(it.exception, now),
  );
  if (covering.length === 0) return definition;
  return { ...definition, spec: { ...definition.spec, exceptions: toAppliedExceptions(covering) } };
}

/**
 * Returns the sorted names of the Exceptions that cover an object. An entry without a selector that names the kind of the
 * object's owner also covers the object if it covers that owner, because tables show the two as one.
 */
export function findCoveringExceptions(
  exceptions: readonly AppliedException[],
  { apiVersion, kind, namespace, name, owner }: ObjectRef & Pick<Match, 'owner'>,
  labels: Labels | null | undefined,
): string[] {
  const fits = (pattern: string | undefined, text: string | undefined): boolean =>
    pattern === undefined || (text !== undefined && matchesWildcard(pattern, text));
  const coversItself = (pattern: ObjectPattern): boolean =>
    fits(pattern.group, splitApiVersion(apiVersion).group) &&
    fits(pattern.kind, kind) &&
    fits(pattern.name, name) &&
    matchesLabels(pattern.labels ?? [], labels);
  const ownerGroup = WORKLOAD_TYPES.find((type) => type.kind === owner?.kind)?.group;
  const coversOwner = (pattern: ObjectPattern): boolean =>
    owner !== undefined &&
    pattern.kind === owner.kind &&
    !pattern.labels &&
    (ownerGroup === undefined || fits(pattern.group, ownerGroup)) &&
    fits(pattern.name, owner.name);
  const covers = (pattern: ObjectPattern): boolean =>
    fits(pattern.namespace, namespace) && (coversItself(pattern) || coversOwner(pattern));
  return exceptions.flatMap((it) => (it.objects.some(covers) ? it.name : [])).sort();
}

/** Returns the fields by which a match names these Exceptions. There are none if the list is empty. */
export function toExceptionFields(names: readonly string[]): Pick<Match, 'exception' | 'otherExceptions'> {
  const [exception, ...otherExceptions] = [...new Set(names)].sort();
  return { ...(exception !== undefined && { exception }), ...(otherExceptions.length > 0 && { otherExceptions }) };
}

export const listExceptionNames = ({ exception, otherExceptions = [] }: Match): string[] =>
  exception === undefined ? [] : [exception, ...otherExceptions];

/** Lists the names of the Exceptions that took at least one object out of these results' matches. */
export function listUsedExceptions(results: readonly Pick<Result, 'excepted'>[]): Set<string> {
  return new Set(results.flatMap((result) => result.excepted ?? []).flatMap(listExceptionNames));
}

/**
 * Divides an earlier answer's objects anew between `matches` and `excepted`. An answer has no labels, so an entry with a
 * selector covers an object only if its Exception did before.
 */
export function reapplyExceptions(
  { matches = [], excepted = [] }: Partial<Answer>,
  exceptions: readonly AppliedException[],
): Required<Pick<Answer, 'matches' | 'excepted'>> {
  const answer: ReturnType<typeof reapplyExceptions> = { matches: [], excepted: [] };
  for (const before of sortByObject([...matches, ...excepted])) {
    const { exception: _first, otherExceptions: _others, ...match } = before;
    const known = listExceptionNames(before);
    const decidable = exceptions.map(({ name, objects }) => ({
      name,
      objects: objects.flatMap(({ labels, ...pattern }) => (labels && !known.includes(name) ? [] : pattern)),
    }));
    const covering = findCoveringExceptions(decidable, match, undefined);
    if (covering.length === 0) answer.matches.push(match);
    else answer.excepted.push({ ...match, ...toExceptionFields(covering) });
  }
  return answer;
}
