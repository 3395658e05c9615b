import { asMoonsieveError } from '../../model/errors.ts';
import type { Json, JsonObject } from '../../model/json.ts';
import type { Limits } from '../../model/limits.ts';
import { type KubeObject, toObjectRef } from '../../model/object.ts';
import { getModuleLineOffset, type Script } from '../../model/origin.ts';
import type { Match } from '../../model/result.ts';
import { findOwner } from '../../model/workloads.ts';
import {
  compileScript,
  compileSource,
  type PolicyAccess,
  PROVIDED_GLOBALS,
  type ScriptInput,
  type ScriptSurroundings,
} from '../../sandbox/script.ts';
import type { Budget } from '../../sandbox/watchdog.ts';
import { maskObject } from '../../secrets/masking.ts';
import { checkDepth } from '../deep-objects.ts';
import { createScriptCache } from '../script-cache.ts';
import type { ClusterFacts, ScriptFault } from '../tasks.ts';
import type { ScriptOutline } from '../traces.ts';
import type { ScriptLookups } from './lookups.ts';
import type { ObjectVerdict } from './return-values.ts';
import type { Tracer } from './trace-recorder.ts';

// This runs in a sandbox process. It compiles and runs Lua, and turns the errors and verdicts into the engine's types.

const MAX_FAULT_LENGTH = 1000;

const scripts = createScriptCache(compileScript);

/** A module's line numbers depend on its place among its definition's modules, so each key is that index and the text. */
const modules = createScriptCache((key) =>
  compileSource(key.slice(key.indexOf(' ') + 1), getModuleLineOffset(Number.parseInt(key, 10))),
);

/** What the runs of a selection's scripts have in common within one task. */
export interface RunContext extends Omit<ScriptSurroundings, 'policy'> {
  cluster?: ClusterFacts;
  lookups?: ScriptLookups;
}

export type LuaRunner = (input: ScriptInput) => Json | undefined;

/** Compiling may take as long as an aggregate script, since the largest script needs more time than one object is given. */
export function getCompileBudget({ aggregateTimeMs, memoryMb }: Limits): Budget {
  return { timeMs: aggregateTimeMs, memoryMb };
}

/** Compiles a script and returns the function that runs it. The caller must meter the time and memory of both. */
export function createLuaRunner(
  { lua, scope }: Pick<Script, 'lua' | 'scope'>,
  { now, print, checkpoint, cluster, lookups }: RunContext,
  tracer?: Tracer,
): LuaRunner {
  const script = scripts.memo(lua);
  const policy: PolicyAccess = {
    modules: new Map(scope?.modules.map((it, index) => [it.name, modules.memo(`${index} ${it.script.lua}`)])),
    parameters: scope?.parameters,
    cluster: cluster as JsonObject | undefined,
    lookups: lookups?.names,
    lookUp: lookups?.lookUp,
  };
  if (tracer) return (call) => tracer(call.input.value, (trace) => script.run({ ...call, now, print, policy, trace }));
  return script.createRunner({ now, print, policy, checkpoint });
}

export function outlineScript(lua: string): ScriptOutline {
  return { ...scripts.memo(lua).outline(), globalsProvided: [...PROVIDED_GLOBALS] };
}

export function toScriptFault(error: unknown): ScriptFault {
  // V8 throws this for a string, array or stack past its own limits. Its own words would mean nothing to a script's author.
  if (error instanceof RangeError) return { reason: 'LimitExceeded', message: 'a value is too large or too deep' };
  const { reason, message, line } = asMoonsieveError(error);
  return {
    reason,
    line,
    message: message.length > MAX_FAULT_LENGTH ? `${message.slice(0, MAX_FAULT_LENGTH)}…` : message,
  };
}

/** Throws LimitExceeded if the object is to be collected, and is nested too deeply for that. */
export function toMatch(object: JsonObject, { message, health }: ObjectVerdict, collectsResource: boolean): Match {
  const { apiVersion, kind, metadata } = object as Partial<KubeObject>;
  const match: Match = toObjectRef({ apiVersion: apiVersion ?? '', kind, metadata } as KubeObject);
  if (typeof metadata?.uid === 'string') match.uid = metadata.uid;
  if (message) match.message = message;
  if (health) match.health = health;
  const owner = findOwner(object as KubeObject);
  if (owner) match.owner = owner;
  if (!collectsResource) return match;
  const tooDeep = checkDepth(object, 'collectResources');
  if (tooDeep) throw tooDeep;
  match.resource = maskObject(object);
  return match;
}
