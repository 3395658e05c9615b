import {
  getActionTransform,
  getEffectiveSpec,
  keepWritableMatches,
  previewTransform,
  type TransformPreview,
} from '../../engine/action-preview.ts';
import { readClusterFacts } from '../../engine/cluster-facts.ts';
import { findAggregateScript } from '../../engine/selection-state.ts';
import { listWriteScripts } from '../../kinds/registry.ts';
import { type ClusterRef, formatClusterId } from '../../model/cluster.ts';
import type { DefinitionIdentity } from '../../model/definition.ts';
import { asMoonsieveError, type Reason } from '../../model/errors.ts';
import { findCoveringExceptions } from '../../model/exception.ts';
import { groupBy } from '../../model/group-by.ts';
import { type KubeObject, type ObjectRef, objectKey, toObjectRef } from '../../model/object.ts';
import { type FilePlace, manifestKey, toManifestRef } from '../../model/result.ts';
import { isInNamespaces, readsCluster } from '../../model/selection.ts';
import { describeTypes } from '../../model/type-match.ts';
import { findOwner } from '../../model/workloads.ts';
import { formatFieldPath } from '../check/field-paths.ts';
import { findCredentialFields } from '../credentials.ts';
import type { ListedObject } from '../object-lookup.ts';
import { type ExplainTarget, findObjectsByName } from '../object-lookup.ts';
import { createSecretMasker } from '../secret-masker.ts';
import type { Masking } from './script-run.ts';
import {
  type ExplainContext,
  type ExplainedAggregate,
  type ExplainedOutcome,
  type ExplainedSelector,
  explainAggregate,
  explainSelector,
  runTraced,
  type TracedRun,
} from './stages.ts';

// Explains, for `select --explain`, why a policy does or does not match the objects of one name: what each selector,
// the aggregate script and the transform did with them.

export interface ExplainedObject extends ObjectRef, ExplainedOutcome {
  source?: FilePlace;
  /** These Exceptions cover the object. If it would match, its outcome is then `excepted`. */
  exceptions?: string[];
  /** It has one item for each selector of the object's type. */
  selectors: ExplainedSelector[];
  aggregate?: ExplainedAggregate;
  /**
   * It shows what an Action's transform would do to a match. If the transform fails, the object has an `error` instead.
   */
  transform?: TransformPreview;
}

/** What one policy does with the objects of one name on one cluster. Secret values are masked. */
export interface Explanation extends DefinitionIdentity {
  cluster: ClusterRef;
  target: ExplainTarget;
  /**
   * It has one item for each kind with an object of that name, and in files one for each manifest. It is absent after a
   * failure, so that a failure never reads as "no such object".
   */
  objects?: ExplainedObject[];
  /**
   * If there is no such object, this gives the types that were searched, and objects of that name in other namespaces.
   */
  notFound?: { types: string; namesakes: ObjectRef[] };
  reason?: Reason;
  failureMessage?: string;
}

/**
 * Of the outcomes of several selectors, the first in this list wins. An error fails the run whatever the others say.
 */
const PRECEDENCE: ExplainedOutcome['outcome'][] = ['error', 'matched', 'rejected', 'filtered'];

/**
 * Returns the whole policy's outcome for an object. An aggregate script has the last word on what it is given or
 * returns.
 */
function combineOutcomes(
  selectors: readonly ExplainedSelector[],
  aggregate: ExplainedAggregate | undefined,
): ExplainedOutcome {
  const rank = (step: ExplainedOutcome): number => PRECEDENCE.indexOf(step.outcome);
  const [first] = selectors.toSorted((a, b) => rank(a) - rank(b)) as [ExplainedSelector];
  const aggregateDecides =
    aggregate && first.outcome !== 'error' && (first.outcome === 'matched' || aggregate.outcome === 'matched');
  const { outcome, message, health, error } = aggregateDecides ? aggregate : first;
  return { outcome, message, health, error };
}

/**
 * Explains what an Action does after selecting: it leaves a terminating object alone, and transforms any other match.
 */
async function explainAction(
  { engine, definition, source, now, cluster, secrets, onPrint }: ExplainContext,
  object: KubeObject,
  wholeRun: TracedRun | undefined,
): Promise<Partial<ExplainedObject>> {
  if (wholeRun && 'answer' in wholeRun.outcome) {
    const isTerminating = keepWritableMatches(definition, wholeRun.outcome).listed?.get(objectKey(toObjectRef(object)));
    if (isTerminating) return { outcome: 'filtered', message: 'an Action leaves a terminating object alone' };
  }
  const script = getActionTransform(definition);
  if (!script) return {};
  const preview = await previewTransform(engine, script, object, {
    now,
    cluster: readsCluster(definition.spec, [script]) ? await readClusterFacts(source, cluster) : undefined,
    onPrint: (text) => onPrint?.(secrets.mask(text)),
  });
  return 'reason' in preview ? { outcome: 'error', error: preview.errors?.[0] } : { transform: preview };
}

