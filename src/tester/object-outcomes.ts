import { meetsVersion } from '../engine/classifier.ts';
import { findAggregateScript } from '../engine/selection-state.ts';
import { locateSameNamedObjects } from '../files/source.ts';
import { findBuiltInScope } from '../model/built-in-kinds.ts';
import { formatSelector, matchesLabels } from '../model/labels.ts';
import { DEFAULT_NAMESPACE, type KubeObject, type ObjectRef, toObjectRef } from '../model/object.ts';
import { type CompletedOutcome, type FilePlace, manifestKey, toManifestRef } from '../model/result.ts';
import type { SelectionSpec, Selector } from '../model/selection.ts';
import { findRejectingFilter, isInNamespaces } from '../model/selection.ts';
import { describeTypes, readType } from '../model/type-match.ts';
import { FILTER_NAMES, type FilterName, type TrialInput } from './suites/case.ts';
import { isOfType } from './suites/fixtures.ts';

// Works out what a finished run did with each object: whether it matched and, if not, which filter or script dropped
// it. Test reports, `capture` and `--explain` show this.

/**
 * What a policy did with one object. `rejected` means that it passed the filters, but no script or rule selected it.
 */
export interface ObjectOutcome extends ObjectRef {
  outcome: 'matched' | 'excepted' | 'rejected' | 'filtered' | 'error';
  /** This is the filter that dropped a `filtered` object. */
  by?: FilterName;
  /** It gives the reason in words. Programs must not parse it. */
  detail?: string;
}

type FilterReason = Required<Pick<ObjectOutcome, 'by' | 'detail'>>;

function describeRejectingFilter(selector: Selector, object: KubeObject): FilterReason {
  const { namespace, name, labels = [], namespaceLabels, fieldFilters = [] } = selector;
  const by = findRejectingFilter(namespaceLabels ? { ...selector, namespace: undefined } : selector, object);
  if (!by) return { by: 'namespaceSelector', detail: `the policy wants ${formatSelector(namespaceLabels ?? [])}` };
  const required = {
    namespace,
    name,
    labels: formatSelector(labels.filter((term) => !matchesLabels([term], object.metadata?.labels))),
    fieldFilters: fieldFilters.map((it) => `${it.field}${it.operation === 'Equal' ? '=' : '!='}${it.value}`).join(','),
  };
  return { by, detail: `the policy wants ${required[by]}` };
}

function isOutsideNamespaces({ namespaces }: SelectionSpec, object: KubeObject): boolean {
  const isClusterScoped = findBuiltInScope(readType(object)) === 'Cluster';
  return !isInNamespaces(namespaces, object.metadata?.namespace || (isClusterScoped ? undefined : DEFAULT_NAMESPACE));
}

function describeNamespaces({ namespaces = [] }: SelectionSpec): FilterReason {
  return { by: 'namespace', detail: `the policy's namespaces are ${namespaces.join(', ')}` };
}

/**
 * Says which filter dropped an object. If several selectors have its type, the one that it came closest to passing is
 * used.
 */
function explainFiltered(spec: SelectionSpec, object: KubeObject): FilterReason {
  const { resourceSelectors } = spec;
  if (resourceSelectors.some((it) => isOfType(it, object)) && isOutsideNamespaces(spec, object))
    return describeNamespaces(spec);
  const reasons = resourceSelectors
    .filter((it) => isOfType(it, object))
    .map((it) => describeRejectingFilter(it, object));
  const [closest] = reasons.sort((a, b) => FILTER_NAMES.indexOf(b.by) - FILTER_NAMES.indexOf(a.by));
  return closest ?? { by: 'kind', detail: `the policy selects ${describeTypes(resourceSelectors)}` };
}

/** Names the scripts and rules that may have rejected an object which passed the filters. */
function explainRejected(spec: SelectionSpec, object: KubeObject): string {
  const selectors = spec.resourceSelectors.filter((it) => isOfType(it, object));
  const aggregate = findAggregateScript(spec);
  const causes = [
    selectors.some((it) => it.evaluateCEL) && 'CEL said false',
    selectors.some((it) => it.evaluate) && 'Lua said false',
    selectors.some((it) => it.health?.contract === 'Sveltos' && it.health.script) && 'Lua said to ignore it',
    aggregate && aggregate.contract !== 'classification' && `${aggregate.script.field} did not return it`,
  ];
  return causes.filter(Boolean).join(', or ');
}

/**
 * Returns one outcome for each of the trial's objects, in order. The engine's own record decides what was listed and
 * what matched. The filters are evaluated again only to name the one that dropped an object.
 */
export async function listObjectOutcomes(
  trial: TrialInput,
  { answer, listed, undecided }: CompletedOutcome,
): Promise<ObjectOutcome[]> {
  const { definition, objects, kubernetesVersion } = trial;
  const { spec } = definition;
  const wrongVersion = spec.classifier?.versionConstraints && !meetsVersion(spec.classifier, kubernetesVersion ?? '');
  const matched = new Map(answer.matches.map((match) => [manifestKey(match), match.apiVersion]));
  const excepted = new Map(answer.excepted?.map((match) => [manifestKey(match), match.exception]));
  const failed = new Set(undecided);
  const places = locateSameNamedObjects(objects);
  const findOutcome = (object: KubeObject, source: FilePlace | undefined): Omit<ObjectOutcome, keyof ObjectRef> => {
    const key = manifestKey(toManifestRef(object, source));
    const outcome = 'filtered';
    // A key does not include the API version, and a case may have the same object under two versions.
    const hasSelectedType = spec.resourceSelectors.some((it) => isOfType(it, object));
    if (hasSelectedType ? matched.has(key) : matched.get(key) === object.apiVersion) return { outcome: 'matched' };
    if (hasSelectedType && excepted.has(key))
      return { outcome: 'excepted', detail: `the Exception ${excepted.get(key)} covers it` };
    if (hasSelectedType && failed.has(key)) return { outcome: 'error' };
    if (wrongVersion) return { outcome, by: 'kubernetesVersion', detail: `${kubernetesVersion} fails a constraint` };
    const terminating = hasSelectedType ? listed?.get(key) : undefined;
    if (terminating === undefined) return { outcome, ...explainFiltered(spec, object) };
    if (terminating) return { outcome, by: 'terminating', detail: 'it has a deletionTimestamp' };
    if (isOutsideNamespaces(spec, object)) return { outcome, ...describeNamespaces(spec) };
    return { outcome: 'rejected', detail: explainRejected(spec, object) };
  };
  return objects.map((object, index) => ({ ...toObjectRef(object), ...findOutcome(object, places[index]) }));
}
