import { type Token, tokenize } from '../../../sandbox/lua/tokens.ts';
import { toBytes, toText } from '../../../sandbox/lua/value.ts';

// Parses a Lua script that is known to compile into a tree that shows only how values flow. Conditions and the order of
// statements are left out, because any branch may run. Each name is resolved to the local that it stands for.

/** A string in the script's text, or a name that stands for one, as in `a.name` and `{name = 1}`. */
export interface Literal {
  type: 'string';
  text: string;
  line: number;
}

export interface Local {
  type: 'local';
  owner: LuaFunction;
}

export interface LuaFunction {
  type: 'function';
  parameters: Local[];
  body: Statement[];
}

export interface Call {
  type: 'call';
  /** In `a:b()` this is `a`, and `method` is `b`. */
  callee: Expression;
  method?: Literal;
  args: Expression[];
}

export type Expression =
  | Literal
  | Local
  | LuaFunction
  | Call
  | { type: 'number'; value: number }
  | { type: 'global'; name: string }
  | { type: 'varargs' }
  | { type: 'index'; target: Expression; key: Expression }
  | { type: 'table'; items: Expression[]; fields: [key: Expression, value: Expression][] }
  /** `and` has the value of its last operand, `or` that of any, and `scalar` is never a table or a function. */
  | { type: 'and' | 'or' | 'scalar'; operands: Expression[] };

/** `iterate` is a generic `for`. A condition or a call is an `assign` without targets. */
export interface Statement {
  type: 'assign' | 'iterate' | 'return';
  targets: Expression[];
  values: Expression[];
}

export interface LuaChunk {
  main: LuaFunction;
  literals: Literal[];
  assignedGlobals: Set<string>;
}

const BLOCK_ENDS = ['end', 'else', 'elseif', 'until', '<eof>'];
const UNARY_OPERATORS = ['not', '-', '#'];
const SCALAR_OPERATORS = ['+', '-', '*', '/', '%', '^', '..', '<', '<=', '>', '>=', '==', '~='];

class Parser {
  readonly chunk: LuaChunk = {
    main: { type: 'function', parameters: [], body: [] },
    literals: [],
    assignedGlobals: new Set(),
  };
  readonly #tokens: Token[];
  #at = 0;
  #function = this.chunk.main;
  #scopes: Map<string, Local>[] = [];

  constructor(lua: string) {
    this.#tokens = tokenize(toBytes(lua.replace(/^\ufeff/, '')));
    this.#readBlock();
  }

  #sees(...kinds: string[]): boolean {
    return kinds.includes(this.#tokens[this.#at]?.kind ?? '<eof>');
  }

