import { ANY_SCALAR, ANYTHING, filterValues, type Heap, NOTHING, type Table, unite, type Values } from './heap.ts';
import type { Literal } from './lua-syntax.ts';

// Says what the functions of Lua's library and of require("moonsieve") do with the values that they are given. A function
// that is not listed here may return anything.

/** The values that require("moonsieve") hands to a script. */
export interface LibraryInputs {
  /** Each is a list of the objects of one lookup. */
  lookups: ReadonlyMap<string, Values>;
  /** These two have only the names of the lookups, and of the module's members. */
  lookupNames: Values;
  memberNames: Values;
  podSpec: Values;
  /** This is a list of containers. */
  containers: Values;
  image: Values;
  /** These are its members that are not functions, such as `params`. */
  constants: ReadonlyMap<string, Values>;
}

interface LibraryContext {
  heap: Heap;
  inputs: LibraryInputs;
  call(callees: Values, args: Values[]): Values[];
  require(name: string): Values;
}

type Model = (args: [Values, Values, Values, ...Values[]], context: LibraryContext) => Values[];

/** Only this many results of a function, or extra arguments, are followed. */
export const MAX_POSITIONS = 8;

/** Stands for any number of results. */
export function repeatResult(values: Values): Values[] {
  return Array(MAX_POSITIONS).fill(values);
}

/** Applies `follow` to each literal among the values. Any other value may lead anywhere. */
function followLiterals(values: Values, follow: (literal: Literal) => Values): Values {
  const literals = filterValues(values, 'string');
  return unite([...literals.map(follow), literals.length < values.size ? ANYTHING : NOTHING]);
}

function readDottedPath(heap: Heap, start: Values, path: Literal, isIndirect: boolean): Values {
  // `ms.get` refuses such a path when it runs.
  if (/[[\]]|^\.|\.\.|\.$/.test(path.text)) return ANYTHING;
  return path.text.split('.').reduce((values, name, step) => {
    if (/^\d+$/.test(name)) return heap.readItems(values);
    const use = heap.uses.get(path, step, name);
    use.isIndirect &&= isIndirect;
    return heap.readField(values, name, use);
  }, start);
}

function readListedPath(heap: Heap, start: Values, { fields, others }: Table): Values {
  if (others.size > 0) return ANYTHING;
  let values = start;
  for (let step = 1; fields.has(step); step++) values = heap.read(values, fields.get(step) ?? NOTHING);
  return values;
}

const get: Model = ([start, paths, fallback], { heap }) => {
  const [dotted, listed] = [filterValues(paths, 'string'), filterValues(paths, 'table')];
  return [
    unite([
      fallback,
      ...dotted.map((path) => readDottedPath(heap, start, path, paths.size > 1)),
      ...listed.map((path) => readListedPath(heap, start, path)),
      dotted.length + listed.length < paths.size ? ANYTHING : NOTHING,
    ]),
  ];
};

const index: Model = ([table, key], { heap }) => [heap.read(table, key)];

const MODELS = new Map<string, Model>(
  Object.entries({
    assert: (args) => args,
    getResource: index,
    rawget: index,
    rawset([table, key, value], { heap }) {
      heap.write(table, key, value);
      return [table];
    },
    ipairs: ([list], { heap }) => [heap.getLibraryValue('ipairs.next'), list],
    'ipairs.next': ([list], { heap }) => [ANY_SCALAR, heap.readItems(list)],
    pairs: ([table], { heap }) => [heap.getLibraryValue('next'), table],
    next: ([table], { heap }) => [heap.readKeys(table), heap.readAll(table)],
    pcall: ([callee, ...args], context) => [NOTHING, ...context.call(callee, args)],
    require: ([name], context) => [followLiterals(name, ({ text }) => context.require(text))],
    select: ([, ...args]) => repeatResult(unite([...args, ANY_SCALAR])),
    setmetatable([table, metatable], { heap }) {
      heap.write(table, ANY_SCALAR, ANYTHING);
      heap.add(heap.escaped, unite([table, metatable]));
      return [table];
    },
    unpack: ([list], { heap }) => repeatResult(heap.readItems(list)),
    'table.insert'([list, second, third], { heap }) {
      heap.write(list, ANY_SCALAR, unite([second, third]));
      return [];
    },
    'table.remove': ([list], { heap }) => [heap.readItems(list)],
    'table.sort'([list, compare], context) {
      const items = context.heap.readItems(list);
      context.heap.write(list, ANY_SCALAR, items);
      context.call(compare, [items, items]);
      return [];
    },
    'moonsieve.get': get,
    'moonsieve.any'([list, test], context) {
      context.call(test, [context.heap.readItems(list)]);
      return [];
    },
    'moonsieve.condition': ([object], { heap }) => [
      heap.readItems(heap.readField(heap.readField(object, 'status'), 'conditions')),
    ],
    'moonsieve.podSpec': (_, { inputs }) => [inputs.podSpec],
    'moonsieve.containers': (_, { inputs }) => [inputs.containers],
    'moonsieve.image': (_, { inputs }) => [inputs.image],
    'moonsieve.lookup'([name], { heap, inputs: { lookups, lookupNames } }) {
      heap.read(lookupNames, name);
      const names = filterValues(name, 'string');
      if (names.length < name.size) return [unite(lookups.values())];
      return [unite(names.map(({ text }) => lookups.get(text) ?? NOTHING))];
    },
  } satisfies Record<string, Model>),
);

const RETURNS_SCALARS = /^(?:type|tostring|tonumber|table\.concat|math\.\w+|string\.(?!gmatch|gfind)\w+)$/;

/** Returns the results of a call of the library's function `name`. */
export function callLibrary(name: string, args: Values[], context: LibraryContext): Values[] {
  const [first = NOTHING, second = NOTHING, third = NOTHING, ...rest] = args;
  const model = MODELS.get(name);
  if (model) return model([first, second, third, ...rest], context);
  context.heap.add(context.heap.escaped, filterValues(unite(args), 'closure'));
  return repeatResult(RETURNS_SCALARS.test(name) ? ANY_SCALAR : ANYTHING);
}
