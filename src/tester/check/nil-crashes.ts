import type { Engine, SelectOptions } from '../../engine/engine.ts';
import { toScriptFailure } from '../../engine/faults.ts';
import type { ScriptTrace } from '../../engine/traces.ts';
import { createObjectSource } from '../../files/source.ts';
import { MoonsieveError } from '../../model/errors.ts';
import { type KubeObject, type ObjectRef, objectKey, toObjectRef } from '../../model/object.ts';
import type { Script } from '../../model/origin.ts';
import type { Outcome, ScriptFailure } from '../../model/result.ts';
import type { SelectionSpec } from '../../model/selection.ts';
import type { Source } from '../../model/source.ts';
import { readType } from '../../model/type-match.ts';
import { createSecretMasker } from '../secret-masker.ts';
import type { TrialInput } from '../suites/case.ts';
import { type FieldPattern, formatFieldPath, removeField, toRemovableField } from './field-paths.ts';

// Finds the nil crashes of a policy for `check`. It runs the policy on its fixtures to see which fields each script
// reads, and then runs the script again on copies that each lack one of those fields.

/** Among objects that run the same lines of a script, each field is removed from only this many. */
const MAX_SIMILAR_OBJECTS = 3;
const MAX_RERUNS = { object: 2000, aggregate: 200 };
const PAGE_SIZE = 100;

/** A field to remove from an object before a script is run again. */
interface FieldRemoval {
  object: ObjectRef;
  field: FieldPattern;
}

/** The failure of a script on an object that lacks one field. */
export interface NilCrash extends FieldRemoval {
  failure: ScriptFailure;
}

export interface NilCrashSearch {
  /** These scripts ran on at least one fixture. */
  scriptsRun: Script[];
  /** These failures happened on the unchanged fixtures. */
  failures: ScriptFailure[];
  crashes: NilCrash[];
  reruns: number;
  /** These scripts read more fields than MAX_RERUNS allows to be tried. */
  scriptsOverLimit: Script[];
}

/** The fields to remove for one script. */
interface RemovalPlan {
  isAggregate: boolean;
  removals: FieldRemoval[];
  /** It counts the removals that are planned for each combination of type, executed lines and field. */
  counts: Map<string, number>;
}

type RunSelection = (spec: SelectionSpec, source: Source, trace?: SelectOptions['trace']) => Promise<Outcome>;

/** Plans to remove each field that a script read in one run, unless the script already failed in that run. */
function planRemovals(plans: Map<Script, RemovalPlan>, { script, input, lines, reads, fault }: ScriptTrace): void {
  const isAggregate = Array.isArray(input);
  const plan: RemovalPlan = plans.get(script) ?? { isAggregate, removals: [], counts: new Map() };
  plans.set(script, plan);
  const executedLines = isAggregate ? '' : lines.map(([line]) => line).join();
  const seen = new Set<string>();
  for (const { path, value } of fault ? [] : reads) {
    const object = isAggregate ? input[path[0] as number] : input;
    const field = object && value !== undefined && toRemovableField(object, isAggregate ? path.slice(1) : path);
    if (!field) continue;
    const key = `${object.apiVersion} ${object.kind} ${executedLines} ${formatFieldPath(field)}`;
    const count = plan.counts.get(key) ?? 0;
    if (seen.has(key) || count >= MAX_SIMILAR_OBJECTS) continue;
    seen.add(key);
    plan.counts.set(key, count + 1);
    plan.removals.push({ object, field });
  }
}

/** Returns a source that lists the items as one page. They may share a name, so a file source would keep only one. */
function createPageSource(items: readonly KubeObject[], { apiVersion, kind }: ObjectRef): Source {
  return {
    ...createObjectSource([]),
    async *list() {
      yield { apiVersion, kind, json: Buffer.from(JSON.stringify({ items })) };
    },
  };
}

/**
 * Runs a script on copies of one type that each lack a field. No filter applies, since a filter may read that field.
 */
