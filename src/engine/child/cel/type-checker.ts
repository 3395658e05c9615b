import { type CelEnv, type CelType, celError } from '@bufbuild/cel';
import type { Expr, Expr_Call, Expr_Comprehension } from '@bufbuild/cel-spec/cel/expr/syntax_pb.js';
import { compilePattern } from './strings.ts';

// A type checker for CEL, since @bufbuild/cel has none. It refuses what cel-go's checker refuses, so that a mistake
// such as `size(x) != "3"` is an error, and does not match every object.

/**
 * The type of an expression. The `parts` are the types of a list's items, a map's keys and values, or an optional's
 * value.
 */
export interface StaticType {
  name: string;
  parts: StaticType[];
}

type Scope = ReadonlyMap<string, StaticType>;

const makeType = (name: string, ...parts: StaticType[]): StaticType => ({ name, parts });

const DYN = makeType('dyn');
const BOOL = makeType('bool');
const STRING = makeType('string');
/** The items of an empty list have this type, which gives way to any other. */
const UNKNOWN = makeType('_');

const TIMES = ['google.protobuf.Timestamp', 'google.protobuf.Duration'];
const NULLABLE = [...TIMES, 'optional'];
const TYPE_NAMES = ['int', 'uint', 'double', 'bool', 'string', 'bytes', 'list', 'map', 'null_type', 'type', ...TIMES];
const GLOBALS: Scope = new Map([...TYPE_NAMES.map((name) => [name, makeType('type')] as const), ['resource', DYN]]);

const CONSTANT_TYPES: Record<string, string> = {
  int64Value: 'int',
  uint64Value: 'uint',
  doubleValue: 'double',
  boolValue: 'bool',
  stringValue: 'string',
  bytesValue: 'bytes',
  nullValue: 'null_type',
};

export function describeType({ name, parts }: StaticType): string {
  return parts.length > 0 ? `${name}(${parts.map(describeType).join(', ')})` : name;
}

const isDynamic = (type: StaticType): boolean => type.name === 'dyn' || type === UNKNOWN;

/** Returns the type that values of both types have, or undefined if the types cannot stand for each other. */
function unify(a: StaticType, b: StaticType): StaticType | undefined {
  if (a === UNKNOWN || b === UNKNOWN) return a === UNKNOWN ? b : a;
  if (a.name === 'dyn' || b.name === 'dyn') return DYN;
  if (a.name !== b.name) {
    const other = a.name === 'null_type' ? b : b.name === 'null_type' ? a : undefined;
    return other && NULLABLE.includes(other.name) ? a : undefined;
  }
  const parts = a.parts.map((part, at) => unify(part, b.parts[at] as StaticType));
  return parts.every((part) => part !== undefined) ? makeType(a.name, ...parts) : undefined;
}

function unifyItems(types: StaticType[]): StaticType {
  return types.reduce((all, type) => unify(all, type) ?? DYN, UNKNOWN);
}

/** Returns the type of an optional's value, or undefined if the type cannot be an optional. */
function checkOptional(type: StaticType): StaticType | undefined {
  return isDynamic(type) ? DYN : type.name === 'optional' ? type.parts[0] : undefined;
}

/** Returns the type that `item` shares with the items of a list, or with the keys of a map. */
function checkMembership(item: StaticType, all: StaticType): StaticType | undefined {
  if (isDynamic(all)) return DYN;
  return all.name === 'list' || all.name === 'map' ? unify(item, all.parts[0] as StaticType) : undefined;
}

/**
 * Returns the type of `from[key]`, or of a field if there is no `key`. Whatever is read from an optional is optional.
 */
function checkAccess(from: StaticType, key?: StaticType, isOptional = false): StaticType | undefined {
  if (from.name === 'optional' || isOptional) {
    const found = checkAccess(checkOptional(from) ?? from, key);
    return found && makeType('optional', found);
  }
  if (isDynamic(from)) return DYN;
  const [first, second] = from.parts as [StaticType, StaticType];
  if (from.name === 'map') return (!key || unify(key, first)) && second;
  return from.name === 'list' ? key && unify(key, makeType('int')) && first : undefined;
}

function checkIndex(from: StaticType, key: StaticType, isOptional: boolean): StaticType | undefined {
  if (key.name === 'null_type' || key.name === 'bytes') return undefined;
  // If more than one of cel-go's overloads fits, it gives the result the type dyn, even if the result is an optional.
  const mayBeListOrMap = isDynamic(checkOptional(from) ?? from) && unify(key, makeType('int'));
  return isDynamic(from) || mayBeListOrMap ? DYN : checkAccess(from, key, isOptional);
}

