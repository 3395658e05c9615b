import type { Engine, SelectOptions } from '../../engine/engine.ts';
import { toScriptFailure } from '../../engine/faults.ts';
import type { Trace } from '../../engine/traces.ts';
import { createObjectSource } from '../../files/source.ts';
import { MoonsieveError } from '../../model/errors.ts';
import { type KubeObject, type ObjectRef, objectKey, toObjectRef } from '../../model/object.ts';
import type { Script } from '../../model/origin.ts';
import type { Outcome, ScriptFailure } from '../../model/result.ts';
import type { SelectionSpec } from '../../model/selection.ts';
import type { Source } from '../../model/source.ts';
import { readType } from '../../model/type-match.ts';
import type { Trial } from '../case.ts';
import { fieldName } from '../field-name.ts';
import { createSecrets } from '../secrets.ts';
import { type Field, removableField, without } from './fields.ts';

/** Of the objects that take the same lines, this many have each field removed. */
const ALIKE = 3;
const MAX_RERUNS = { object: 2000, aggregate: 200 };
const PAGE_SIZE = 100;

export interface Removal {
  object: ObjectRef;
  field: Field;
}

export interface Crash extends Removal {
  failure: ScriptFailure;
}

export interface Probe {
  /** The scripts that the fixtures reached. */
  ran: Script[];
  /** On the fixtures as they are. */
  failures: ScriptFailure[];
  crashes: Crash[];
  reruns: number;
  /** The scripts that read more fields than were tried. */
  cut: Script[];
}

interface Plan {
  isAggregate: boolean;
  removals: Removal[];
  tried: Map<string, number>;
}

type Run = (spec: SelectionSpec, source: Source, trace?: SelectOptions['trace']) => Promise<Outcome>;

function extend(plans: Map<Script, Plan>, { script, input, lines, reads, fault }: Trace): void {
  const isAggregate = Array.isArray(input);
  const plan: Plan = plans.get(script) ?? { isAggregate, removals: [], tried: new Map() };
  plans.set(script, plan);
  const route = isAggregate ? '' : lines.map(([line]) => line).join();
  const own = new Set<string>();
  for (const { path, value } of fault ? [] : reads) {
    const object = isAggregate ? input[path[0] as number] : input;
    const field = object && value !== undefined && removableField(object, isAggregate ? path.slice(1) : path);
    if (!field) continue;
    const key = `${object.apiVersion} ${object.kind} ${route} ${fieldName(field)}`;
    const count = plan.tried.get(key) ?? 0;
    if (own.has(key) || count >= ALIKE) continue;
    own.add(key);
    plan.tried.set(key, count + 1);
    plan.removals.push({ object, field });
  }
}

/** One page of copies that share a name, which a file source would reduce to one. */
function pageSource(items: readonly KubeObject[], { apiVersion, kind }: ObjectRef): Source {
  return {
    ...createObjectSource([]),
    async *list() {
      yield { apiVersion, kind, json: Buffer.from(JSON.stringify({ items })) };
    },
  };
}

/** The removals are all of one type. No filter applies, since the field may be one that a filter reads. */
async function rerunObjects(
  run: Run,
  { resourceSelectors, upstream }: SelectionSpec,
  script: Script,
  removals: readonly (Removal & { copy: KubeObject })[],
): Promise<Crash[]> {
  const [first] = removals;
  const selector = resourceSelectors.find((it) => it.evaluate === script || it.health?.script === script);
  if (!first || !selector) return [];
  const role = selector.evaluate === script ? { evaluate: script } : { health: selector.health };
  const only = { ...readType(first.copy), includeDeletingResources: selector.includeDeletingResources, ...role };
  const crashes: Crash[] = [];
  const onTrace = ({ item = 0, fault }: Trace): void => {
    const removal = removals[item];
    if (fault && removal) crashes.push({ ...removal, failure: toScriptFailure(fault, script) });
  };
  const source = pageSource(
    removals.map(({ copy }) => copy),
    first.object,
  );
  const outcome = await run({ resourceSelectors: [only], upstream, onError: 'Skip' }, source, { onTrace });
  if ('answer' in outcome) return crashes;
  // A breach names an object, and all the copies have that name.
  if (removals.length === 1) return (outcome.errors ?? []).map((failure) => ({ ...first, failure }));
  const half = Math.ceil(removals.length / 2);
  const spec = { resourceSelectors, upstream };
  return [
    ...(await rerunObjects(run, spec, script, removals.slice(0, half))),
    ...(await rerunObjects(run, spec, script, removals.slice(half))),
  ];
}

