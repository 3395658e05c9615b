import { MoonsieveError } from '../model/errors.ts';
import type { Json, JsonObject } from '../model/json.ts';
import { toBytes, toText } from './lua/bytes.ts';
import { Fault } from './lua/fault.ts';
import { fromJson, type Path, toJson } from './lua/json.ts';
import { asString } from './lua/library/arguments.ts';
import { tostring } from './lua/library/base.ts';
import { CHUNK_NAME } from './lua/library/chunks.ts';
import { GLOBAL_NAMES, newRealm } from './lua/library/globals.ts';
import { inRealm, realm } from './lua/library/realm.ts';
import { isFunction, Table, typeOf, type Value } from './lua/value.ts';
import { call, protectedCall } from './lua/vm/calls.ts';
import { metatableOf } from './lua/vm/operators.ts';
import { type Outline, outlineOf, traceLines } from './lua/vm/outline.ts';
import { type Chunk, instantiate, parse } from './lua/vm/parser.ts';
import { newThread, running, scriptLine } from './lua/vm/threads.ts';

export interface Trace {
  /** Called as the script comes to each of its `outline().lines` from another. */
  line?: (line: number) => void;
  /** Called for each field of the input that is read, absent ones too. Array indexes are the JSON's, from 0. */
  read?: (path: Path, value: Json | undefined) => void;
}

export interface ScriptCall {
  /** The function to call once the chunk has run. Without it, the chunk sees the input and its last value is the result. */
  entry?: string;
  /** Both a global and the entry's first argument. It is never changed. */
  input: { name: string; value: Json };
  /** Set before the chunk runs. */
  globals?: JsonObject;
  /** The run's one clock reading, in milliseconds since 1970. */
  now: number;
  /** Gets each `print` as one line, without the line break. */
  print: (text: string) => void;
  trace?: Trace;
}

export interface CompiledScript {
  /** Nothing that one run does is visible in another. Throws LuaError or LimitExceeded, with the script's line if there is one. */
  run(call: ScriptCall): Json | undefined;
  outline(): Outline;
}

/** The globals that every script starts with. */
export const PROVIDED_GLOBALS: ReadonlySet<string> = new Set(GLOBAL_NAMES);

const POSITIONS = new RegExp(`^(?:${CHUNK_NAME}:\\d+: )+`);

function execute(chunk: Chunk, { entry, input, globals: extras, trace }: ScriptCall): Value {
  const { globals } = realm();
  if (trace?.line) traceLines(chunk, trace.line);
  const value = fromJson(input.value, trace?.read && { path: [], read: trace.read });
  if (extras) for (const [name, extra] of Object.entries(extras)) globals.set(toBytes(name), fromJson(extra));
  if (entry === undefined) globals.set(input.name, value);
  const results = call(instantiate(chunk, globals), []);
  if (entry === undefined) return results.at(-1);

  globals.set(input.name, value);
  const callee = globals.get(entry);
  if (!isFunction(callee)) {
    throw new MoonsieveError(
      'LuaError',
      `the script must define a global function ${entry}, but that is ${typeOf(callee)}`,
    );
  }
  return call(callee, [value])[0];
}

function describe(value: Value): string {
  const shown =
    metatableOf(value)?.get('__tostring') && protectedCall({ type: 'function', body: () => tostring(value) }, []);
  const text = Array.isArray(shown) ? shown[0] : value instanceof Table ? value.get('message') : value;
  return toText(asString(text) ?? `the script raised a ${typeOf(value)} value as an error`).replace(POSITIONS, '');
}

function explain(thrown: unknown): unknown {
  if (thrown instanceof Fault) return new MoonsieveError('LuaError', describe(thrown.value), { line: thrown.line });
  const isTooBig = thrown instanceof RangeError || (thrown as NodeJS.ErrnoException).code === 'ERR_STRING_TOO_LONG';
  if (!isTooBig) return thrown;
  const isStack = (thrown as Error).message.includes('call stack');
  const message = isStack ? 'stack overflow: the script nests too deeply' : 'not enough memory: a value is too large';
  return new MoonsieveError('LimitExceeded', message, { line: scriptLine(), cause: thrown });
}

function isolated<T>(now: number, print: (text: string) => void, work: () => T): T {
  const outer = running.thread;
  running.thread = newThread();
  try {
    return inRealm(newRealm(now, print), () => {
      try {
        return work();
      } catch (thrown) {
        throw explain(thrown);
      }
    });
  } finally {
    running.thread = outer;
  }
}

/** Compiles a script without running any of it. A syntax error is a LuaError with its line. */
export function compile(lua: string): CompiledScript {
  const chunk = isolated(
    0,
    () => {},
    () => parse(toBytes(lua.replace(/^\ufeff/, '')), CHUNK_NAME, 'script'),
  );
  return {
    run: (request) => isolated(request.now, request.print, () => toJson(execute(chunk, request))),
    outline: () => outlineOf(chunk),
  };
}
