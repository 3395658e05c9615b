import { getEffectiveSpec } from '../../engine/action-preview.ts';
import type { Engine, SelectOptions } from '../../engine/engine.ts';
import type { ScriptTrace } from '../../engine/traces.ts';
import { createObjectSource } from '../../files/source.ts';
import type { Definition } from '../../model/definition.ts';
import { MoonsieveError } from '../../model/errors.ts';
import { matchesLabels } from '../../model/labels.ts';
import { type KubeObject, type ObjectRef, objectKey, toObjectRef } from '../../model/object.ts';
import { type Health, type Match, manifestKey, type Outcome, type ScriptFailure } from '../../model/result.ts';
import type { SelectionSpec, Selector } from '../../model/selection.ts';
import type { Source } from '../../model/source.ts';
import { isolateSelector } from '../isolate-selector.ts';
import type { ExplainTarget } from '../object-lookup.ts';
import { listObjectOutcomes } from '../object-outcomes.ts';
import type { FilterName } from '../suites/case.ts';
import { type Masking, type ScriptRun, toScriptRun } from './script-run.ts';

// Explains the two stages that an object goes through in a policy: each resource selector, with its filters, CEL rules
// and scripts, and then the aggregate script.

export interface ExplainContext extends Masking {
  engine: Engine;
  definition: Definition;
  /** Every Secret that this source lists is remembered in `secrets`. */
  source: Source;
  isFromFiles: boolean;
  target: ExplainTarget;
  /** Scripts see this in `ms.cluster`. */
  cluster: SelectOptions['cluster'];
  now: Date;
  /** It receives each line that a script prints, with Secret values masked. */
  onPrint?: (text: string) => void;
}

/** What a selector, an aggregate script or a whole policy decided about an object. */
export interface ExplainedOutcome {
  outcome: 'matched' | 'excepted' | 'rejected' | 'filtered' | 'error';
  message?: string;
  health?: Health;
  error?: ScriptFailure;
}

export interface ExplainedSelector extends ExplainedOutcome {
  /** This is the selector's index in `resourceSelectors`, from 0. */
  index: number;
  /** This is the filter that dropped a `filtered` object. */
  by?: FilterName;
  /** It gives the reason in words. Programs must not parse it. */
  detail?: string;
  /** It has the result of each CEL rule, evaluated on its own. */
  rules: { name: string; result: boolean | 'error' }[];
  scripts: ScriptRun[];
}

export interface ExplainedAggregate extends ExplainedOutcome {
  /** It is absent if the run failed before the script, or if a limit ended the script. */
  script?: ScriptRun;
  /** `given` is how many objects the script got in `resources`, and `positions` are the indexes of this one, from 1. */
  given?: number;
  positions?: number[];
  /** It says whether a Classifier's script matched the cluster. */
  clusterMatches?: boolean;
}

export interface TracedRun {
  outcome: Outcome;
  traces: ScriptTrace[];
}

/** Runs a spec and records its scripts' traces. Throws any failure that is not a script's, such as a forbidden list. */
export async function runTraced(
  context: ExplainContext,
  spec: SelectionSpec,
  source = context.source,
): Promise<TracedRun> {
  const { engine, now, cluster, target, secrets, onPrint } = context;
  const traces: ScriptTrace[] = [];
  const printed: string[] = [];
  // A lookup has `customResourcesInFiles` only from a source with `audit`. The faults of other manifests are left out.
  const audit = context.isFromFiles ? () => ({ unjudged: [], warnings: [] }) : undefined;
  const [outcome] = (await engine.select(
    [spec],
    { ...source, audit },
    {
      now,
      cluster,
      keepListed: true,
      onPrint: (_index, text) => printed.push(text),
      trace: { fields: true, only: target, onTrace: (trace) => traces.push(trace) },
    },
  )) as [Outcome];
  for (const text of printed) onPrint?.(secrets.mask(text));
  if ('reason' in outcome && !outcome.errors?.length) throw new MoonsieveError(outcome.reason, outcome.message);
  return { outcome, traces };
}

