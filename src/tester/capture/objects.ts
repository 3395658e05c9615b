import { findAggregateScript } from '../../engine/tally.ts';
import { MoonsieveError } from '../../model/errors.ts';
import { parseExactJson } from '../../model/exact-json.ts';
import { isJsonObject, type Json } from '../../model/json.ts';
import { type KubeObject, objectKey, toObjectRef } from '../../model/object.ts';
import type { SelectionSpec } from '../../model/selection.ts';
import type { Source } from '../../model/source.ts';
import { describeTypes } from '../../model/type-match.ts';
import { maskObject } from '../../secrets/masking.ts';
import { LAST_APPLIED } from '../../secrets/secrets.ts';
import { listObjects } from '../list-objects.ts';

const NAMESPACES = { group: '', version: 'v1', kind: 'Namespace' };

/** Matches the names of environment variables that hold credentials, such as DB_PASSWORD or apiKey. */
const CREDENTIAL_NAME = /pass(?:w|phrase|code|(?![a-z]))|pwd|secret|token|credential|(?:key|auth|dsn)s?(?![a-z])/i;

/** Matches a password in a URL, or in a connection string such as `Server=db;Password=x`. */
const VALUE_WITH_PASSWORD = /:\/\/[^/@\s:]*:[^/@\s]+@|(?:password|passwd|pwd|secret|token|key)=[^;&\s]/i;

/** Blanks the credentials in every `env` list, at any depth and in place. */
function blankCredentials(value: Json | undefined): void {
  if (typeof value !== 'object' || value === null) return;
  const variables = isJsonObject(value) && Array.isArray(value.env) ? value.env.filter(isJsonObject) : [];
  for (const variable of variables) {
    if (typeof variable.name !== 'string' || typeof variable.value !== 'string') continue;
    if (CREDENTIAL_NAME.test(variable.name) || VALUE_WITH_PASSWORD.test(variable.value)) variable.value = '';
  }
  for (const part of Object.values(value)) blankCredentials(part);
}

/** A Secret keeps its keys, with empty values, since policies ask which keys it has. */
function keepKeys(values: Json): Json | undefined {
  return isJsonObject(values) ? Object.fromEntries(Object.keys(values).map((key) => [key, ''])) : undefined;
}

/** Returns a copy that is fit to commit. */
export function asFixture(object: KubeObject): KubeObject {
  const { apiVersion, kind } = object;
  const fixture: KubeObject = { apiVersion, kind, ...structuredClone(maskObject(object, keepKeys)) };
  blankCredentials(fixture);
  const { metadata = {} } = fixture;
  // An annotation that copies the manifest, as kubectl's and kapp's do, has the same `env` lists.
  const annotations = Object.entries(metadata.annotations ?? {}).filter(
    ([key, text]) => key !== LAST_APPLIED && !/"env"\s*:\s*\[/.test(text),
  );
  // A server never sends an empty mapping here, and a script may test for nil.
  if (annotations.length === 0) delete metadata.annotations;
  else metadata.annotations = Object.fromEntries(annotations);
  return fixture;
}

async function named({ resourceSelectors }: SelectionSpec, source: Source, path: string): Promise<KubeObject[]> {
  const [, namespace, name] = /^(?:([^/]+)\/)?([^/]+)$/.exec(path) ?? [];
  if (!name) throw new MoonsieveError('Invalid', `${JSON.stringify(path)} is not NAMESPACE/NAME or NAME`);
  const lists = resourceSelectors.map(async ({ group, version, kind, optional, ...selector }) => {
    const scope = namespace ?? (selector.namespaceLabels ? undefined : selector.namespace);
    const objects = await listObjects(
      source,
      { group, version, kind, namespace: scope, name },
      optional,
      parseExactJson,
    );
    return objects.filter(({ metadata }) => !scope || metadata?.namespace === scope);
  });
  const found = (await Promise.all(lists)).flat();
  if (found.length === 0) {
    const types = describeTypes(resourceSelectors) || 'none';
    throw new MoonsieveError('Invalid', `the cluster has no ${path} among the kinds that the policy selects: ${types}`);
  }
  const clusterScoped = found.filter(({ metadata }) => !metadata?.namespace);
  if (clusterScoped.length > 0) return clusterScoped;
  const choices = new Set(found.map(({ metadata }) => `${metadata?.namespace}/${name}`));
  if (choices.size > 1) throw new MoonsieveError('Ambiguous', `${path} may be ${[...choices].join(' or ')}: give one`);
  return found;
}

function dropRepeats(objects: readonly KubeObject[]): KubeObject[] {
  return [...new Map(objects.map((object) => [objectKey(toObjectRef(object)), object])).values()];
}

const picksNamespaces = (spec: SelectionSpec): boolean => spec.resourceSelectors.some((it) => it.namespaceLabels);

/**
 * Fetches the objects at each `[NAMESPACE/]NAME`, of every kind that the policy selects. Its other filters are not
 * applied. A policy that picks namespaces by label gets their Namespaces too.
 */
export async function fetchNamed(spec: SelectionSpec, source: Source, paths: readonly string[]): Promise<KubeObject[]> {
  const objects = (await Promise.all(paths.map((path) => named(spec, source, path)))).flat();
  if (picksNamespaces(spec)) {
    for (const name of new Set(objects.flatMap(({ metadata }) => metadata?.namespace ?? []))) {
      objects.push(...(await listObjects(source, { ...NAMESPACES, name })));
    }
  }
  return dropRepeats(objects);
}

/**
 * Fetches the rest of what the policy lists, if its verdict on the `captured` objects can depend on that. The objects
 * from their own namespaces come last.
 */
export async function fetchOthers(
  spec: SelectionSpec,
  source: Source,
  captured: readonly KubeObject[],
): Promise<KubeObject[]> {
  if (!findAggregateScript(spec) && !spec.classifier) return [];
  const lists = spec.resourceSelectors.map(({ group, version, kind, name, labels, optional, ...selector }) => {
    const namespace = selector.namespaceLabels ? undefined : selector.namespace;
    return listObjects(source, { group, version, kind, namespace, name, labels }, optional, parseExactJson);
  });
  if (picksNamespaces(spec)) lists.push(listObjects(source, NAMESPACES));
  const others = dropRepeats([...captured, ...(await Promise.all(lists)).flat()]).slice(captured.length);
  const namespaces = new Set(captured.map(({ metadata }) => metadata?.namespace));
  const isNear = ({ metadata }: KubeObject): number => Number(namespaces.has(metadata?.namespace));
  return others.sort((a, b) => isNear(a) - isNear(b));
}
