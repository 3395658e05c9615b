import { asMoonsieveError } from '../../model/errors.ts';
import type { Json, JsonObject } from '../../model/json.ts';
import type { Limits } from '../../model/limits.ts';
import { type KubeObject, toObjectRef } from '../../model/object.ts';
import type { Match } from '../../model/result.ts';
import type { Budget } from '../../sandbox/meter.ts';
import { type CompiledScript, compile, PROVIDED_GLOBALS, type ScriptCall } from '../../sandbox/script.ts';
import { maskObject } from '../../secrets/masking.ts';
import { recent } from '../recent.ts';
import type { Fault } from '../tasks.ts';
import type { ScriptOutline } from '../traces.ts';
import type { Tracer } from './recorder.ts';
import type { Verdict } from './returns.ts';

const MAX_FAULT_LENGTH = 1000;

const scripts = recent<CompiledScript>();

export type Runner = (call: Pick<ScriptCall, 'entry' | 'input' | 'globals'>) => Json | undefined;

/** Compiling is allowed as long as an aggregate script, since the largest script takes more than one object may. */
export function compileBudget({ aggregateTimeMs, memoryMb }: Limits): Budget {
  return { timeMs: aggregateTimeMs, memoryMb };
}

/** Every Lua script that the engine runs is run through this, under the caller's meter. */
export function runnerOf(lua: string, now: number, print: (text: string) => void, tracer?: Tracer): Runner {
  const script = scripts.get(lua, () => compile(lua));
  if (tracer) return (call) => tracer(call.input.value, (trace) => script.run({ ...call, now, print, trace }));
  return ({ entry, input, globals }) => script.run({ entry, input, globals, now, print });
}

export function outlineOf(lua: string): ScriptOutline {
  return { ...scripts.get(lua, () => compile(lua)).outline(), globalsProvided: [...PROVIDED_GLOBALS] };
}

export function faultOf(error: unknown): Fault {
  // V8 throws this for a string, array or stack past its own limits.
  if (error instanceof RangeError)
    return { reason: 'LimitExceeded', message: `a value is too large: ${error.message}` };
  const { reason, message, line } = asMoonsieveError(error);
  return {
    reason,
    line,
    message: message.length > MAX_FAULT_LENGTH ? `${message.slice(0, MAX_FAULT_LENGTH)}…` : message,
  };
}

export function matchOf(object: JsonObject, { message, health }: Verdict, collect: boolean): Match {
  const { apiVersion, kind, metadata } = object as Partial<KubeObject>;
  const match: Match = toObjectRef({ apiVersion: apiVersion ?? '', kind, metadata } as KubeObject);
  if (typeof metadata?.uid === 'string') match.uid = metadata.uid;
  if (message) match.message = message;
  if (health) match.health = health;
  if (collect) match.resource = maskObject(object);
  return match;
}
