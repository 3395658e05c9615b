import { prefixPlace, stripPlace } from '../model/errors.ts';
import { DEFAULT_NAMESPACE, describeObject, toObjectRef } from '../model/object.ts';
import type { ScriptFailure } from '../model/result.ts';
import type { SelectionSpec, Selector } from '../model/selection.ts';
import { findRejectingFilter } from '../model/selector-filter.ts';
import type { Audit } from '../model/source.ts';
import { shorten } from '../model/text.ts';
import { describeType, describeTypes, hasWildcard, matchesType, readType } from '../model/type-match.ts';
import type { Catalog } from './catalog.ts';
import type { Manifests } from './manifests.ts';
import { isNearMiss } from './near-misses.ts';
import { locateEntry, type ManifestEntry, parseEntry } from './objects.ts';

const MAX_TYPE_LENGTH = 330;

function nameAsUnjudged(entry: ManifestEntry, why: string): ScriptFailure {
  const { file = 'objects', line } = locateEntry(entry) ?? {};
  return { ...toObjectRef(parseEntry(entry)), file, line, message: `not judged: ${why}` };
}

/** The objects that no selector covers, though one was probably meant to, and that its filters would let through. */
function findNearMisses(catalog: Catalog, selectors: readonly Selector[]): ScriptFailure[] {
  return catalog.types.flatMap(({ type, entries }) => {
    if (selectors.some((selector) => matchesType(selector, type))) return [];
    const near = selectors.filter(
      (it) => !hasWildcard(it) && isNearMiss(it, type, (one) => Boolean(catalog.findScope(one))),
    );
    if (near.length === 0) return [];
    // A dump may hold one object under two versions, and then it has been judged.
    const covered = new Set(catalog.findEntries(near).map((entry) => parseEntry(entry).metadata?.uid));
    return entries.flatMap((entry) => {
      const object = parseEntry(entry);
      const selector = near.find((it) => !findRejectingFilter(it, object));
      if (!selector || entry.base || (object.metadata?.uid && covered.has(object.metadata.uid))) return [];
      const actual = JSON.stringify(shorten(`${entry.apiVersion} ${entry.kind}`, MAX_TYPE_LENGTH));
      const wanted = describeType({ ...selector, version: selector.version ?? '*' });
      return nameAsUnjudged(entry, `it is ${actual}, and the policy selects "${wanted}"`);
    });
  });
}

/** A Cleaner's `namespaceSelector` reads the labels of an object's Namespace, which the files may lack. */
function findObjectsWithoutNamespace(catalog: Catalog, selectors: readonly Selector[]): ScriptFailure[] {
  const known = new Set(catalog.findEntries([{ group: '', kind: 'Namespace' }]).map(({ name }) => name));
  const entries = selectors.flatMap((selector) => {
    if (!selector.namespaceLabels || catalog.findScope(selector) === 'Cluster') return [];
    return catalog.findEntries([selector]).filter((entry) => {
      const { namespace = DEFAULT_NAMESPACE } = entry;
      if (entry.base || known.has(namespace) || namespace === selector.namespace) return false;
      return !findRejectingFilter({ ...selector, namespace: undefined }, parseEntry(entry));
    });
  });
  const why = 'the policy picks namespaces by their labels, and the files lack its Namespace';
  return Array.from(new Set(entries), (entry) => nameAsUnjudged(entry, why));
}

/** An empty List does not say what it is a list of, so it casts doubt on any answer that rests on a kind's absence. */
function findDoubtfulDumps(catalog: Catalog, { emptyDumps }: Manifests, spec: SelectionSpec): ScriptFailure[] {
  if (emptyDumps.length === 0) return [];
  const absent = spec.resourceSelectors.filter((selector) => catalog.findEntries([selector]).length === 0);
  const comparesKinds = spec.aggregatedSelection ?? spec.evaluateHealth ?? spec.classifier;
  if (absent.length === 0 || (!comparesKinds && absent.length < spec.resourceSelectors.length)) return [];
  const doubt = `this dump is empty, as after a forbidden kubectl get, and no file holds ${describeTypes(absent)}`;
  return emptyDumps.map((file) => ({ file, message: `not judged: ${doubt}. If that is right, add --allow-empty` }));
}

/** An empty answer is plain enough for a kind that is known to exist. Otherwise the selector may have a slip. */
function warnOfSelectors(catalog: Catalog, { entries }: Manifests, spec: SelectionSpec): string[] {
  const { resourceSelectors: selectors, upstream } = spec;
  // Every selector of an upstream document is optional, without its author having said so.
  const required = selectors.filter(({ optional }) => upstream || !optional);
  const unknown = required.filter((it) => catalog.findEntries([it]).length === 0 && !catalog.findScope(it));
  const isInUse = (wanted: string): boolean =>
    entries.some(
      ({ kind, namespace = DEFAULT_NAMESPACE, name }) => (kind === 'Namespace' ? name : namespace) === wanted,
    );
  const namespaces = selectors.flatMap(({ namespace }) => (namespace && !isInUse(namespace) ? namespace : []));
  return [
    ...(unknown.length > 0 ? [`the files hold no ${describeTypes(unknown)}`] : []),
    ...namespaces.map((namespace) => `the files hold nothing in the namespace ${namespace}`),
  ];
}

function warnOfPatches({ unappliedPatches }: Manifests, selectors: readonly Selector[]): string[] {
  const patches = unappliedPatches.filter((it) => selectors.some((own) => matchesType(own, readType(it))));
  return patches.map((patch) => {
    const advice = 'to judge the patched object, pipe in `kustomize build`';
    return prefixPlace(
      `the files hold a patch of ${describeObject(patch)} without its base: ${advice}`,
      patch.origin.field([]),
    );
  });
}

/** Says what the files hold that a policy's lists do not show. */
export function auditFiles(catalog: Catalog, manifests: Manifests, spec: SelectionSpec): Audit {
  const { broken, passedOver } = manifests;
  const selectors = spec.resourceSelectors;
  return {
    unjudged: [
      ...broken.map((it) => ({ file: it.file ?? '', line: it.line, message: `not judged: ${stripPlace(it)}` })),
      ...findDoubtfulDumps(catalog, manifests, spec),
      ...findNearMisses(catalog, selectors),
      ...findObjectsWithoutNamespace(catalog, selectors),
    ],
    warnings: [
      ...(passedOver ? [passedOver] : []),
      ...warnOfSelectors(catalog, manifests, spec),
      ...warnOfPatches(manifests, selectors),
    ],
  };
}
