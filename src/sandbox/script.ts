import { MoonsieveError } from '../model/errors.ts';
import type { Json, JsonObject } from '../model/json.ts';
import { fromJson, type JsonPath, toJson } from './lua/json.ts';
import { coerceToString } from './lua/library/arguments.ts';
import { tostring } from './lua/library/base.ts';
import { createRunState, GLOBAL_NAMES } from './lua/library/globals.ts';
import { CHUNK_NAME } from './lua/library/load.ts';
import { getRunState, type PolicyAccess, type ScriptRunState, withRunState } from './lua/library/run-state.ts';
import { reuseInput, SavedState } from './lua/saved-state.ts';
import { createTable, Table } from './lua/table.ts';
import { type Bytes, getTypeName, isFunction, LuaException, type LuaValue, toBytes, toText } from './lua/value.ts';
import { call, protectedCall } from './lua/vm/calls.ts';
import { addCheckpoints } from './lua/vm/checkpoints.ts';
import type { Thread } from './lua/vm/fengari.ts';
import { getMetatable } from './lua/vm/operators.ts';
import { buildOutline, type ScriptOutline, traceLines } from './lua/vm/outline.ts';
import { type Chunk, compileChunk, instantiate } from './lua/vm/parser.ts';
import { createThread, findScriptLine, running } from './lua/vm/threads.ts';

// Compiles a policy's Lua script and runs it on JSON. This is the only way into the interpreter in lua/, which is
// fengari changed to behave like gopher-lua, the Lua 5.1 that Sveltos and Argo CD use, so that their scripts give the
// same answers here.

/** Callbacks that observe a run, for coverage and for explanations. */
export interface ScriptTracer {
  /** It is called each time that the script moves to another of its `outline().lines`. */
  line?: (line: number) => void;
  /**
   * It is called for each field of the input that is read, even an absent one. Array indexes count from 0, as in the
   * JSON.
   */
  read?: (path: JsonPath, value: Json | undefined) => void;
}

/** What all the runs of a script on one page of objects have in common. */
export interface ScriptSurroundings {
  /** The time that the script sees throughout the run, in milliseconds since 1970. */
  now: number;
  /** It is called with each `print` as one line, without the line break. */
  print: (text: string) => void;
  policy?: PolicyAccess;
  /** It is called regularly while the script runs, unless lines are traced. It may throw to end the run. */
  checkpoint?: () => void;
}

export interface ScriptInput {
  /** The function to call once the chunk has run. Without it, the chunk sees the input and its last value is the result. */
  entry?: string;
  /** The input is both a global and the first argument of `entry`. The script cannot change the caller's value. */
  input: { name: string; value: Json };
  /** These globals are set before the chunk runs. */
  globals?: JsonObject;
  /** These are set after `globals`. Each character of their strings is one byte, so they need not be UTF-8. */
  byteGlobals?: Record<string, Bytes | Record<string, Bytes>>;
}

export interface ScriptCall extends ScriptSurroundings, ScriptInput {
  trace?: ScriptTracer;
}

export interface CompiledScript {
  /** Nothing that one run does is visible in another. Throws LuaError or LimitExceeded, with the script's line if there is one. */
  run(call: ScriptCall): Json | undefined;
  /** Returns a function that works like `run`, and is quicker after its first call. The surroundings must not change. */
  createRunner(surroundings: ScriptSurroundings): (input: ScriptInput) => Json | undefined;
  /** Lists the script's lines and the globals that it uses, without running it. */
  outline(): ScriptOutline;
}

export type { PolicyAccess };

/** The globals that every script starts with. */
export const PROVIDED_GLOBALS: ReadonlySet<string> = new Set(GLOBAL_NAMES);

const POSITIONS = new RegExp(`^(?:${CHUNK_NAME}:\\d+: )+`);

function runTopLevel(chunk: Chunk, { globals: extras, byteGlobals }: ScriptInput, input?: [Bytes, LuaValue]): LuaValue {
  const { globals } = getRunState();
  if (extras) for (const [name, extra] of Object.entries(extras)) globals.set(toBytes(name), fromJson(extra));
  if (byteGlobals) {
    for (const [name, bytes] of Object.entries(byteGlobals)) {
      globals.set(name, typeof bytes === 'string' ? bytes : createTable(bytes));
    }
  }
  if (input) globals.set(...input);
  return call(instantiate(chunk, globals), []).at(-1);
}

function callEntry(entry: string, inputName: string, input: LuaValue): LuaValue {
  const { globals } = getRunState();
  globals.set(inputName, input);
  const callee = globals.get(entry);
  if (!isFunction(callee)) {
    throw new MoonsieveError(
      'LuaError',
      `the script must define a global function ${entry}, but that is ${getTypeName(callee)}`,
    );
  }
  return call(callee, [input])[0];
}