  #take(): Token {
    const token = this.#tokens[this.#at++];
    if (!token) throw new Error('read past the end of a Lua script');
    return token;
  }

  #accept(...kinds: string[]): boolean {
    return this.#sees(...kinds) && Boolean(this.#take());
  }

  #readList<T>(read: () => T, ...separators: string[]): T[] {
    const list = [read()];
    while (this.#accept(...separators)) list.push(read());
    return list;
  }

  #emit(type: Statement['type'], targets: Expression[], values: Expression[]): void {
    for (const target of targets) if (target.type === 'global') this.chunk.assignedGlobals.add(target.name);
    this.#function.body.push({ type, targets, values });
  }

  #declare(name: string): Local {
    const local: Local = { type: 'local', owner: this.#function };
    this.#scopes.at(-1)?.set(name, local);
    return local;
  }

  /** Reads up to the token that ends the block. `begin` declares the names that are local to it. */
  #readBlock(begin?: () => void): void {
    this.#scopes.push(new Map());
    begin?.();
    while (!this.#sees(...BLOCK_ENDS)) this.#readStatement();
    // The condition of `repeat` sees the block's locals.
    if (this.#accept('until')) this.#emit('assign', [], this.#readExpressions());
    this.#scopes.pop();
  }

  /** Reads the keyword that opens a block, the block, and its `end` if it has one. */
  #readBody(begin?: () => void): void {
    this.#take();
    this.#readBlock(begin);
    this.#accept('end');
  }

  #readStatement(): void {
    if (this.#accept(';', 'break')) return;
    if (this.#accept('goto')) this.#at += 1;
    else if (this.#accept('::')) this.#at += 2;
    else if (this.#accept('repeat')) this.#readBlock();
    else if (this.#sees('do')) this.#readBody();
    else if (this.#sees('if', 'while')) this.#readBranches();
    else if (this.#accept('for')) this.#readLoop();
    else if (this.#accept('local')) this.#readLocal();
    else if (this.#accept('function')) this.#readFunctionStatement();
    else if (this.#accept('return')) {
      this.#emit('return', [], this.#sees(';', ...BLOCK_ENDS) ? [] : this.#readExpressions());
    } else {
      const first = this.#readList(() => this.#readSuffixed(), ',');
      if (this.#accept('=')) this.#emit('assign', first, this.#readExpressions());
      else this.#emit('assign', [], first);
    }
  }

  #readBranches(): void {
    while (!this.#accept('end')) {
      if (this.#take().kind !== 'else') {
        this.#emit('assign', [], this.#readExpressions());
        this.#take();
      }
      this.#readBlock();
    }
  }

  #readLoop(): void {
    const names = this.#readList(() => this.#take().text, ',');
    const isNumeric = this.#take().kind === '=';
    const values = this.#readExpressions();
    this.#readBody(() => {
      const locals = names.map((name) => this.#declare(name));
      if (isNumeric) this.#emit('assign', locals, [{ type: 'scalar', operands: values }]);
      else this.#emit('iterate', locals, values);
    });
  }

  #readLocal(): void {
    if (this.#accept('function')) {
      this.#emit('assign', [this.#declare(this.#take().text)], [this.#readFunction([])]);
      return;
    }
    const names = this.#readList(() => this.#take().text, ',');
    const values = this.#accept('=') ? this.#readExpressions() : [];
    const locals = names.map((name) => this.#declare(name));
    this.#emit('assign', locals, values);
  }

  #readFunctionStatement(): void {
    let target = this.#readName();
    while (this.#accept('.')) target = { type: 'index', target, key: this.#readLiteral() };
    const isMethod = this.#accept(':');
    if (isMethod) target = { type: 'index', target, key: this.#readLiteral() };
    this.#emit('assign', [target], [this.#readFunction(isMethod ? ['self'] : [])]);
  }

  #readFunction(names: string[]): LuaFunction {
    const outer = this.#function;
    const inner: LuaFunction = { type: 'function', parameters: [], body: [] };
    for (; !this.#sees(')'); this.#at++) if (this.#sees('<name>')) names.push(this.#tokens[this.#at]?.text ?? '');
    this.#function = inner;
    this.#readBody(() => inner.parameters.push(...names.map((name) => this.#declare(name))));
    this.#function = outer;
    return inner;
  }

  #readLiteral(): Literal {
    const { text, line } = this.#take();
    const literal: Literal = { type: 'string', text: toText(text), line };
    this.chunk.literals.push(literal);
    return literal;
  }

  #readName(): Expression {
    const name = this.#take().text;
    return this.#scopes.findLast((scope) => scope.has(name))?.get(name) ?? { type: 'global', name };
  }

  #readExpressions(): Expression[] {
    return this.#readList(() => this.#readExpression(), ',');
  }

  #readExpression(): Expression {
    const join = (type: 'and' | 'or' | 'scalar', read: () => Expression, ...operators: string[]): Expression => {
      const operands = this.#readList(read, ...operators);
      return operands.length === 1 ? (operands[0] as Expression) : { type, operands };
    };
    const readScalar = (): Expression => join('scalar', () => this.#readOperand(), ...SCALAR_OPERATORS);
    return join('or', () => join('and', readScalar, 'and'), 'or');
  }

  #readOperand(): Expression {
    if (this.#accept(...UNARY_OPERATORS)) return { type: 'scalar', operands: [this.#readOperand()] };
    if (this.#accept('nil', 'true', 'false')) return { type: 'or', operands: [] };
    if (this.#accept('...')) return { type: 'varargs' };
    if (this.#accept('function')) return this.#readFunction([]);
    if (this.#sees('<number>')) return { type: 'number', value: Number(this.#take().source) };
    if (this.#sees('<string>')) return this.#readLiteral();
    return this.#accept('{') ? this.#readTable() : this.#readSuffixed();
  }

  /** Reads an expression and the bracket that closes it. */
  #readEnclosed(): Expression {
    const expression = this.#readExpression();
    this.#take();
    return expression;
  }

  #readTable(): Expression {
    const table: Expression = { type: 'table', items: [], fields: [] };
    while (!this.#accept('}')) {
      const isNamed = this.#sees('<name>') && this.#tokens[this.#at + 1]?.kind === '=';
      const key = isNamed ? this.#readLiteral() : this.#accept('[') && this.#readEnclosed();
      if (key && this.#accept('=')) table.fields.push([key, this.#readExpression()]);
      else table.items.push(this.#readExpression());
      this.#accept(',', ';');
    }
    return table;
  }

  #readSuffixed(): Expression {
    let target: Expression = this.#accept('(') ? { type: 'or', operands: [this.#readEnclosed()] } : this.#readName();
    while (this.#sees('.', '[', ':', '(', '{', '<string>')) {
      if (this.#accept('.')) target = { type: 'index', target, key: this.#readLiteral() };
      else if (this.#accept('[')) target = { type: 'index', target, key: this.#readEnclosed() };
      else {
        const method = this.#accept(':') ? this.#readLiteral() : undefined;
        target = { type: 'call', callee: target, method, args: this.#readArguments() };
      }
    }
    return target;
  }

  #readArguments(): Expression[] {
    if (!this.#accept('(')) return [this.#readOperand()];
    const args = this.#sees(')') ? [] : this.#readExpressions();
    this.#take();
    return args;
  }
}

export function parseLua(lua: string): LuaChunk {
  return new Parser(lua).chunk;
}
