import { meetsVersion } from '../engine/classifier.ts';
import { findAggregateScript } from '../engine/tally.ts';
import { placeNamesakes } from '../files/source.ts';
import { formatSelector, matchesLabels } from '../model/labels.ts';
import { type KubeObject, type ObjectRef, toObjectRef } from '../model/object.ts';
import { type CompletedOutcome, type FilePlace, manifestKey, toManifestRef } from '../model/result.ts';
import type { SelectionSpec, Selector } from '../model/selection.ts';
import { findRejectingFilter } from '../model/selector-filter.ts';
import { describeTypes } from '../model/type-match.ts';
import { FILTERS, type Filter, type Trial } from './case.ts';
import { isOfType } from './fixtures.ts';

/** What became of one object. It is `rejected` when it passed the filters, and a script or rule did not select it. */
export interface Fate extends ObjectRef {
  outcome: 'matched' | 'rejected' | 'filtered' | 'error';
  by?: Filter;
  /** For people, and not for programs to read. */
  detail?: string;
}

type Drop = Required<Pick<Fate, 'by' | 'detail'>>;

function dropOf(selector: Selector, object: KubeObject): Drop {
  const { namespace, name, labels = [], namespaceLabels, fieldFilters = [] } = selector;
  const by = findRejectingFilter(namespaceLabels ? { ...selector, namespace: undefined } : selector, object);
  if (!by) return { by: 'namespaceSelector', detail: `the policy wants ${formatSelector(namespaceLabels ?? [])}` };
  const wanted = {
    namespace,
    name,
    labels: formatSelector(labels.filter((term) => !matchesLabels([term], object.metadata?.labels))),
    fieldFilters: fieldFilters.map((it) => `${it.field}${it.operation === 'Equal' ? '=' : '!='}${it.value}`).join(','),
  };
  return { by, detail: `the policy wants ${wanted[by]}` };
}

/** Of several selectors, the one that the object came closest to passing. */
function whyUnlisted({ resourceSelectors }: SelectionSpec, object: KubeObject): Drop {
  const drops = resourceSelectors.filter((it) => isOfType(it, object)).map((it) => dropOf(it, object));
  const [closest] = drops.sort((a, b) => FILTERS.indexOf(b.by) - FILTERS.indexOf(a.by));
  return closest ?? { by: 'kind', detail: `the policy selects ${describeTypes(resourceSelectors)}` };
}

function whyRejected(spec: SelectionSpec, object: KubeObject): string {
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

/** The engine's own record says what was listed and what matched. Filters are asked again only to name the one. */
export async function fatesOf(trial: Trial, { answer, listed, undecided }: CompletedOutcome): Promise<Fate[]> {
  const { definition, objects, kubernetesVersion } = trial;
  const { spec } = definition;
  const wrongVersion =
    spec.classifier?.versionConstraints && !(await meetsVersion(spec.classifier, kubernetesVersion ?? ''));
  const matched = new Map(answer.matches.map((match) => [manifestKey(match), match.apiVersion]));
  const failed = new Set(undecided);
  const places = placeNamesakes(objects);
  const judge = (object: KubeObject, source: FilePlace | undefined): Omit<Fate, keyof ObjectRef> => {
    const key = manifestKey(toManifestRef(object, source));
    const outcome = 'filtered';
    // A key has no version, and the case may hold one object under two.
    const ofType = spec.resourceSelectors.some((it) => isOfType(it, object));
    if (ofType ? matched.has(key) : matched.get(key) === object.apiVersion) return { outcome: 'matched' };
    if (ofType && failed.has(key)) return { outcome: 'error' };
    if (wrongVersion) return { outcome, by: 'kubernetesVersion', detail: `${kubernetesVersion} fails a constraint` };
    const terminating = ofType ? listed?.get(key) : undefined;
    if (terminating === undefined) return { outcome, ...whyUnlisted(spec, object) };
    if (terminating) return { outcome, by: 'terminating', detail: 'it has a deletionTimestamp' };
    return { outcome: 'rejected', detail: whyRejected(spec, object) };
  };
  return objects.map((object, index) => ({ ...toObjectRef(object), ...judge(object, places[index]) }));
}
