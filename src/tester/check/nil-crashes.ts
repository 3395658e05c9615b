import type { Engine, SelectOptions } from '../../engine/engine.ts';
import { toScriptFailure } from '../../engine/faults.ts';
import type { ScriptTrace } from '../../engine/traces.ts';
import { MoonsieveError } from '../../model/errors.ts';
import { groupBy } from '../../model/group-by.ts';
import type { Json } from '../../model/json.ts';
import { type KubeObject, type ObjectRef, objectKey, toObjectRef } from '../../model/object.ts';
import type { Script } from '../../model/origin.ts';
import type { Outcome, ScriptFailure } from '../../model/result.ts';
import type { SelectionSpec } from '../../model/selection.ts';
import type { Source } from '../../model/source.ts';
import { readType } from '../../model/type-match.ts';
import { isolateSelector } from '../isolate-selector.ts';
import { createSecretMasker } from '../secret-masker.ts';
import type { TrialInput } from '../suites/case.ts';
import { createTrialSource } from '../trial-logs.ts';
import { removeField } from './field-paths.ts';
import { type FieldRemoval, type LookupRemoval, type RemovalPlan, RemovalPlanner } from './removal-plans.ts';

// Finds the nil crashes of a policy for `check`. It runs the policy on its fixtures to see which fields each script
// reads, and then runs the script again on copies that each lack one of those fields.

const MAX_RERUNS = { object: 2000, aggregate: 200, lookup: 200 };
const PAGE_SIZE = 100;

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

/** One policy and one set of fixtures. */
interface Search {
  spec: SelectionSpec;
  objects: KubeObject[];
  byKey: ReadonlyMap<string, KubeObject>;
  createSource: (objects: readonly KubeObject[]) => Source;
  run: (spec: SelectionSpec, source: Source, trace?: SelectOptions['trace']) => Promise<Outcome>;
}

const isSameType = (a: Pick<ObjectRef, 'apiVersion' | 'kind'>, b: ObjectRef): boolean =>
  a.apiVersion === b.apiVersion && a.kind === b.kind;

/** Returns a source that lists the items as one page. They may share a name, so a file source would keep only one. */
function createPageSource(items: readonly Json[], { apiVersion, kind }: ObjectRef): Pick<Source, 'list'> {
  return {
    async *list() {
      yield { apiVersion, kind, json: Buffer.from(JSON.stringify({ items })) };
    },
  };
}

/**
 * Runs a selector's script on `items`, which are of one type, with `lookedUp` in its lookups. No filter applies, since a
 * filter may read a field that was removed.
 */
function runScript(
  { spec, run, createSource }: Search,
  script: Script,
  { type, items, lookedUp }: { type: ObjectRef; items: Json[]; lookedUp: readonly KubeObject[] },
  trace?: SelectOptions['trace'],
): Promise<Outcome> {
  const selector = spec.resourceSelectors.find((it) => it.evaluate === script || it.health?.script === script);
  const unfiltered = {
    ...readType(type),
    includeDeletingResources: selector?.includeDeletingResources,
    ...(selector?.evaluate === script
      ? { evaluate: script, includeEvents: selector.includeEvents, logSource: selector.logSource }
      : { health: selector?.health }),
  };
  const rest = createSource(spec.lookups || selector?.includeEvents ? lookedUp : []);
  const isolated = isolateSelector(spec, unfiltered, createPageSource(items, type), rest);
  return run(isolated.spec, isolated.source, trace);
}

/** Runs a script on copies of one type that each lack a field. */
async function rerunObjects(search: Search, script: Script, removals: readonly FieldRemoval[]): Promise<NilCrash[]> {
  const [first] = removals;
  if (!first) return [];
  const crashes: NilCrash[] = [];
  const onTrace = ({ item = 0, fault }: ScriptTrace): void => {
    const removal = removals[item];
    if (fault && removal) crashes.push({ ...removal, failure: toScriptFailure(fault, script) });
  };
  const items = removals.map(({ object, field }) => removeField(search.byKey.get(objectKey(object)) ?? {}, field));
  const outcome = await runScript(search, script, { type: first.object, items, lookedUp: search.objects }, { onTrace });
  if ('answer' in outcome) return crashes;
  // A breached limit is reported by object name, which the copies share, so the batch is halved to find the cause.
  if (removals.length === 1) return (outcome.errors ?? []).map((failure) => ({ ...first, failure }));
  const half = Math.ceil(removals.length / 2);
  return [
    ...(await rerunObjects(search, script, removals.slice(0, half))),
    ...(await rerunObjects(search, script, removals.slice(half))),
  ];
}

