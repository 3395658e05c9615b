import { formatApiVersion, type ObjectRef, splitApiVersion } from './object.ts';

// Matches, formats and describes the type of a Kubernetes object, which is its group, version and kind.

export interface GroupKind {
  group: string;
  kind: string;
}

export interface GroupVersionKind extends GroupKind {
  version: string;
}

export function readType({ apiVersion, kind }: Pick<ObjectRef, 'apiVersion' | 'kind'>): GroupVersionKind {
  return { ...splitApiVersion(apiVersion), kind };
}

/** The types that a selector or a list asks for. In an Argo CD health policy, `group` and `kind` may contain `*`. */
export interface TypeQuery extends GroupKind {
  /** Without a version, a query asks for the one that a cluster prefers, and for every version in files. */
  version?: string;
  /** The types that a wildcard leaves to other policies, each as `group/Kind`, which may contain `*` too. */
  exceptKinds?: string[];
}

/** Returns `apps/Deployment`, or `Pod` for the core group. This is the text that Argo CD matches a wildcard against. */
export function formatGroupKind({ group, kind }: GroupKind): string {
  return group === '' ? kind : `${group}/${kind}`;
}

/** Names a type in a message, as in `apps/v1 Deployment`, or without a version `apps Deployment`. */
export function describeType({ group, version, kind }: TypeQuery): string {
  return `${version ? formatApiVersion(group, version) : group} ${kind}`.trimStart();
}

/** Names each type once, as in `apps/v1 Deployment, v1 Pod`. */
export function describeTypes(types: readonly TypeQuery[]): string {
  return [...new Set(types.map(describeType))].join(', ');
}

export function hasWildcard(type: GroupKind): boolean {
  return formatGroupKind(type).includes('*');
}

/** `*` stands for any text, slashes included. Taking each part at its first place needs no backtracking. */
export function matchesWildcard(pattern: string, text: string): boolean {
  const [first = '', ...parts] = pattern.split('*');
  const last = parts.pop();
  if (last === undefined) return pattern === text;
  let at = text.startsWith(first) ? first.length : Number.POSITIVE_INFINITY;
  for (const part of parts) {
    const found = text.indexOf(part, at);
    if (found < 0) return false;
    at = Math.max(at, found + part.length);
  }
  return text.length - last.length >= at && text.endsWith(last);
}

export function matchesType(query: TypeQuery, type: GroupVersionKind): boolean {
  if (query.version !== undefined && query.version !== type.version) return false;
  if (!hasWildcard(query)) return query.group === type.group && query.kind === type.kind;
  const matches = (pattern: string): boolean => matchesWildcard(pattern, formatGroupKind(type));
  return matches(formatGroupKind(query)) && !query.exceptKinds?.some(matches);
}
