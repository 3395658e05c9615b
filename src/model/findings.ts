import { groupBy } from './group-by.ts';
import { splitApiVersion } from './object.ts';
import type { Match, Owner } from './result.ts';

// A finding is one thing for a person to mend. A Deployment, its ReplicaSets and its Pods are one finding of a policy, so
// a rollout that replaces the Pods makes no new one. Any other match is a finding by itself.

/** The kinds that a workload makes, each with its API group. */
export const DEPENDENT_KINDS: ReadonlyMap<string, string> = new Map([
  ['ReplicaSet', 'apps'],
  ['Job', 'batch'],
  ['Pod', ''],
]);

/** The API groups of the built-in workloads. */
const WORKLOAD_GROUPS = ['apps', 'batch'];

/** The matches of one policy on one cluster that share a subject. `kind` and `name` are the subject's. */
export interface Finding extends Owner {
  /** It is the `findingKey` of each of the matches. */
  key: string;
  namespace?: string;
  matches: [Match, ...Match[]];
}

/** A health policy matches every object, and one that it finds Healthy is no problem. */
export function isProblem({ health }: Match): boolean {
  return health !== 'Healthy';
}

/** Returns the workload that made a Pod, a ReplicaSet or a Job. An object of any other kind stands for itself. */
export function getWorkload({ apiVersion, kind, owner }: Match): Owner | undefined {
  return DEPENDENT_KINDS.get(kind) === splitApiVersion(apiVersion).group ? owner : undefined;
}

/** Identifies the finding that a match belongs to, among those of one policy on one cluster. */
export function findingKey(match: Match): string {
  const workload = getWorkload(match);
  const { kind, name } = workload ?? match;
  const { group } = splitApiVersion(match.apiVersion);
  // An owner is named without its API group, so a workload's own match leaves the group out too.
  return [workload || WORKLOAD_GROUPS.includes(group) ? '' : group, kind, match.namespace ?? '', name].join('\0');
}

/** Returns the subject that a `findingKey` names. */
export function splitFindingKey(key: string): Pick<Finding, 'kind' | 'namespace' | 'name'> {
  const [, kind = '', namespace, name = ''] = key.split('\0');
  return { kind, namespace: namespace || undefined, name };
}

/** Files may hold several manifests of one name. Each is mended by itself, so only the first stays with the dependents. */
function splitNamesakes(members: Finding['matches']): Finding['matches'][] {
  const namesakes = members.length > 1 ? members.filter((match) => !getWorkload(match)).slice(1) : [];
  if (namesakes.length === 0) return [members];
  const split = new Set(namesakes);
  return [
    members.filter((match) => !split.has(match)) as Finding['matches'],
    ...namesakes.map((match): [Match] => [match]),
  ];
}

/** The findings are in the order of their first matches. Those of one name, which only files have, share a `key`. */
export function groupIntoFindings(matches: readonly Match[]): Finding[] {
  return [...groupBy(matches, findingKey)].flatMap(([key, members]) => {
    const { kind, name } = getWorkload(members[0]) ?? members[0];
    return splitNamesakes(members).map((own) => ({ key, kind, namespace: own[0].namespace, name, matches: own }));
  });
}
