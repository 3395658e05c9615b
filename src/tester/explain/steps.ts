import type { Engine } from '../../engine/engine.ts';
import type { Trace } from '../../engine/traces.ts';
import { createObjectSource } from '../../files/source.ts';
import type { Definition } from '../../model/definition.ts';
import { MoonsieveError } from '../../model/errors.ts';
import { matchesLabels } from '../../model/labels.ts';
import { type KubeObject, type ObjectRef, objectKey, toObjectRef } from '../../model/object.ts';
import { type Health, type Match, manifestKey, type Outcome, type ScriptFailure } from '../../model/result.ts';
import type { SelectionSpec, Selector } from '../../model/selection.ts';
import type { Source } from '../../model/source.ts';
import type { Filter } from '../case.ts';
import { fatesOf } from '../fates.ts';
import { getEffectiveSpec } from '../local-run.ts';
import type { Secrets } from '../secrets.ts';
import type { ExplainTarget } from './lookup.ts';
import { type ScriptRun, scriptRunOf } from './script-run.ts';

export interface Inquiry {
  engine: Engine;
  definition: Definition;
  /** Feeds `secrets`. */
  source: Source;
  secrets: Secrets;
  target: ExplainTarget;
  now: Date;
  /** Gets each line masked. */
  onPrint?: (text: string) => void;
}

/** What a selector, an aggregate script or a whole policy made of an object. */
export interface StepVerdict {
  outcome: 'matched' | 'rejected' | 'filtered' | 'error';
  message?: string;
  health?: Health;
  error?: ScriptFailure;
}

export interface SelectorStep extends StepVerdict {
  /** In `resourceSelectors`, from 0. */
  index: number;
  by?: Filter;
  /** For people, and not for programs to read. */
  detail?: string;
  /** Each CEL rule, judged on its own. */
  rules: { name: string; result: boolean | 'error' }[];
  scripts: ScriptRun[];
}

export interface AggregateStep extends StepVerdict {
  /** Absent if the run failed before the script, or a limit ended it. */
  script?: ScriptRun;
  /** The size of `resources`, and the object's indexes in it, from 1. */
  given?: number;
  positions?: number[];
  /** What a Classifier's script said of the cluster. */
  clusterMatches?: boolean;
}

export interface Traced {
  outcome: Outcome;
  traces: Trace[];
}

/** Throws what is no fault of a script, such as a list that was refused. */
export async function runTraced(inquiry: Inquiry, spec: SelectionSpec, source = inquiry.source): Promise<Traced> {
  const { engine, now, target, secrets, onPrint } = inquiry;
  const traces: Trace[] = [];
  const printed: string[] = [];
  const [outcome] = (await engine.select([spec], source, {
    now,
    keepListed: true,
    onPrint: (_index, text) => printed.push(text),
    trace: { fields: true, only: target, onTrace: (trace) => traces.push(trace) },
  })) as [Outcome];
  for (const text of printed) onPrint?.(secrets.mask(text));
  if ('reason' in outcome && !outcome.errors?.length) throw new MoonsieveError(outcome.reason, outcome.message);
  return { outcome, traces };
}

function verdictOf(match: Match | undefined, error: ScriptFailure | undefined, { secrets }: Inquiry): StepVerdict {
  if (error) return { outcome: 'error', error: { ...error, message: secrets.mask(error.message) } };
  if (!match) return { outcome: 'rejected' };
  return { outcome: 'matched', message: match.message && secrets.mask(match.message), health: match.health };
}

/** Holds one object, and for a selector that picks namespaces by label, the real namespaces. */
function sourceOf(object: KubeObject, { namespaceLabels }: Selector, real: Source): Source {
  const own = createObjectSource([object]);
  return {
    list: (query, signal) => (namespaceLabels && query.kind === 'Namespace' ? real : own).list(query, signal),
    serverVersion: (signal) => real.serverVersion(signal),
  };
}

/** The labels that the object failed on. */
function labelsOf({ metadata }: KubeObject, { labels: terms = [] }: Selector): string {
  const labels = new Map(Object.entries(metadata?.labels ?? {}));
  const keys = new Set(terms.filter((term) => !matchesLabels([term], metadata?.labels)).map(({ key }) => key));
  const found = Array.from(keys, (key) => (labels.has(key) ? `${key}=${labels.get(key)}` : `no ${key}`));
  return `the object has ${found.join(', ')}`;
}

/** Runs one selector on one object, so that no other object's error can get in the way. */
export async function selectorStep(inquiry: Inquiry, index: number, object: KubeObject): Promise<SelectorStep> {
  const { definition, secrets } = inquiry;
  const { resourceSelectors, upstream, classifier } = getEffectiveSpec(definition);
  const selector = resourceSelectors[index] as Selector;
  const source = sourceOf(object, selector, inquiry.source);
  const versionConstraints = classifier?.versionConstraints;
  const spec: SelectionSpec = { resourceSelectors: [selector], upstream, onError: 'Skip' };
  if (versionConstraints) spec.classifier = { labels: {}, versionConstraints };
  const { outcome, traces } = await runTraced(inquiry, spec, source);
  const scripts = traces.map((trace) => scriptRunOf(trace, toObjectRef(object), secrets));
  if ('reason' in outcome) return { index, ...verdictOf(undefined, outcome.errors?.[0], inquiry), rules: [], scripts };

  const kubernetesVersion = versionConstraints && (await source.serverVersion());
  const [fate] = await fatesOf({ definition: { ...definition, spec }, objects: [object], kubernetesVersion }, outcome);
  if (fate?.by) {
    const detail = fate.by === 'labels' ? `${fate.detail}, and ${labelsOf(object, selector)}` : fate.detail;
    return { index, outcome: 'filtered', by: fate.by, detail, rules: [], scripts };
  }
  const rules: SelectorStep['rules'] = [];
  for (const rule of selector.evaluateCEL ?? []) {
    const alone = { ...selector, evaluateCEL: [rule], evaluate: undefined, health: undefined };
    const judged = (await runTraced(inquiry, { resourceSelectors: [alone] }, source)).outcome;
    rules.push({ name: rule.name, result: 'answer' in judged ? judged.answer.matches.length > 0 : 'error' });
  }
  const verdict = verdictOf(outcome.answer.matches[0], outcome.errors[0], inquiry);
  return { index, ...verdict, detail: fate?.detail, rules, scripts };
}

/** One object's share of a run of the whole policy. */
export function aggregateStep(inquiry: Inquiry, { outcome, traces }: Traced, object: Match): AggregateStep {
  const isOwn = (ref: ObjectRef): boolean => objectKey(ref) === objectKey(object);
  // A match that the script built itself has no source, and may be any manifest of that name.
  const isOwnMatch = (match: Match): boolean =>
    manifestKey({ source: object.source, ...match }) === manifestKey(object);
  const verdict: AggregateStep =
    'answer' in outcome
      ? verdictOf(outcome.answer.matches.find(isOwnMatch), undefined, inquiry)
      : verdictOf(undefined, outcome.errors?.[0], inquiry);
  if ('answer' in outcome) verdict.clusterMatches = outcome.answer.classification?.matching;
  const trace = traces.find(({ input }) => Array.isArray(input));
  if (!trace) return verdict;
  const input = [trace.input].flat();
  const indexes = input.flatMap((ref, index) => (isOwn(ref) ? index : []));
  const script = scriptRunOf(trace, object, inquiry.secrets, indexes);
  return { ...verdict, script, given: input.length, positions: indexes.map((index) => index + 1) };
}