/** An object, as the selector at `index` lists it. */
type Listing = ListedObject & { index: number };

async function explainObject(
  context: ExplainContext,
  listings: [Listing, ...Listing[]],
  wholeRun: TracedRun | undefined,
): Promise<ExplainedObject> {
  const { spec, writes } = context.definition;
  const [{ object, source, namespace }] = listings;
  const ref = toManifestRef(object, source);
  const outside = isInNamespaces(spec.namespaces, namespace)
    ? undefined
    : `the policy's namespaces are ${spec.namespaces?.join(', ')}`;
  const selectors: ExplainedSelector[] = [];
  for (const listing of listings) {
    const { index } = listing;
    // An aggregate script is given the other namespaces too, and only what it returns is narrowed.
    selectors.push(
      outside && !wholeRun
        ? { index, outcome: 'filtered', by: 'namespace', detail: outside, rules: [], scripts: [] }
        : await explainSelector(wholeRun ? { ...context, onPrint: undefined } : context, index, listing.object),
    );
  }
  const aggregate = wholeRun && explainAggregate(context, wholeRun, ref);
  const owned = { ...ref, namespace, owner: findOwner(object) };
  const exceptions = findCoveringExceptions(spec.exceptions ?? [], owned, object.metadata?.labels);
  const explained: ExplainedObject = {
    ...ref,
    ...combineOutcomes(selectors, aggregate),
    ...(exceptions.length > 0 && { exceptions }),
    selectors,
    aggregate,
  };
  if (explained.outcome !== 'matched') return explained;
  if (outside) return { ...explained, outcome: 'filtered', message: outside };
  if (exceptions.length > 0) return { ...explained, outcome: 'excepted' };
  return writes ? { ...explained, ...(await explainAction(context, object, wholeRun)) } : explained;
}

async function explainObjects(context: ExplainContext): Promise<Pick<Explanation, 'objects' | 'notFound'>> {
  const { engine, definition, source, target } = context;
  const spec = getEffectiveSpec(definition);
  await engine.check(spec, listWriteScripts(definition.writes));
  const found: Listing[] = [];
  const namesakes = new Map<string, ObjectRef>();
  for (const [index, selector] of spec.resourceSelectors.entries()) {
    const lookup = await findObjectsByName(source, selector, target);
    for (const listed of lookup.found) found.push({ index, ...listed });
    for (const ref of lookup.namesakes) namesakes.set(objectKey(ref), ref);
  }
  if (found.length === 0) {
    return {
      objects: [],
      notFound: { types: describeTypes(spec.resourceSelectors), namesakes: [...namesakes.values()] },
    };
  }

  for (const path of found.flatMap(({ object }) => findCredentialFields(object))) {
    context.credentialFields.add(formatFieldPath(path));
  }
  // The whole policy runs first, so that every Secret that it lists is known before anything is masked.
  // It runs without `namespaces` and Exceptions, which would hide what the script returned.
  const unnarrowed = { ...spec, namespaces: undefined, exceptions: undefined };
  const wholeRun = findAggregateScript(spec) && (await runTraced(context, unnarrowed));
  const objects: ExplainedObject[] = [];
  for (const listings of groupBy(found, ({ object, source }) => manifestKey(toManifestRef(object, source))).values()) {
    objects.push(await explainObject(context, listings, wholeRun));
  }
  return { objects };
}

/**
 * Explains one policy on one cluster. It never rejects: if the cluster cannot be read, the explanation has a `reason`.
 */
export async function explain(
  request: Omit<ExplainContext, keyof Masking | 'cluster' | 'isFromFiles'>,
  cluster: ClusterRef,
): Promise<Explanation> {
  const { definition, target, source } = request;
  const heading = { kind: definition.kind, namespace: definition.namespace, name: definition.name, cluster, target };
  const secrets = createSecretMasker();
  const facts = { name: formatClusterId(cluster), labels: {} };
  const context: ExplainContext = {
    ...request,
    cluster: facts,
    secrets,
    credentialFields: new Set(),
    source: secrets.wrapSource(source),
    isFromFiles: source.audit !== undefined,
  };
  try {
    return { ...heading, ...(await explainObjects(context)) };
  } catch (error) {
    const { reason, message } = asMoonsieveError(error);
    return { ...heading, reason, failureMessage: message };
  }
}
