import { findAggregateScript } from '../../engine/tally.ts';
import type { ClusterRef } from '../../model/cluster.ts';
import type { DefinitionIdentity } from '../../model/definition.ts';
import { asMoonsieveError, type Reason } from '../../model/errors.ts';
import { groupBy } from '../../model/groups.ts';
import { type KubeObject, type ObjectRef, objectKey, toObjectRef } from '../../model/object.ts';
import { type FilePlace, manifestKey, toManifestRef } from '../../model/result.ts';
import { describeTypes } from '../../model/type-match.ts';
import { listWriteScripts } from '../../model/writes.ts';
import type { ListedObject } from '../list-objects.ts';
import { getActionTransform, getEffectiveSpec, keepWritable } from '../local-run.ts';
import { createSecrets } from '../secrets.ts';
import { previewTransform, type TransformPreview } from '../transform-preview.ts';
import { type ExplainTarget, lookUp } from './lookup.ts';
import {
  type AggregateStep,
  aggregateStep,
  type Inquiry,
  runTraced,
  type SelectorStep,
  type StepVerdict,
  selectorStep,
  type Traced,
} from './steps.ts';

export interface ExplainedObject extends ObjectRef, StepVerdict {
  source?: FilePlace;
  /** Those of its type. */
  selectors: SelectorStep[];
  aggregate?: AggregateStep;
  /** What an Action's transform makes of a match. If it fails, that is the object's `error`. */
  transform?: TransformPreview;
}

/** What one policy does with the objects of one name on one cluster. Secret values are masked. */
export interface Explanation extends DefinitionIdentity {
  cluster: ClusterRef;
  target: ExplainTarget;
  /** One for each kind that has such an object, and in files for each manifest of it. Absent after a failure, which never reads as "no such object". */
  objects?: ExplainedObject[];
  /** When there is no such object: the types that were looked through, and objects of that name elsewhere. */
  notFound?: { types: string; namesakes: ObjectRef[] };
  reason?: Reason;
  failureMessage?: string;
}

/** An error fails the run whatever the other selectors say. */
const PRECEDENCE: StepVerdict['outcome'][] = ['error', 'matched', 'rejected', 'filtered'];

function overall(selectors: readonly SelectorStep[], aggregate: AggregateStep | undefined): StepVerdict {
  const rank = (step: StepVerdict): number => PRECEDENCE.indexOf(step.outcome);
  const [first] = selectors.toSorted((a, b) => rank(a) - rank(b)) as [SelectorStep];
  const decides =
    aggregate && first.outcome !== 'error' && (first.outcome === 'matched' || aggregate.outcome === 'matched');
  const { outcome, message, health, error } = decides ? aggregate : first;
  return { outcome, message, health, error };
}

/** Adds what an Action does after its selection: it spares a terminating object, and transforms any other match. */
async function explainAction(
  { engine, definition, now, secrets, onPrint }: Inquiry,
  object: KubeObject,
  whole: Traced | undefined,
): Promise<Partial<ExplainedObject>> {
  if (whole && 'answer' in whole.outcome) {
    const isTerminating = keepWritable(definition, whole.outcome).listed?.get(objectKey(toObjectRef(object)));
    if (isTerminating) return { outcome: 'filtered', message: 'an Action leaves a terminating object alone' };
  }
  const script = getActionTransform(definition);
  if (!script) return {};
  const preview = await previewTransform(engine, script, object, {
    now,
    onPrint: (text) => onPrint?.(secrets.mask(text)),
  });
  return 'reason' in preview ? { outcome: 'error', error: preview.errors?.[0] } : { transform: preview };
}

async function inquire(inquiry: Inquiry): Promise<Pick<Explanation, 'objects' | 'notFound'>> {
  const { engine, definition, source, target } = inquiry;
  const spec = getEffectiveSpec(definition);
  await engine.check(spec, listWriteScripts(definition.writes));
  const found: (ListedObject & { index: number })[] = [];
  const namesakes = new Map<string, ObjectRef>();
  for (const [index, selector] of spec.resourceSelectors.entries()) {
    const lookup = await lookUp(source, selector, target);
    for (const listed of lookup.found) found.push({ index, ...listed });
    for (const ref of lookup.namesakes) namesakes.set(objectKey(ref), ref);
  }
  if (found.length === 0) {
    return {
      objects: [],
      notFound: { types: describeTypes(spec.resourceSelectors), namesakes: [...namesakes.values()] },
    };
  }

  // First, so that every Secret that it lists is known before anything is masked.
  const whole = findAggregateScript(spec) && (await runTraced(inquiry, spec));
  const objects: ExplainedObject[] = [];
  for (const sharers of groupBy(found, ({ object, source }) => manifestKey(toManifestRef(object, source))).values()) {
    const [first] = sharers;
    const ref = toManifestRef(first.object, first.source);
    const selectors: SelectorStep[] = [];
    for (const { index, object } of sharers) {
      selectors.push(await selectorStep(whole ? { ...inquiry, onPrint: undefined } : inquiry, index, object));
    }
    const aggregate = whole && aggregateStep(inquiry, whole, ref);
    const verdict = overall(selectors, aggregate);
    const isActedOn = definition.writes && verdict.outcome === 'matched';
    const action = isActedOn ? await explainAction(inquiry, first.object, whole) : {};
    objects.push({ ...ref, ...verdict, selectors, aggregate, ...action });
  }
  return { objects };
}

/** Never rejects: a cluster that cannot be read gives an explanation with a `reason`. */
export async function explain(request: Omit<Inquiry, 'secrets'>, cluster: ClusterRef): Promise<Explanation> {
  const { definition, target, source } = request;
  const heading = { kind: definition.kind, namespace: definition.namespace, name: definition.name, cluster, target };
  const secrets = createSecrets();
  try {
    return { ...heading, ...(await inquire({ ...request, secrets, source: secrets.watching(source) })) };
  } catch (error) {
    const { reason, message } = asMoonsieveError(error);
    return { ...heading, reason, failureMessage: message };
  }
}