/** The field goes from every object of its kind at once, so that a large input needs no more runs than a small one. */
async function rerunAggregate(
  run: Run,
  spec: SelectionSpec,
  objects: KubeObject[],
  removal: Removal,
): Promise<Crash[]> {
  const { apiVersion, kind } = removal.object;
  const copies = objects.map((it) =>
    it.apiVersion === apiVersion && it.kind === kind ? (without(it, removal.field) as KubeObject) : it,
  );
  const outcome = await run(spec, createObjectSource(copies));
  const failure = 'reason' in outcome ? outcome.errors?.find((error) => error.kind === undefined) : undefined;
  return failure ? [{ ...removal, failure }] : [];
}

/** Runs a policy on its fixtures, and then again without each field that a script read. Secret values are masked. */
export async function probe(engine: Engine, { definition, objects, now }: Trial): Promise<Probe> {
  const { classifier } = definition.spec;
  const anyVersion = classifier && { ...classifier, versionConstraints: undefined };
  const spec: SelectionSpec = { ...definition.spec, classifier: anyVersion, onError: 'Skip' };
  const run: Run = async (own, source, trace) => {
    const [outcome] = (await engine.select([own], source, { now, trace })) as [Outcome];
    if ('reason' in outcome && !outcome.errors?.length) throw new MoonsieveError(outcome.reason, outcome.message);
    return outcome;
  };
  const plans = new Map<Script, Plan>();
  const secrets = createSecrets();
  const baseline = await run(spec, secrets.watching(createObjectSource(objects)), {
    fields: true,
    onTrace: (trace) => extend(plans, trace),
  });
  const found: Probe = {
    ran: [...plans.keys()],
    failures: baseline.errors ?? [],
    crashes: [],
    reruns: 0,
    cut: [],
  };
  const byKey = new Map(objects.map((object) => [objectKey(toObjectRef(object)), object]));

  for (const [script, { isAggregate, removals: all }] of plans) {
    if (isAggregate && 'reason' in baseline) continue;
    const shallowestFirst = all.toSorted((a, b) => a.field.length - b.field.length);
    const removals = shallowestFirst.slice(0, MAX_RERUNS[isAggregate ? 'aggregate' : 'object']);
    if (removals.length < all.length) found.cut.push(script);
    found.reruns += removals.length;
    if (isAggregate) {
      for (const removal of removals) found.crashes.push(...(await rerunAggregate(run, spec, objects, removal)));
      continue;
    }
    // A Script belongs to one selector, so these are all of one kind.
    for (let start = 0; start < removals.length; start += PAGE_SIZE) {
      const page = removals.slice(start, start + PAGE_SIZE).map((removal) => ({
        ...removal,
        copy: without(byKey.get(objectKey(removal.object)) ?? {}, removal.field) as KubeObject,
      }));
      found.crashes.push(...(await rerunObjects(run, spec, script, page)));
    }
  }
  const hidden = (failure: ScriptFailure): ScriptFailure => ({ ...failure, message: secrets.mask(failure.message) });
  const crashes = found.crashes.map((crash) => ({ ...crash, failure: hidden(crash.failure) }));
  return { ...found, failures: found.failures.map(hidden), crashes };
}