function describeRaisedValue(value: LuaValue): string {
  const shown =
    getMetatable(value)?.get('__tostring') && protectedCall({ type: 'function', body: () => tostring(value) }, []);
  const text = Array.isArray(shown) ? shown[0] : value instanceof Table ? value.get('message') : value;
  return toText(coerceToString(text) ?? `the script raised a ${getTypeName(value)} value as an error`).replace(
    POSITIONS,
    '',
  );
}

function translateError(thrown: unknown): unknown {
  if (thrown instanceof LuaException)
    return new MoonsieveError('LuaError', describeRaisedValue(thrown.value), { line: thrown.line });
  const isTooBig = thrown instanceof RangeError || (thrown as NodeJS.ErrnoException).code === 'ERR_STRING_TOO_LONG';
  if (!isTooBig) return thrown;
  const isStack = (thrown as Error).message.includes('call stack');
  const message = isStack ? 'stack overflow: the script nests too deeply' : 'not enough memory: a value is too large';
  return new MoonsieveError('LimitExceeded', message, { line: findScriptLine(), cause: thrown });
}

/** Runs `work` on a thread and its state, and turns what Lua throws into a MoonsieveError. */
function runOn<T>(thread: Thread, createState: () => ScriptRunState, work: () => T): T {
  const outer = running.thread;
  running.thread = thread;
  try {
    return withRunState(createState(), () => {
      try {
        return work();
      } catch (thrown) {
        throw translateError(thrown);
      }
    });
  } finally {
    running.thread = outer;
  }
}

/** Runs `work` with a new thread and new globals. */
function runIsolated<T>({ now, print, policy = {} }: ScriptSurroundings, work: () => T): T {
  return runOn(createThread(), () => createRunState(now, print, policy), work);
}

/** Runs a script from its first line. `afterTopLevel` is called before its entry function is. */
function runWhole(
  chunk: Chunk,
  surroundings: ScriptSurroundings & Pick<ScriptCall, 'trace'>,
  given: ScriptInput,
  afterTopLevel?: () => void,
): Json | undefined {
  const { trace, checkpoint } = surroundings;
  const { entry, input } = given;
  return runIsolated(surroundings, () => {
    if (trace?.line) traceLines(trace.line);
    else if (checkpoint) addCheckpoints(checkpoint);
    const value = fromJson(input.value, trace?.read && { path: [], read: trace.read });
    if (entry === undefined) return toJson(runTopLevel(chunk, given, [input.name, value]));
    runTopLevel(chunk, given);
    afterTopLevel?.();
    return toJson(callEntry(entry, input.name, value));
  });
}

/** Saves the state after the top level in the first run. A script whose state cannot be restored runs whole from then on. */
function createRunner(chunk: Chunk, surroundings: ScriptSurroundings): (input: ScriptInput) => Json | undefined {
  let isFirstRun = true;
  let saved: SavedState | undefined;
  let savedGlobals: JsonObject | undefined;
  function runEntry(from: SavedState, entry: string, { name, value }: ScriptInput['input']): Json | undefined {
    return runOn(
      from.openThread(),
      () => from.state,
      () => {
        if (surroundings.checkpoint) addCheckpoints(surroundings.checkpoint);
        return toJson(callEntry(entry, name, reuseInput(value)));
      },
    );
  }
  function save(): void {
    saved = SavedState.save(getRunState(), running.thread);
  }
  return (given) => {
    const { entry, input, globals, byteGlobals } = given;
    if (entry === undefined || byteGlobals) return runWhole(chunk, surroundings, given);
    if (globals !== savedGlobals) [saved, savedGlobals] = [undefined, globals];
    try {
      if (saved) return runEntry(saved, entry, input);
      return runWhole(chunk, surroundings, given, isFirstRun ? save : undefined);
    } finally {
      isFirstRun = false;
      if (!saved?.restore()) saved = undefined;
    }
  };
}

/** Compiles a script or a module, whose lines are numbered from after `lineOffset`. A syntax error is a LuaError. */
export function compileSource(lua: string, lineOffset = 0): Chunk {
  const source = toBytes(lua.replace(/^\ufeff/, ''));
  return runIsolated({ now: 0, print: () => {} }, () => compileChunk(source, CHUNK_NAME, 'script', lineOffset));
}

/** Compiles a script without running any of it. A syntax error is a LuaError with its line. */
export function compileScript(lua: string): CompiledScript {
  const chunk = compileSource(lua);
  return {
    run: (request) => runWhole(chunk, request, request),
    createRunner: (surroundings) => createRunner(chunk, surroundings),
    outline: () => buildOutline(chunk),
  };
}