/**
 * The result types of the functions that depend on their arguments' types. A key is `name/argument count`, with a
 * leading dot for a method, whose target is passed first. The result is undefined if the types do not fit.
 */
const GENERIC_FUNCTIONS = new Map<string, (a: StaticType, b: StaticType, c: StaticType) => StaticType | undefined>([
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
  ['@map/2', (keys, values) => makeType('map', ...keys.parts, ...values.parts)],
  ['@newList/0', () => makeType('list', UNKNOWN)],
  ['@append/2', (_list, item) => makeType('list', item)],
  ['optional.of/1', (value) => makeType('optional', value)],
  ['optional.none/0', () => makeType('optional', UNKNOWN)],
  ['.hasValue/0', (optional) => checkOptional(optional) && BOOL],
  ['.value/0', checkOptional],
  ['.join/0', (list) => unify(list, makeType('list', STRING)) && STRING],
  ['.join/1', (list, separator) => unify(list, makeType('list', STRING)) && unify(separator, STRING) && STRING],
]);

function toType(type: CelType): StaticType {
  if (type.kind === 'list') return makeType('list', toType(type.element));
  return type.kind === 'map' ? makeType('map', toType(type.key), toType(type.value)) : makeType(type.name);
}

/** Returns the result type of the overloads that fit. If there are several, one is chosen at run time. */
function checkOverloads(env: CelEnv, call: Expr_Call, types: StaticType[]): StaticType | undefined {
  const results = [...(env.funcs.find(call.function) ?? [])]
    .filter((overload) => {
      const parameters = overload.target ? [overload.target, ...overload.arguments] : overload.arguments;
      const hasShape = !overload.target === !call.target && parameters.length === types.length;
      return hasShape && parameters.every((type, at) => unify(toType(type), types[at] as StaticType));
    })
    .map(({ result }) => toType(result));
  return results.length > 0 ? unifyItems(results) : undefined;
}

function resolveCall(env: CelEnv, call: Expr_Call, types: StaticType[]): StaticType | undefined {
  const name = call.function;
  const [a, b, c] = types as [StaticType, StaticType, StaticType];
  if (name === '_&&_' || name === '_||_') return types.every((type) => unify(type, BOOL)) ? BOOL : undefined;
  if (name === '_+_' && (a.name === 'list' || b.name === 'list'))
    return isDynamic(a) ? b : isDynamic(b) ? a : unify(a, b);
  const generic = GENERIC_FUNCTIONS.get(`${call.target ? '.' : ''}${name}/${call.args.length}`);
  return generic ? generic(a, b, c) : checkOverloads(env, call, types);
}

/** Compiles the pattern of a `matches` if it is a literal, so that a bad one fails before any object is evaluated. */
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

function checkCall(env: CelEnv, id: bigint, call: Expr_Call, scope: Scope): StaticType {
  const { function: name, target, args } = call;
  const types = (target ? [target, ...args] : args).map((arg) => checkTypes(env, arg, scope));
  const result = resolveCall(env, call, types);
  if (!result) throw celError(`found no matching overload for '${describeCall(call, types.map(describeType))}'`, id);
  if (name === 'matches') checkPattern(args.at(-1) as Expr);
  return result;
}

function checkLoop(env: CelEnv, id: bigint, loop: Expr_Comprehension, scope: Scope): StaticType {
  const range = checkTypes(env, loop.iterRange as Expr, scope);
  const item = checkMembership(UNKNOWN, range);
  if (!item) throw celError(`a macro needs a list or a map, but this is ${describeType(range)}`, id);
  const start = checkTypes(env, loop.accuInit as Expr, scope);
  const step = checkTypes(env, loop.loopStep as Expr, new Map(scope).set(loop.accuVar, start).set(loop.iterVar, item));
  return checkTypes(env, loop.result as Expr, new Map(scope).set(loop.accuVar, step));
}

/** Returns the type of an expression. Throws the library's error, with the offset of the fault as its `exprId`. */
export function checkTypes(env: CelEnv, { id, exprKind }: Expr, scope = GLOBALS): StaticType {
  switch (exprKind.case) {
    case 'constExpr':
      return makeType(CONSTANT_TYPES[exprKind.value.constantKind.case ?? ''] as string);
    case 'identExpr': {
      const type = scope.get(exprKind.value.name);
      if (!type) throw celError(`Unknown variable: ${exprKind.value.name}`, id);
      return type;
    }
    case 'listExpr':
      return makeType('list', unifyItems(exprKind.value.elements.map((item) => checkTypes(env, item, scope))));
    case 'callExpr':
      return checkCall(env, id, exprKind.value, scope);
    case 'comprehensionExpr':
      return checkLoop(env, id, exprKind.value, scope);
    default:
      throw celError('the parser builds no such expression', id);
  }
}
