import type { FieldUses } from './field-uses.ts';
import {
  ANY_SCALAR,
  ANYTHING,
  type Closure,
  createTable,
  type Frame,
  filterValues,
  getOrCreate,
  Heap,
  NOTHING,
  UNKNOWN,
  unite,
  type Value,
  type Values,
} from './heap.ts';
import { callLibrary, type LibraryInputs, MAX_POSITIONS, repeatResult } from './lua-library.ts';
import type { Call, Expression, Local, LuaChunk, LuaFunction, Statement } from './lua-syntax.ts';

// Follows the objects that a script is given through its variables, tables and functions, without running it. It passes
// over every statement, in every branch, until no variable gains another possible value.

/** A script, and everything that it is given. */
export interface LuaProgram extends LibraryInputs {
  script: LuaChunk;
  modules: ReadonlyMap<string, LuaChunk>;
  /** The script finds its input in this global, and as the argument of `entryFunction`. */
  input: { name: string; values: Values };
  entryFunction?: string;
}

/** A script that needs more steps than this is given up, so that `check` always ends soon. */
const MAX_STEPS = 3_000_000;

/** The place of a call that is not in the script: by the engine, by `require`, or by code that cannot be followed. */
const OUTSIDE = {};

class TooComplex extends Error {}

const createClosure = (code: LuaFunction, parent?: Frame): Closure => ({
  type: 'closure',
  code,
  parent,
  frames: new Map(),
});

class LuaFlow {
  readonly #program: LuaProgram;
  readonly #heap: Heap;
  readonly #globals = new Map<string, Set<Value>>();
  readonly #chunks = new Map<LuaChunk, Closure>();
  readonly #moonsieve: Values = new Set([createTable()]);
  #pass = 0;
  #steps = 0;

  constructor(program: LuaProgram) {
    this.#program = program;
    this.#heap = new Heap();
    for (const name of filterValues(program.memberNames, 'schema').flatMap((node) => node.listFields())) {
      const member = program.constants.get(name) ?? this.#heap.getLibraryValue(`moonsieve.${name}`);
      this.#heap.write(this.#moonsieve, new Set([{ type: 'string', text: name, line: 0 }]), member);
    }
    for (const { assignedGlobals } of [program.script, ...program.modules.values()]) {
      for (const name of assignedGlobals) this.#globals.set(name, new Set());
    }
    this.#globals.set(program.input.name, new Set(program.input.values));
  }

  run(): FieldUses {
    const { script, input, entryFunction = '' } = this.#program;
    const heap = this.#heap;
    do {
      this.#pass++;
      heap.beginPass();
      this.#runChunk(script);
      this.#call(this.#globals.get(entryFunction) ?? NOTHING, [input.values], script);
      // Code that cannot be followed may call a function with anything, and put anything into a table.
      this.#call(new Set(filterValues(heap.escaped, 'closure')), repeatResult(ANYTHING), OUTSIDE);
      for (const table of filterValues(heap.escaped, 'table')) {
        heap.add(heap.escaped, heap.readAll(new Set([table])));
        heap.add(table.others, ANYTHING);
      }
    } while (heap.hasGrown);
    return heap.uses;
  }

  #runChunk(chunk: LuaChunk): Values {
    const closure = getOrCreate(this.#chunks, chunk, () => createClosure(chunk.main));
    return this.#callClosure(closure, [], OUTSIDE)[0] ?? NOTHING;
  }

  #require(name: string): Values {
    const { modules, memberNames } = this.#program;
    if (name === 'moonsieve') return unite([this.#moonsieve, memberNames]);
    const chunk = modules.get(name);
    return chunk ? this.#runChunk(chunk) : this.#heap.getLibraryValue(name);
  }

  #call(callees: Values, args: Values[], site: object): Values[] {
    const results = [...callees].map((callee): Values[] => {
      if (typeof callee === 'number') return [];
      if (callee.type === 'closure') return this.#callClosure(callee, args, site);
      if (callee.type === 'library') {
        return callLibrary(callee.name, args, {
          heap: this.#heap,
          inputs: this.#program,
          call: (inner, given) => this.#call(inner, given, site),
          require: (name) => this.#require(name),
        });
      }
      if (callee.type !== 'unknown' && callee.type !== 'table') return [];
      this.#heap.add(this.#heap.escaped, unite(args));
      return repeatResult(ANYTHING);
    });
    const count = Math.max(0, ...results.map(({ length }) => length));
    return Array.from({ length: count }, (_, at) => unite(results.map((result) => result[at] ?? NOTHING)));
  }

