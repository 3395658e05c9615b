import { distance } from 'fastest-levenshtein';
import { isBuiltInGroup } from '../model/built-in-kinds.ts';
import { prefixPlace, stripPlace } from '../model/errors.ts';
import { DEFAULT_NAMESPACE, describeObject, toObjectRef } from '../model/object.ts';
import type { ScriptFailure } from '../model/result.ts';
import { findRejectingFilter, listLookupSelectors, type SelectionSpec, type Selector } from '../model/selection.ts';
import type { FileAudit } from '../model/source.ts';
import { shorten } from '../model/text.ts';
import {
  describeType,
  describeTypes,
  type GroupKind,
  hasWildcard,
  matchesType,
  readType,
} from '../model/type-match.ts';
import type { ManifestCatalog } from './catalog.ts';
import { locateEntry, type ManifestEntry, parseEntry } from './manifest-entry.ts';
import type { Manifests } from './manifests.ts';

// Manifests in files have not passed an API server, so one may be broken or misspell its kind, and a policy would
// silently miss it. This file finds such cases, so that they are reported as errors or warnings and not as "no
// matches".

/** Whether Kubernetes itself, or a CRD among the files, defines the kind. */
type IsDefined = (type: GroupKind) => boolean;

const MAX_TYPOS = 2;
/** In a shorter custom kind, two changed letters are more likely another word, as in Pool and Port. */
const MIN_LENGTH_FOR_TWO_TYPOS = 6;

function normalise(text: string): string {
  return text.trim().toLowerCase();
}

function countTypos(a: string, b: string): number {
  // A kind in a file can be any text, and the distance takes time in proportion to both lengths.
  return Math.abs(a.length - b.length) > MAX_TYPOS ? Number.POSITIVE_INFINITY : distance(a, b);
}

function keepCapitals(kind: string): string {
  return kind.replace(/[^A-Z]/g, '');
}

/** Projects tell their kinds apart by initials, as in TCPRoute and TLSRoute, so custom kinds must have the same capitals. */
function isMisspelling(kind: string, other: string, inBuiltInGroup: boolean): boolean {
  const [a, b] = [normalise(kind), normalise(other)];
  const listPlurals = (word: string): string[] => [`${word}s`, `${word}es`, word.replace(/y$/, 'ies')];
  if (a === b || listPlurals(a).includes(b) || listPlurals(b).includes(a)) return true;
  // A short name such as `deploy` is written in lower case.
  const isShortName = [kind, other].some((it) => /^[a-z]{2,}$/.test(it) && a.startsWith(it) && b.startsWith(it));
  if (inBuiltInGroup) return isShortName || countTypos(a, b) <= MAX_TYPOS;
  const allowed = Math.min(a.length, b.length) >= MIN_LENGTH_FOR_TWO_TYPOS ? MAX_TYPOS : 1;
  return keepCapitals(kind) === keepCapitals(other) && countTypos(a, b) <= allowed;
}

/** Sibling groups of one project often differ by a letter on purpose, as ecs.aws.crossplane.io and eks.aws.crossplane.io do. */
function isSameOrMisspeltGroup(group: string, other: string): boolean {
  const [a, b] = [normalise(group), normalise(other)];
  const findDomain = (it: string): string | undefined => (isBuiltInGroup(it) ? undefined : /\.(.+\..+)/.exec(it)?.[1]);
  const areSiblings = a !== b && findDomain(a) !== undefined && findDomain(a) === findDomain(b);
  return !areSiblings && countTypos(a, b) <= MAX_TYPOS;
}

/**
 * Whether an object of one type was probably meant for a selector of the other: one of the two has a typo in its kind
 * or its group, or is of a group that Kubernetes has dropped. A Knative Service is no near miss of a core Service.
 */
function isNearMiss(a: GroupKind, b: GroupKind, isDefined: IsDefined): boolean {
  if (a.group === b.group && a.kind === b.kind) return true;
  if (isDefined(a) && isDefined(b)) return false;
  if (isSameOrMisspeltGroup(a.group, b.group)) {
    return isMisspelling(a.kind, b.kind, isBuiltInGroup(a.group) || isBuiltInGroup(b.group));
  }
  // A CRD's group has a dot, and no project but Kubernetes puts a built-in kind under k8s.io.
  const mayExist = (type: GroupKind, other: GroupKind): boolean =>
    isDefined(type) ||
    (type.group.includes('.') &&
      !isBuiltInGroup(type.group) &&
      !(type.group.endsWith('.k8s.io') && isBuiltInGroup(other.group)));
  return !(mayExist(a, b) && mayExist(b, a)) && isMisspelling(a.kind, b.kind, false);
}

const MAX_TYPE_LENGTH = 330;

function reportUnjudged(entry: ManifestEntry, why: string): ScriptFailure {
  const { file = 'objects', line } = locateEntry(entry) ?? {};
  return { ...toObjectRef(parseEntry(entry)), file, line, message: `not judged: ${why}` };
}

/** Kubernetes has dropped these APIs, or never served them, and other APIs have kinds of the same names. */
const UNSERVED_API = /^(?:(?:extensions|audit\.k8s\.io)\/|(?:events|authentication|authorization)\.k8s\.io\/v1beta1$)/;

/** An optional selector of such an API looks for leftovers, as `upgrade` does, so no other type was meant for it. */
function selectsLeftovers({ group, version = '', optional }: Selector): boolean {
  return Boolean(optional) && UNSERVED_API.test(`${group}/${version}`);
}

/**
 * Finds the objects that pass a selector's filters but miss its type narrowly, as through a typo or an old API version.
 * An object that one of `others` reads is no such miss.
 */