async function rerunObjects(
  run: RunSelection,
  { resourceSelectors, upstream }: SelectionSpec,
  script: Script,
  removals: readonly (FieldRemoval & { copy: KubeObject })[],
): Promise<NilCrash[]> {
  const [first] = removals;
  const selector = resourceSelectors.find((it) => it.evaluate === script || it.health?.script === script);
  if (!first || !selector) return [];
  const scriptField = selector.evaluate === script ? { evaluate: script } : { health: selector.health };
  const unfiltered = {
    ...readType(first.copy),
    includeDeletingResources: selector.includeDeletingResources,
    ...scriptField,
  };
  const crashes: NilCrash[] = [];
  const onTrace = ({ item = 0, fault }: ScriptTrace): void => {
    const removal = removals[item];
    if (fault && removal) crashes.push({ ...removal, failure: toScriptFailure(fault, script) });
  };
  const source = createPageSource(
    removals.map(({ copy }) => copy),
    first.object,
  );
  const outcome = await run({ resourceSelectors: [unfiltered], upstream, onError: 'Skip' }, source, { onTrace });
  if ('answer' in outcome) return crashes;
  // A breached limit is reported by object name, which the copies share, so the batch is halved to find the cause.
  if (removals.length === 1) return (outcome.errors ?? []).map((failure) => ({ ...first, failure }));
  const half = Math.ceil(removals.length / 2);
  const spec = { resourceSelectors, upstream };
  return [
    ...(await rerunObjects(run, spec, script, removals.slice(0, half))),
    ...(await rerunObjects(run, spec, script, removals.slice(half))),
  ];
}

/**
 * Runs an aggregate script with a field removed from every object of one kind at once, so that a large input needs no
 * more runs than a small one.
 */
async function rerunAggregate(
  run: RunSelection,
  spec: SelectionSpec,
  objects: KubeObject[],
  removal: FieldRemoval,
): Promise<NilCrash[]> {
  const { apiVersion, kind } = removal.object;
  const copies = objects.map((it) =>
    it.apiVersion === apiVersion && it.kind === kind ? (removeField(it, removal.field) as KubeObject) : it,
  );
  const outcome = await run(spec, createObjectSource(copies));
  const failure = 'reason' in outcome ? outcome.errors?.find((error) => error.kind === undefined) : undefined;
  return failure ? [{ ...removal, failure }] : [];
}

/** Runs a policy on its fixtures, and then again without each field that a script read. Secret values are masked. */
export async function findNilCrashes(
  engine: Engine,
  { definition, objects, now }: TrialInput,
): Promise<NilCrashSearch> {
  const { classifier } = definition.spec;
  const anyVersion = classifier && { ...classifier, versionConstraints: undefined };
  const spec: SelectionSpec = { ...definition.spec, classifier: anyVersion, onError: 'Skip' };
  const run: RunSelection = async (specToRun, source, trace) => {
    const [outcome] = (await engine.select([specToRun], source, { now, trace })) as [Outcome];
    if ('reason' in outcome && !outcome.errors?.length) throw new MoonsieveError(outcome.reason, outcome.message);
    return outcome;
  };
  const plans = new Map<Script, RemovalPlan>();
  const secrets = createSecretMasker();
  const baseline = await run(spec, secrets.wrapSource(createObjectSource(objects)), {
    fields: true,
    onTrace: (trace) => planRemovals(plans, trace),
  });
  const found: NilCrashSearch = {
    scriptsRun: [...plans.keys()],
    failures: baseline.errors ?? [],
    crashes: [],
    reruns: 0,
    scriptsOverLimit: [],
  };
  const byKey = new Map(objects.map((object) => [objectKey(toObjectRef(object)), object]));

  for (const [script, { isAggregate, removals: all }] of plans) {
    if (isAggregate && 'reason' in baseline) continue;
    const shallowestFirst = all.toSorted((a, b) => a.field.length - b.field.length);
    const removals = shallowestFirst.slice(0, MAX_RERUNS[isAggregate ? 'aggregate' : 'object']);
    if (removals.length < all.length) found.scriptsOverLimit.push(script);
    found.reruns += removals.length;
    if (isAggregate) {
      for (const removal of removals) found.crashes.push(...(await rerunAggregate(run, spec, objects, removal)));
      continue;
    }
    // A Script belongs to one selector, so these are all of one kind.
    for (let start = 0; start < removals.length; start += PAGE_SIZE) {
      const page = removals.slice(start, start + PAGE_SIZE).map((removal) => ({
        ...removal,
        copy: removeField(byKey.get(objectKey(removal.object)) ?? {}, removal.field) as KubeObject,
      }));
      found.crashes.push(...(await rerunObjects(run, spec, script, page)));
    }
  }
  const maskFailure = (failure: ScriptFailure): ScriptFailure => ({
    ...failure,
    message: secrets.mask(failure.message),
  });
  const crashes = found.crashes.map((crash) => ({ ...crash, failure: maskFailure(crash.failure) }));
  return { ...found, failures: found.failures.map(maskFailure), crashes };
}
