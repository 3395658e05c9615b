import { MoonsieveError } from '../../model/errors.ts';
import { parseExactJson } from '../../model/exact-json.ts';
import { isJsonObject, type Json } from '../../model/json.ts';
import { maskObject } from '../../model/masking.ts';
import { type KubeObject, objectKey, refOf } from '../../model/object.ts';
import { LAST_APPLIED } from '../../model/secrets.ts';
import type { SelectionSpec } from '../../model/selection.ts';
import type { Source } from '../../model/source.ts';
import { describeTypes } from '../fixtures.ts';
import { objectsNamed } from '../named-objects.ts';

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
function asFixture(object: KubeObject): KubeObject {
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
    const objects = await objectsNamed(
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

/**
 * The objects at each `[NAMESPACE/]NAME`, of every kind that the policy selects, as fixtures. Its other filters are
 * not applied. A policy that picks namespaces by label gets their Namespaces too.
 */
export async function fetchFixtures(
  spec: SelectionSpec,
  source: Source,
  paths: readonly string[],
): Promise<KubeObject[]> {
  const objects = (await Promise.all(paths.map((path) => named(spec, source, path)))).flat();
  if (spec.resourceSelectors.some(({ namespaceLabels }) => namespaceLabels)) {
    for (const name of new Set(objects.flatMap(({ metadata }) => metadata?.namespace ?? []))) {
      objects.push(...(await objectsNamed(source, { group: '', version: 'v1', kind: 'Namespace', name })));
    }
  }
  return [...new Map(objects.map((object) => [objectKey(refOf(object)), object])).values()].map(asFixture);
}