  #callClosure(closure: Closure, args: Values[], site: object): Values[] {
    const { parameters, body } = closure.code;
    const frame = getOrCreate(
      closure.frames,
      site,
      (): Frame => ({ closure, locals: new Map(), made: new Map(), varargs: [], results: [], lastPass: 0 }),
    );
    for (const [at, local] of parameters.entries()) this.#heap.add(this.#findLocal(local, frame), args[at] ?? []);
    this.#addByPosition(frame.varargs, args.slice(parameters.length));
    if (frame.lastPass < this.#pass) {
      frame.lastPass = this.#pass;
      for (const statement of body) this.#execute(statement, frame);
    }
    return frame.results;
  }

  #addByPosition(targets: Set<Value>[], list: Values[]): void {
    for (const [at, values] of list.slice(0, MAX_POSITIONS).entries()) {
      targets[at] ??= new Set();
      this.#heap.add(targets[at], values);
    }
  }

  #findLocal(local: Local, frame: Frame): Set<Value> {
    const { code, parent } = frame.closure;
    if (code !== local.owner && parent) return this.#findLocal(local, parent);
    return getOrCreate(frame.locals, local, () => new Set());
  }

  #execute(statement: Statement, frame: Frame): void {
    let list = this.#evaluateList(statement.values, frame);
    if (statement.type === 'return') this.#addByPosition(frame.results, list);
    if (statement.type === 'iterate')
      list = this.#call(list[0] ?? NOTHING, [list[1] ?? NOTHING, ANY_SCALAR], statement);
    for (const [at, target] of statement.targets.entries()) {
      const values = list[at] ?? NOTHING;
      if (target.type === 'local') this.#heap.add(this.#findLocal(target, frame), values);
      if (target.type === 'global') this.#heap.add(this.#globals.get(target.name) as Set<Value>, values);
      if (target.type === 'index') {
        this.#heap.write(this.#evaluate(target.target, frame), this.#evaluate(target.key, frame), values);
      }
    }
  }

  /** As in Lua, only the last expression of a list can give several values. */
  #evaluateList(expressions: Expression[], frame: Frame): Values[] {
    return expressions.flatMap((expression, at) =>
      at === expressions.length - 1 ? this.#evaluateAll(expression, frame) : [this.#evaluate(expression, frame)],
    );
  }

  #evaluate(expression: Expression, frame: Frame): Values {
    return this.#evaluateAll(expression, frame)[0] ?? NOTHING;
  }

  #evaluateAll(expression: Expression, frame: Frame): Values[] {
    if (this.#steps > MAX_STEPS) throw new TooComplex();
    let list: Values[] = frame.varargs;
    if (expression.type === 'call') list = this.#evaluateCall(expression, frame);
    else if (expression.type !== 'varargs') list = [this.#evaluateOne(expression, frame)];
    this.#steps += 1 + (list[0]?.size ?? 0);
    return list;
  }

  #evaluateCall(call: Call, frame: Frame): Values[] {
    const callees = this.#evaluate(call.callee, frame);
    const args = this.#evaluateList(call.args, frame);
    if (!call.method) return this.#call(callees, args, call);
    // The methods of anything but the script's own tables are those of strings, which are not followed.
    const tables = filterValues(callees, 'table');
    const methods = new Set(this.#heap.readField(new Set(tables), call.method.text));
    if (tables.length < callees.size) methods.add(UNKNOWN);
    return this.#call(methods, [callees, ...args], call);
  }

  #evaluateOne(expression: Exclude<Expression, { type: 'call' | 'varargs' }>, frame: Frame): Values {
    switch (expression.type) {
      case 'string':
        return new Set([expression]);
      case 'number':
        return new Set([expression.value]);
      case 'local':
        return this.#findLocal(expression, frame);
      case 'global':
        return this.#globals.get(expression.name) ?? this.#heap.getLibraryValue(expression.name);
      case 'index':
        return this.#heap.read(this.#evaluate(expression.target, frame), this.#evaluate(expression.key, frame));
      case 'function':
        return new Set([getOrCreate(frame.made, expression, () => createClosure(expression, frame))]);
      case 'table': {
        const table = new Set([getOrCreate(frame.made, expression, createTable)]);
        for (const [at, values] of this.#evaluateList(expression.items, frame).entries()) {
          this.#heap.write(table, new Set([at + 1]), values);
        }
        for (const [key, value] of expression.fields) {
          this.#heap.write(table, this.#evaluate(key, frame), this.#evaluate(value, frame));
        }
        return table;
      }
      default: {
        const operands = expression.operands.map((operand) => this.#evaluate(operand, frame));
        if (expression.type === 'scalar') return ANY_SCALAR;
        return unite(expression.type === 'or' ? operands : operands.slice(-1));
      }
    }
  }
}

/** Returns the names that a script and its modules use as keys, or undefined if the script is too complex to follow. */
export function findLuaFieldUses(program: LuaProgram): FieldUses | undefined {
  try {
    return new LuaFlow(program).run();
  } catch (error) {
    // A RangeError is a stack overflow, which a long chain of calls causes.
    if (error instanceof TooComplex || error instanceof RangeError) return undefined;
    throw error;
  }
}