/** Removes a field from every object of one kind at once, so that a large input needs no more runs than a small one. */
function removeFromKind(objects: readonly KubeObject[], { object, field }: FieldRemoval): KubeObject[] {
  return objects.map((it) => (isSameType(it, object) ? (removeField(it, field) as KubeObject) : it));
}

async function rerunAggregate(
  { spec, objects, run, createSource }: Search,
  removal: FieldRemoval,
): Promise<NilCrash[]> {
  const outcome = await run(spec, createSource(removeFromKind(objects, removal)));
  const failure = 'reason' in outcome ? outcome.errors?.find((error) => error.kind === undefined) : undefined;
  return failure ? [{ ...removal, failure }] : [];
}

/** Runs a script on an unchanged object, with a field removed from what it looked up. */
async function rerunLookup(search: Search, script: Script, removal: LookupRemoval): Promise<NilCrash[]> {
  if (!removal.involved) return rerunAggregate(search, removal);
  const [input, ...found] = removal.involved.flatMap((ref) => search.byKey.get(objectKey(ref)) ?? []);
  if (!input) return [];
  const lookedUp = removeFromKind(found, removal);
  const { errors = [] } = await runScript(search, script, { type: toObjectRef(input), items: [input], lookedUp });
  return errors.map((failure) => ({ ...removal, failure }));
}

/** Carries out one script's plan, and adds what it finds to `found`. */
async function rerunScript(search: Search, script: Script, plan: RemovalPlan, found: NilCrashSearch): Promise<void> {
  function takeShallowest<T extends FieldRemoval>(all: readonly T[], limit: number): T[] {
    if (all.length > limit) found.scriptsOverLimit.push(script);
    found.reruns += Math.min(all.length, limit);
    return all.toSorted((a, b) => a.field.length - b.field.length).slice(0, limit);
  }
  const removals = takeShallowest(plan.removals, MAX_RERUNS[plan.isAggregate ? 'aggregate' : 'object']);
  if (plan.isAggregate) {
    for (const removal of removals) found.crashes.push(...(await rerunAggregate(search, removal)));
  } else {
    for (const ofType of groupBy(removals, ({ object }) => `${object.apiVersion} ${object.kind}`).values()) {
      for (let start = 0; start < ofType.length; start += PAGE_SIZE) {
        found.crashes.push(...(await rerunObjects(search, script, ofType.slice(start, start + PAGE_SIZE))));
      }
    }
  }
  for (const removal of takeShallowest(plan.lookupRemovals, MAX_RERUNS.lookup)) {
    found.crashes.push(...(await rerunLookup(search, script, removal)));
  }
}

/** Runs a policy on its fixtures, and then again without each field that a script read. Secret values are masked. */
export async function findNilCrashes(engine: Engine, trial: TrialInput): Promise<NilCrashSearch> {
  const { definition, objects, now } = trial;
  const cluster = { name: 'files', labels: {}, ...trial.cluster };
  const { classifier } = definition.spec;
  const anyVersion = classifier && { ...classifier, versionConstraints: undefined };
  const search: Search = {
    spec: { ...definition.spec, classifier: anyVersion, onError: 'Skip' },
    objects,
    byKey: new Map(objects.map((object) => [objectKey(toObjectRef(object)), object])),
    createSource: (some) => createTrialSource({ ...trial, objects: [...some] }),
    async run(spec, source, trace) {
      const [outcome] = (await engine.select([spec], source, { now, cluster, trace })) as [Outcome];
      if ('reason' in outcome && !outcome.errors?.length) throw new MoonsieveError(outcome.reason, outcome.message);
      return outcome;
    },
  };
  const planner = new RemovalPlanner(search.byKey);
  const secrets = createSecretMasker();
  const baseline = await search.run(search.spec, secrets.wrapSource(search.createSource(objects)), {
    fields: true,
    onTrace: (trace) => planner.add(trace),
  });
  const found: NilCrashSearch = {
    scriptsRun: [...planner.plans.keys()],
    failures: baseline.errors ?? [],
    crashes: [],
    reruns: 0,
    scriptsOverLimit: [],
  };
  for (const [script, plan] of planner.plans) {
    if (!plan.isAggregate || 'answer' in baseline) await rerunScript(search, script, plan, found);
  }
  const maskFailure = (failure: ScriptFailure): ScriptFailure => ({
    ...failure,
    message: secrets.mask(failure.message),
  });
  const crashes = found.crashes.map((crash) => ({ ...crash, failure: maskFailure(crash.failure) }));
  return { ...found, failures: found.failures.map(maskFailure), crashes };
}
