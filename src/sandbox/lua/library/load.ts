import { Table } from '../table.ts';
import { type Bytes, type Closure, isFunction, LuaException, type LuaValue } from '../value.ts';
import { call } from '../vm/calls.ts';
import { raise } from '../vm/errors.ts';
import { compileChunk, findClosureAtLevel, getEnvironment, instantiate, setEnvironment } from '../vm/parser.ts';
import { type Arguments, coerceToString, defineLibrary } from './arguments.ts';
import { getRunState } from './run-state.ts';

// Implements the Lua 5.1 functions that compile text (`load` and `loadstring`) and that change where a function finds
// its globals (`getfenv`, `setfenv` and `module`). None of them can read a file.

/** gopher-lua calls a script by this name in the errors that `pcall` catches. */
export const CHUNK_NAME = '<string>';

function loadText(source: Bytes, name: Bytes): LuaValue | LuaValue[] {
  try {
    return instantiate(compileChunk(source, name, 'loaded'), getRunState().globals);
  } catch (error) {
    if (!(error instanceof LuaException)) throw error;
    return [undefined, `${name}:${error.line}: ${coerceToString(error.value)}`];
  }
}

function load(args: Arguments): LuaValue | LuaValue[] {
  const reader = args.function(1);
  let source = '';
  for (let [piece] = call(reader, []); piece !== undefined && piece !== ''; [piece] = call(reader, [])) {
    if (coerceToString(piece) === undefined) return [undefined, 'reader function must return a string'];
    source += coerceToString(piece);
  }
  return loadText(source, args.string(2, '?'));
}

/** Returns the Lua function that the first argument gives, either directly or by its level on the call stack. */
function findTargetFunction(args: Arguments): Closure | undefined {
  const value = args.at(1);
  if (isFunction(value)) return value.body ? undefined : value;
  return findClosureAtLevel(args.integer(1, 1));
}

function changeEnvironment(closure: Closure, environment: Table): void {
  getRunState().hasChangedEnvironment = true;
  setEnvironment(closure, environment);
}

function module(args: Arguments): LuaValue[] {
  const name = args.string(1);
  const { globals, loaded } = getRunState();
  const table = name.split('.').reduce((outer, part) => {
    const inner = outer.get(part) ?? new Table();
    if (!(inner instanceof Table)) raise(`name conflict for module: ${name}`);
    outer.set(part, inner);
    return inner;
  }, globals);
  loaded.set(name, table);
  table.set('_M', table);
  table.set('_NAME', name);
  table.set('_PACKAGE', name.slice(0, name.lastIndexOf('.') + 1));
  changeEnvironment(findClosureAtLevel(1) ?? raise('module must be called from a Lua function'), table);
  for (const option of args.values.slice(1)) call(option, [table]);
  return [];
}

export const LOAD_FUNCTIONS = defineLibrary({
  getfenv: (args) => {
    const closure = findTargetFunction(args);
    return (closure && getEnvironment(closure)) ?? getRunState().globals;
  },
  load,
  loadstring: (args) => loadText(args.string(1), args.string(2, CHUNK_NAME)),
  module,
  setfenv: (args) => {
    const closure = findTargetFunction(args) ?? raise('cannot change the environment of given object');
    changeEnvironment(closure, args.table(2));
    return closure;
  },
});
