import { MoonsieveError } from '../../model/errors.ts';
import { isJsonObject, type JsonObject } from '../../model/json.ts';
import { isSecret, LAST_APPLIED, masked } from '../../model/masking.ts';
import { type KubeObject, objectKey, refOf } from '../../model/object.ts';
import type { SelectionSpec } from '../../model/selection.ts';
import type { ListQuery, Source } from '../../model/source.ts';
import { failureOf } from '../../model/status.ts';
import { itemsOf } from '../../policy/items.ts';
import { describeTypes } from '../fixtures.ts';

/** Fit to commit. A Secret keeps its keys, with empty values, since policies ask which keys it has. */
function asFixture(object: KubeObject): KubeObject {
  const { apiVersion, kind } = object;
  const fixture: JsonObject = { apiVersion, kind, ...structuredClone(masked(object)) };
  if (isSecret(object) && isJsonObject(object.data)) {
    fixture.data = Object.fromEntries(Object.keys(object.data).map((key) => [key, '']));
  }
  const { metadata = {} } = fixture as KubeObject;
  delete metadata.annotations?.[LAST_APPLIED];
  // A server never sends an empty mapping here, and a script may test for nil.
  if (Object.keys(metadata.annotations ?? {}).length === 0) delete metadata.annotations;
  return fixture as KubeObject;
}

async function listed(source: Source, query: ListQuery, optional = false): Promise<KubeObject[]> {
  let found: KubeObject[] = [];
  try {
    for await (const page of source.list(query)) found = [...(page.restarted ? [] : found), ...itemsOf(page)];
  } catch (error) {
    if (!optional || failureOf(error).reason !== 'KindNotServed') throw error;
  }
  // To a Source, filters are only hints.
  const { name, namespace } = query;
  return found.filter(({ metadata }) => metadata?.name === name && (!namespace || metadata?.namespace === namespace));
}

async function named({ resourceSelectors }: SelectionSpec, source: Source, path: string): Promise<KubeObject[]> {
  const [, namespace, name] = /^(?:([^/]+)\/)?([^/]+)$/.exec(path) ?? [];
  if (!name) throw new MoonsieveError('Invalid', `${JSON.stringify(path)} is not NAMESPACE/NAME or NAME`);
  const lists = resourceSelectors.map(({ group, version, kind, optional, ...selector }) => {
    const scope = namespace ?? (selector.namespaceLabels ? undefined : selector.namespace);
    return listed(source, { group, version, kind, namespace: scope, name }, optional);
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
      objects.push(...(await listed(source, { group: '', version: 'v1', kind: 'Namespace', name })));
    }
  }
  return [...new Map(objects.map((object) => [objectKey(refOf(object)), object])).values()].map(asFixture);
}
