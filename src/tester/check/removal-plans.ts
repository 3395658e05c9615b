import type { ScriptTrace } from '../../engine/traces.ts';
import { isJsonObject, type Json } from '../../model/json.ts';
import { type KubeObject, type ObjectRef, objectKey } from '../../model/object.ts';
import type { Script } from '../../model/origin.ts';
import { EVERY_ITEM, type FieldPattern, formatFieldPath, toRemovableField } from './field-paths.ts';

// Decides, from what a script did with its fixtures, which fields the search for nil crashes removes.

/** Among objects that run the same lines of a script, each field is removed from only this many. */
const MAX_SIMILAR_OBJECTS = 3;
const MAX_LOOKED_UP_DEPTH = 12;

/** A field to remove from an object before a script is run again. */
export interface FieldRemoval {
  object: ObjectRef;
  field: FieldPattern;
}

/** A field to remove from the objects of one kind that a lookup gave. */
export interface LookupRemoval extends FieldRemoval {
  /** These are the script's input and all that it looked up. An aggregate script has none, and is given every object. */
  involved?: ObjectRef[];
}

/** The fields to remove for one script. */
export interface RemovalPlan {
  isAggregate: boolean;
  removals: FieldRemoval[];
  lookupRemovals: LookupRemoval[];
  /** It counts the removals that are planned for each combination of type, executed lines and field. */
  counts: Map<string, number>;
  /** These are the words in the text of the script and its modules. */
  words: Set<string>;
}

function createPlan({ lua, scope }: Script, isAggregate: boolean): RemovalPlan {
  const texts = [lua, ...(scope?.modules ?? []).map(({ script }) => script.lua)];
  const words = new Set(texts.flatMap((text) => text.match(/\w+/g) ?? []));
  return { isAggregate, removals: [], lookupRemovals: [], counts: new Map(), words };
}

/** Lists the fields of a value whose every name is among `words`. */
function listNamedFields(value: Json, words: ReadonlySet<string>, path: FieldPattern = []): FieldPattern[] {
  if (path.length > MAX_LOOKED_UP_DEPTH) return [];
  if (Array.isArray(value)) return value.flatMap((item) => listNamedFields(item, words, [...path, EVERY_ITEM]));
  return Object.entries(isJsonObject(value) ? value : {}).flatMap(([name, part]) => {
    const field = [...path, name];
    // `ms.podSpec`, `ms.containers` and `ms.condition` pass through these without the script naming them.
    const isOnTheWay = /^(?:spec|status|template|jobTemplate|conditions|\w*[cC]ontainers)$/.test(name);
    if (words.has(name)) return [field, ...listNamedFields(part, words, field)];
    return isOnTheWay ? listNamedFields(part, words, field) : [];
  });
}

export class RemovalPlanner {
  readonly plans = new Map<Script, RemovalPlan>();
  readonly #objects: ReadonlyMap<string, KubeObject>;

  /** `objects` has the fixtures by their `objectKey`. */
  constructor(objects: ReadonlyMap<string, KubeObject>) {
    this.#objects = objects;
  }

  /** Plans to remove each field that a script read in one run, unless the script already failed in that run. */
  add(trace: ScriptTrace): void {
    const { script, input, lines, reads, fault } = trace;
    const isAggregate = Array.isArray(input);
    const plan = this.plans.get(script) ?? createPlan(script, isAggregate);
    this.plans.set(script, plan);
    if (fault) return;
    const executedLines = isAggregate ? '' : lines.map(([line]) => line).join();
    const seen = new Set<string>();
    for (const { path, value } of reads) {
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
    this.#addLookups(plan, trace, executedLines);
  }

  /** A trace does not tell which fields of a looked-up object were read, so those that the script names are removed. */
  #addLookups(plan: RemovalPlan, { input, lookups = [] }: ScriptTrace, executedLines: string): void {
    const found = [...new Map(lookups.flatMap((it) => it.found.map((ref) => [objectKey(ref), ref] as const))).values()];
    const involved = Array.isArray(input) ? undefined : [input, ...found];
    for (const object of found) {
      for (const path of listNamedFields(this.#objects.get(objectKey(object)) ?? {}, plan.words)) {
        const field = toRemovableField(object, path);
        const key = `lookup ${object.apiVersion} ${object.kind} ${executedLines} ${formatFieldPath(path)}`;
        if (!field || plan.counts.has(key)) continue;
        plan.counts.set(key, 1);
        plan.lookupRemovals.push({ object, field, involved });
      }
    }
  }
}