function findNearMisses(
  catalog: ManifestCatalog,
  selectors: readonly Selector[],
  others: readonly Selector[],
): ScriptFailure[] {
  return catalog.types.flatMap(({ type, entries }) => {
    if ([...selectors, ...others].some((selector) => matchesType(selector, type))) return [];
    const near = selectors.filter(
      (it) => !hasWildcard(it) && isNearMiss(it, type, (one) => Boolean(catalog.findScope(one))),
    );
    if (near.length === 0) return [];
    // A dump may contain one object under two versions. If a selector covers either, the object has been judged.
    const covered = new Set(catalog.findEntries(near).map((entry) => parseEntry(entry).metadata?.uid));
    return entries.flatMap((entry) => {
      const object = parseEntry(entry);
      const selector = near.find((it) => !findRejectingFilter(it, object));
      if (!selector || entry.base || (object.metadata?.uid && covered.has(object.metadata.uid))) return [];
      const actual = JSON.stringify(shorten(`${entry.apiVersion} ${entry.kind}`, MAX_TYPE_LENGTH));
      const expected = describeType({ ...selector, version: selector.version ?? '*' });
      const lacksGroup =
        selector.group === '' && selector.kind === type.kind && type.group !== '' && isBuiltInGroup(type.group);
      const advice = lacksGroup && !catalog.findScope(selector) ? `: add group: ${type.group} to the policy` : '';
      return reportUnjudged(entry, `it is ${actual}, and the policy selects "${expected}"${advice}`);
    });
  });
}

/** A Cleaner's `namespaceSelector` reads the labels of an object's Namespace, which the files may lack. */
function findObjectsWithoutNamespace(catalog: ManifestCatalog, selectors: readonly Selector[]): ScriptFailure[] {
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
  return Array.from(new Set(entries), (entry) => reportUnjudged(entry, why));
}

const listRequiredLookups = (spec: SelectionSpec): Selector[] =>
  listLookupSelectors(spec).filter(({ optional }) => !optional);

/** Warns of a lookup that finds nothing at all in the files, since they may be only a part of what is applied. */
function warnOfLookups(catalog: ManifestCatalog, spec: SelectionSpec): string[] {
  if (!spec.lookups || catalog.findEntries(spec.resourceSelectors).length === 0) return [];
  const required = Object.values(spec.lookups).filter((selectors) => selectors.some(({ optional }) => !optional));
  const empty = required.filter((selectors) => catalog.findEntries(selectors).length === 0);
  return empty.map((selectors) => `the files hold no ${describeTypes(selectors)} to look up`);
}

/**
 * kubectl prints an empty List when it is forbidden to list, and that List does not name its kind. It therefore casts
 * doubt on any answer that depends on a kind being absent.
 */
function reportEmptyDumps(catalog: ManifestCatalog, { emptyDumps }: Manifests, spec: SelectionSpec): ScriptFailure[] {
  if (emptyDumps.length === 0) return [];
  const selectors = [...spec.resourceSelectors, ...listRequiredLookups(spec)];
  const absent = selectors.filter((selector) => catalog.findEntries([selector]).length === 0);
  const comparesKinds = spec.lookups ?? spec.aggregatedSelection ?? spec.evaluateHealth ?? spec.classifier;
  if (absent.length === 0 || (!comparesKinds && absent.length < spec.resourceSelectors.length)) return [];
  const doubt = `this dump is empty, as after a forbidden kubectl get, and no file holds ${describeTypes(absent)}`;
  return emptyDumps.map((file) => ({ file, message: `not judged: ${doubt}. If that is right, add --allow-empty` }));
}

/**
 * Warns of a selector that may have a typo: its kind is neither known nor in the files, or its namespace is not in
 * them.
 */
function warnOfSelectors(catalog: ManifestCatalog, { entries }: Manifests, spec: SelectionSpec): string[] {
  const { resourceSelectors: selectors, upstream } = spec;
  // Every selector of an upstream document is optional, without its author having said so.
  const required = selectors.filter(({ optional }) => upstream || !optional);
  const unknown = required.filter((it) => catalog.findEntries([it]).length === 0 && !catalog.findScope(it));
  const isInUse = (selected: string): boolean =>
    entries.some(
      ({ kind, namespace = DEFAULT_NAMESPACE, name }) => (kind === 'Namespace' ? name : namespace) === selected,
    );
  const named = [...selectors.flatMap(({ namespace }) => namespace ?? []), ...(spec.namespaces ?? [])];
  const namespaces = named.filter((namespace) => !namespace.includes('*') && !isInUse(namespace));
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

/** Reports what the files contain that the policy's selectors could not judge, and what else the user should know. */
export function auditFiles(catalog: ManifestCatalog, manifests: Manifests, spec: SelectionSpec): FileAudit {
  const { broken, passedOver } = manifests;
  const selectors = spec.resourceSelectors;
  // Every selector of an upstream document is optional, without its author having said so.
  const leftovers = spec.upstream ? [] : selectors.filter(selectsLeftovers);
  const meant = [...selectors.filter((it) => !leftovers.includes(it)), ...listRequiredLookups(spec)];
  return {
    unjudged: [
      ...broken.map((it) => ({ file: it.file ?? '', line: it.line, message: `not judged: ${stripPlace(it)}` })),
      ...reportEmptyDumps(catalog, manifests, spec),
      ...findNearMisses(catalog, meant, [...leftovers, ...listLookupSelectors(spec)]),
      ...findObjectsWithoutNamespace(catalog, selectors),
    ],
    warnings: [
      ...(passedOver ? [passedOver] : []),
      ...warnOfSelectors(catalog, manifests, spec),
      ...warnOfLookups(catalog, spec),
      ...warnOfPatches(manifests, selectors),
    ],
  };
}
