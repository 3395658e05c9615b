import { MoonsieveError } from '../../../../src/model/errors.ts';
import type { Json } from '../../../../src/model/json.ts';
import { compileScript, type ScriptCall } from '../../../../src/sandbox/script.ts';

export const NOW = Date.parse('2026-03-04T05:06:07.890Z');

export function callWith(obj: Json = {}, rest: Partial<ScriptCall> = {}): ScriptCall {
  return { input: { name: 'obj', value: obj }, now: NOW, print: () => {}, ...rest };
}

/** Runs a chunk with the global `obj`, and gives its last value. */
export function run(lua: string, obj?: Json, rest?: Partial<ScriptCall>): Json | undefined {
  return compileScript(lua).run(callWith(obj, rest));
}

/** All the values that a function body returns, through `tostring` and joined by commas. */
export function show(body: string, obj?: Json): Json | undefined {
  return run(
    `local function body() ${body}\nend
    local function join(...)
      local parts = {}
      for i = 1, select("#", ...) do parts[i] = tostring((select(i, ...))) end
      return table.concat(parts, ",")
    end
    return join(body())`,
    obj,
  );
}

export function failure(lua: string, obj?: Json, rest?: Partial<ScriptCall>): MoonsieveError {
  try {
    run(lua, obj, rest);
  } catch (error) {
    if (error instanceof MoonsieveError) return error;
    throw error;
  }
  throw new Error(`did not fail: ${lua}`);
}
