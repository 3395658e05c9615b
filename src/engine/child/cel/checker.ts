import { type CelEnv, type CelType, celError } from '@bufbuild/cel';
import type { Expr, Expr_Call, Expr_Comprehension } from '@bufbuild/cel-spec/cel/expr/syntax_pb.js';
import { compilePattern } from './strings.ts';

// The library checks no types. This refuses what cel-go's checker refuses, so that `size(x) != "3"` is no match.

/** The `parts` are the type of a list's items, of a map's keys and values, or of an optional's value. */
export interface Type {
  name: string;
  parts: Type[];
}

type Scope = ReadonlyMap<string, Type>;

const named = (name: string, ...parts: Type[]): Type => ({ name, parts });

const DYN = named('dyn');
const BOOL = named('bool');
const STRING = named('string');
/** The items of an empty list have this type, which gives way to any other. */
const UNKNOWN = named('_');

const TIMES = ['google.protobuf.Timestamp', 'google.protobuf.Duration'];
const NULLABLE = [...TIMES, 'optional'];
const TYPE_NAMES = ['int', 'uint', 'double', 'bool', 'string', 'bytes', 'list', 'map', 'null_type', 'type', ...TIMES];
const GLOBALS: Scope = new Map([...TYPE_NAMES.map((name) => [name, named('type')] as const), ['resource', DYN]]);

const CONSTANT_TYPES: Record<string, string> = {
  int64Value: 'int',
  uint64Value: 'uint',
  doubleValue: 'double',
  boolValue: 'bool',
  stringValue: 'string',
  bytesValue: 'bytes',
  nullValue: 'null_type',
};

export function describeType({ name, parts }: Type): string {
  return parts.length > 0 ? `${name}(${parts.map(describeType).join(', ')})` : name;
}

const isOpen = (type: Type): boolean => type.name === 'dyn' || type === UNKNOWN;

/** Returns the type that values of both types have, or undefined if the types cannot stand for each other. */
function unify(a: Type, b: Type): Type | undefined {
  if (a === UNKNOWN || b === UNKNOWN) return a === UNKNOWN ? b : a;
  if (a.name === 'dyn' || b.name === 'dyn') return DYN;
  if (a.name !== b.name) {
    const other = a.name === 'null_type' ? b : b.name === 'null_type' ? a : undefined;
    return other && NULLABLE.includes(other.name) ? a : undefined;
  }
  const parts = a.parts.map((part, at) => unify(part, b.parts[at] as Type));
  return parts.every((part) => part !== undefined) ? named(a.name, ...parts) : undefined;
}

function unifyItems(types: Type[]): Type {
  return types.reduce((all, type) => unify(all, type) ?? DYN, UNKNOWN);
}

function checkOptional(type: Type): Type | undefined {
  return isOpen(type) ? DYN : type.name === 'optional' ? type.parts[0] : undefined;
}

/** Returns the type that `item` shares with the items of a list, or with the keys of a map. */
function checkMembership(item: Type, all: Type): Type | undefined {
  if (isOpen(all)) return DYN;
  return all.name === 'list' || all.name === 'map' ? unify(item, all.parts[0] as Type) : undefined;
}

/** Without `key`, this checks the selection of a field. Whatever is read from an optional is optional. */
function checkAccess(from: Type, key?: Type, isOptional = false): Type | undefined {
  if (from.name === 'optional' || isOptional) {
    const found = checkAccess(checkOptional(from) ?? from, key);
    return found && named('optional', found);
  }
  if (isOpen(from)) return DYN;
  const [first, second] = from.parts as [Type, Type];
  if (from.name === 'map') return (!key || unify(key, first)) && second;
  return from.name === 'list' ? key && unify(key, named('int')) && first : undefined;
}

function checkIndex(from: Type, key: Type, isOptional: boolean): Type | undefined {
  if (key.name === 'null_type' || key.name === 'bytes') return undefined;
  // Where more than one of cel-go's overloads fits, it takes the result for dyn, though it is an optional.
  const mayBeListOrMap = isOpen(checkOptional(from) ?? from) && unify(key, named('int'));
  return isOpen(from) || mayBeListOrMap ? DYN : checkAccess(from, key, isOptional);
}

/** The functions whose result depends on the types of their arguments. A method is given its target first. */
const GENERIC = new Map<string, (a: Type, b: Type, c: Type) => Type | undefined>([
  ['_==_/2', (a, b) => unify(a, b) && BOOL],
  ['_!=_/2', (a, b) => unify(a, b) && BOOL],
  ['_?_:_/3', (condition, a, b) => unify(condition, BOOL) && unify(a, b)],
  ['@not_strictly_false/1', () => BOOL],
  ['_ in _/2', (item, all) => checkMembership(item, all) && BOOL],
  ['_._/2', (from) => checkAccess(from)],
  ['_.?_/2', (from) => checkAccess(from, undefined, true)],
  ['@has/2', (from) => checkAccess(from) && BOOL],
  ['@index/2', (from, key) => checkIndex(from, key, false)],
  ['@optionalIndex/2', (from, key) => checkIndex(from, key, true)],
  ['@map/2', (keys, values) => named('map', ...keys.parts, ...values.parts)],
  ['@newList/0', () => named('list', UNKNOWN)],
  ['@append/2', (_list, item) => named('list', item)],
  ['optional.of/1', (value) => named('optional', value)],
  ['optional.none/0', () => named('optional', UNKNOWN)],
  ['.hasValue/0', (optional) => checkOptional(optional) && BOOL],
  ['.value/0', checkOptional],
  ['.join/0', (list) => unify(list, named('list', STRING)) && STRING],
  ['.join/1', (list, separator) => unify(list, named('list', STRING)) && unify(separator, STRING) && STRING],
]);