function toExplainedOutcome(
  match: Match | undefined,
  error: ScriptFailure | undefined,
  { secrets }: ExplainContext,
): ExplainedOutcome {
  if (error) return { outcome: 'error', error: { ...error, message: secrets.mask(error.message) } };
  if (!match) return { outcome: 'rejected' };
  return { outcome: 'matched', message: match.message && secrets.mask(match.message), health: match.health };
}

/** Describes the object's value for each label on which it failed the selector. */
function describeFailedLabels({ metadata }: KubeObject, { labels: terms = [] }: Selector): string {
  const labels = new Map(Object.entries(metadata?.labels ?? {}));
  const keys = new Set(terms.filter((term) => !matchesLabels([term], metadata?.labels)).map(({ key }) => key));
  const found = Array.from(keys, (key) => (labels.has(key) ? `${key}=${labels.get(key)}` : `no ${key}`));
  return `the object has ${found.join(', ')}`;
}

/** Runs one selector on one object, so that no other object's error can get in the way. */
export async function explainSelector(
  context: ExplainContext,
  index: number,
  object: KubeObject,
): Promise<ExplainedSelector> {
  const { definition } = context;
  const whole = getEffectiveSpec(definition);
  const selector = whole.resourceSelectors[index] as Selector;
  const isolate = (it: Selector): ReturnType<typeof isolateSelector> =>
    isolateSelector(whole, it, createObjectSource([object]), context.source);
  const { spec, source } = isolate(selector);
  const versionConstraints = whole.classifier?.versionConstraints;
  if (versionConstraints) spec.classifier = { labels: {}, versionConstraints };
  const { outcome, traces } = await runTraced(context, spec, source);
  const scripts = traces.map((trace) => toScriptRun(trace, toObjectRef(object), context));
  if ('reason' in outcome)
    return { index, ...toExplainedOutcome(undefined, outcome.errors?.[0], context), rules: [], scripts };

  const kubernetesVersion = versionConstraints && (await source.serverVersion());
  const [objectOutcome] = await listObjectOutcomes(
    { definition: { ...definition, spec }, objects: [object], kubernetesVersion },
    outcome,
  );
  if (objectOutcome?.by) {
    const detail =
      objectOutcome.by === 'labels'
        ? `${objectOutcome.detail}, and ${describeFailedLabels(object, selector)}`
        : objectOutcome.detail;
    return { index, outcome: 'filtered', by: objectOutcome.by, detail, rules: [], scripts };
  }
  const rules: ExplainedSelector['rules'] = [];
  for (const rule of selector.evaluateCEL ?? []) {
    const { resourceSelectors } = isolate({
      ...selector,
      evaluateCEL: [rule],
      evaluate: undefined,
      health: undefined,
    }).spec;
    const ruleOutcome = (await runTraced(context, { resourceSelectors }, source)).outcome;
    rules.push({ name: rule.name, result: 'answer' in ruleOutcome ? ruleOutcome.answer.matches.length > 0 : 'error' });
  }
  const explained = toExplainedOutcome(outcome.answer.matches[0], outcome.errors[0], context);
  return { index, ...explained, detail: objectOutcome?.detail, rules, scripts };
}

/** Extracts what concerns one object from a traced run of the whole policy. */
export function explainAggregate(
  context: ExplainContext,
  { outcome, traces }: TracedRun,
  object: Match,
): ExplainedAggregate {
  const isSameObject = (ref: ObjectRef): boolean => objectKey(ref) === objectKey(object);
  // A match that the script built itself has no source, and may be any manifest of that name.
  const isSameManifest = (match: Match): boolean =>
    manifestKey({ source: object.source, ...match }) === manifestKey(object);
  const explained: ExplainedAggregate =
    'answer' in outcome
      ? toExplainedOutcome(outcome.answer.matches.find(isSameManifest), undefined, context)
      : toExplainedOutcome(undefined, outcome.errors?.[0], context);
  if ('answer' in outcome) explained.clusterMatches = outcome.answer.classification?.matching;
  const trace = traces.find(({ input }) => Array.isArray(input));
  if (!trace) return explained;
  const input = [trace.input].flat();
  const indexes = input.flatMap((ref, index) => (isSameObject(ref) ? index : []));
  const script = toScriptRun(trace, object, context, indexes);
  return { ...explained, script, given: input.length, positions: indexes.map((index) => index + 1) };
}
