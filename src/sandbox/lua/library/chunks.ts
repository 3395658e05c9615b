import type { Bytes } from '../bytes.ts';
import { Fault } from '../fault.ts';
import { type Closure, isFunction, Table, type Value } from '../value.ts';
import { call } from '../vm/calls.ts';
import { closureAtLevel, environmentOf, setEnvironment } from '../vm/environments.ts';
import { instantiate, parse } from '../vm/parser.ts';
import { raise } from '../vm/threads.ts';
import { type Arguments, asString, library } from './arguments.ts';
import { realm } from './realm.ts';

/** What gopher-lua calls a script in the errors that `pcall` catches. */
export const CHUNK_NAME = '<string>';

function loadText(source: Bytes, name: Bytes): Value | Value[] {
  try {
    return instantiate(parse(source, name, 'loaded'), realm().globals);
  } catch (error) {
    if (!(error instanceof Fault)) throw error;
    return [undefined, `${name}:${error.line}: ${asString(error.value)}`];
  }
}

function load(args: Arguments): Value | Value[] {
  const reader = args.function(1);
  let source = '';
  for (let [piece] = call(reader, []); piece !== undefined && piece !== ''; [piece] = call(reader, [])) {
    if (asString(piece) === undefined) return [undefined, 'reader function must return a string'];
    source += asString(piece);
  }
  return loadText(source, args.string(2, '?'));
}

/** The Lua function that the first argument names, itself or by its level. */
function target(args: Arguments): Closure | undefined {
  const value = args.at(1);
  if (isFunction(value)) return value.body ? undefined : value;
  return closureAtLevel(args.integer(1, 1));
}

function module(args: Arguments): Value[] {
  const name = args.string(1);
  const { globals, loaded } = realm();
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
  setEnvironment(closureAtLevel(1) ?? raise('module must be called from a Lua function'), table);
  for (const option of args.values.slice(1)) call(option, [table]);
  return [];
}

/** Compiling text, and the environments that functions run in. */
export const CHUNKS = library({
  getfenv: (args) => {
    const closure = target(args);
    return (closure && environmentOf(closure)) ?? realm().globals;
  },
  load,
  loadstring: (args) => loadText(args.string(1), args.string(2, CHUNK_NAME)),
  module,
  setfenv: (args) => {
    const closure = target(args) ?? raise('cannot change the environment of given object');
    setEnvironment(closure, args.table(2));
    return closure;
  },
});