function toType(type: CelType): Type {
  if (type.kind === 'list') return named('list', toType(type.element));
  return type.kind === 'map' ? named('map', toType(type.key), toType(type.value)) : named(type.name);
}

/** Where more than one overload fits, the choice is made at run time. */
function checkOverloads(env: CelEnv, call: Expr_Call, types: Type[]): Type | undefined {
  const results = [...(env.funcs.find(call.function) ?? [])]
    .filter((overload) => {
      const wanted = overload.target ? [overload.target, ...overload.arguments] : overload.arguments;
      const hasShape = !overload.target === !call.target && wanted.length === types.length;
      return hasShape && wanted.every((type, at) => unify(toType(type), types[at] as Type));
    })
    .map(({ result }) => toType(result));
  return results.length > 0 ? unifyItems(results) : undefined;
}

function resolveCall(env: CelEnv, call: Expr_Call, types: Type[]): Type | undefined {
  const name = call.function;
  const [a, b, c] = types as [Type, Type, Type];
  if (name === '_&&_' || name === '_||_') return types.every((type) => unify(type, BOOL)) ? BOOL : undefined;
  if (name === '_+_' && (a.name === 'list' || b.name === 'list')) return isOpen(a) ? b : isOpen(b) ? a : unify(a, b);
  const generic = GENERIC.get(`${call.target ? '.' : ''}${name}/${call.args.length}`);
  return generic ? generic(a, b, c) : checkOverloads(env, call, types);
}

/** Compiles the pattern of a `matches` if it is written out, so that a bad one fails before any object is judged. */
function checkPattern({ id, exprKind }: Expr): void {
  if (exprKind.case !== 'constExpr' || exprKind.value.constantKind.case !== 'stringValue') return;
  try {
    compilePattern(exprKind.value.constantKind.value);
  } catch (error) {
    throw celError(error, id);
  }
}

/** Spells a call as a rule would, with the types in place of the arguments. */
function describeCall({ function: name, target }: Expr_Call, types: string[]): string {
  const [first, ...rest] = types;
  if (target) return `${first}.${name}(${rest.join(', ')})`;
  if (/^(?:_\.\??_|@has)$/.test(name)) return `${first}.field`;
  if (/^@\w*index$/i.test(name)) return `${first}[${rest.join()}]`;
  const operator = /^_([^_]+)_$/.exec(name)?.[1]?.trim();
  return operator ? types.join(` ${operator} `) : `${name}(${types.join(', ')})`;
}

function checkCall(env: CelEnv, id: bigint, call: Expr_Call, scope: Scope): Type {
  const { function: name, target, args } = call;
  const types = (target ? [target, ...args] : args).map((arg) => checkTypes(env, arg, scope));
  const result = resolveCall(env, call, types);
  if (!result) throw celError(`found no matching overload for '${describeCall(call, types.map(describeType))}'`, id);
  if (name === 'matches') checkPattern(args.at(-1) as Expr);
  return result;
}

function checkLoop(env: CelEnv, id: bigint, loop: Expr_Comprehension, scope: Scope): Type {
  const range = checkTypes(env, loop.iterRange as Expr, scope);
  const item = checkMembership(UNKNOWN, range);
  if (!item) throw celError(`a macro needs a list or a map, but this is ${describeType(range)}`, id);
  const start = checkTypes(env, loop.accuInit as Expr, scope);
  const step = checkTypes(env, loop.loopStep as Expr, new Map(scope).set(loop.accuVar, start).set(loop.iterVar, item));
  return checkTypes(env, loop.result as Expr, new Map(scope).set(loop.accuVar, step));
}

/** Returns the type of an expression. Throws the library's error, with the offset of the fault as its `exprId`. */
export function checkTypes(env: CelEnv, { id, exprKind }: Expr, scope = GLOBALS): Type {
  switch (exprKind.case) {
    case 'constExpr':
      return named(CONSTANT_TYPES[exprKind.value.constantKind.case ?? ''] as string);
    case 'identExpr': {
      const type = scope.get(exprKind.value.name);
      if (!type) throw celError(`Unknown variable: ${exprKind.value.name}`, id);
      return type;
    }
    case 'listExpr':
      return named('list', unifyItems(exprKind.value.elements.map((item) => checkTypes(env, item, scope))));
    case 'callExpr':
      return checkCall(env, id, exprKind.value, scope);
    case 'comprehensionExpr':
      return checkLoop(env, id, exprKind.value, scope);
    default:
      throw celError('the parser builds no such expression', id);
  }
}
