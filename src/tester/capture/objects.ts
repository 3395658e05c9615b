import { MoonsieveError } from '../../model/errors.ts';
import { isJsonObject, type JsonObject } from '../../model/json.ts';
import { isSecret, LAST_APPLIED, masked } from '../../model/masking.ts';
import { type KubeObject, objectKey, refOf } from '../../model/object.ts';
import type { SelectionSpec } from '../../model/selection.ts';
import type { Source } from '../../model/source.ts';
import { describeTypes } from '../fixtures.ts';
import { objectsNamed } from '../named-objects.ts';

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

async function named({ resourceSelectors }: SelectionSpec, source: Source, path: string): Promise<KubeObject[]> {
  const [, namespace, name] = /^(?:([^/]+)\/)?([^/]+)$/.exec(path) ?? [];
  if (!name) throw new MoonsieveError('Invalid', `${JSON.stringify(path)} is not NAMESPACE/NAME or NAME`);
  const lists = resourceSelectors.map(async ({ group, version, kind, optional, ...selector }) => {
    const scope = namespace ?? (selector.namespaceLabels ? undefined : selector.namespace);
    const objects = await objectsNamed(source, { group, version, kind, namespace: scope, name }, optional);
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
