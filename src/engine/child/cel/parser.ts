import { celError } from '@bufbuild/cel';
import type { Expr } from '@bufbuild/cel-spec/cel/expr/syntax_pb.js';
import { LITERAL } from './literals.ts';
import { buildCall, buildList, buildLiteral, buildName, expandCall } from './syntax-tree.ts';

// Parses a CEL rule into the syntax tree that @bufbuild/cel evaluates. The library's own parser lacks the optional
// syntax, `.?` and `[?`.

interface Token {
  kind: 'literal' | 'name' | 'symbol' | 'end';
  text: string;
  at: number;
}

const TOKEN = new RegExp(
  String.raw`[ \t\r\n\f]+|//[^\n]*|(?<literal>${LITERAL})|(?<symbol>in\b|[=!<>]=|&&|\|\||\W)|(?<name>\w+)`,
  'g',
);

const RESERVED =
  /^(?:as|break|const|continue|else|for|function|if|import|let|loop|package|namespace|return|var|void|while|__result__)$/;

/** These are single names, though they look like fields. */
const QUALIFIED = /^(?:optional\.(?:of|none)|cel\.bind|google\.protobuf\.(?:Timestamp|Duration))$/;

/** The binary operators, from the lowest precedence to the highest. */
const OPERATORS = [['||'], ['&&'], ['<', '<=', '>', '>=', '==', '!=', 'in'], ['+', '-'], ['*', '/', '%']];

/** This is cel-go's limit too. */
const MAX_DEPTH = 250;

function tokenize(rule: string): Token[] {
  const tokens = [...rule.matchAll(TOKEN)].flatMap(({ 0: text, groups, index: at }): Token[] => {
    const kind = (['literal', 'symbol', 'name'] as const).find((group) => groups?.[group]);
    return kind ? [{ kind, text, at }] : [];
  });
  return [...tokens, { kind: 'end', text: '', at: rule.length }];
}

class Parser {
  readonly #tokens: Token[];
  #position = 0;
  #depth = 0;

  constructor(rule: string) {
    this.#tokens = tokenize(rule);
  }

  get #next(): Token {
    return this.#tokens[this.#position] as Token;
  }

  #accept(symbol: string): boolean {
    if (this.#next.text !== symbol) return false;
    this.#position++;
    return true;
  }

  #expect(kind: Token['kind'], symbol?: string): Token {
    const token = this.#next;
    if (token.kind !== kind || (symbol && token.text !== symbol)) {
      const found = token.kind === 'end' ? 'the end of the rule' : token.text;
      throw celError(`Unexpected token: ${found}${symbol ? `, where ${symbol} should be` : ''}`, token.at);
    }
    this.#position++;
    return token;
  }

  parseRule(): Expr {
    const expr = this.#parseExpression();
    this.#expect('end');
    return expr;
  }

  #parseExpression(): Expr {
    if (++this.#depth > MAX_DEPTH) throw celError(`the rule is nested more than ${MAX_DEPTH} deep`, this.#next.at);
    let expr = this.#parseBinary(0);
    const { at } = this.#next;
    if (this.#accept('?')) {
      const ifTrue = this.#parseBinary(0);
      this.#expect('symbol', ':');
      expr = buildCall(at, '_?_:_', [expr, ifTrue, this.#parseExpression()]);
    }
    this.#depth--;
    return expr;
  }

  #parseBinary(level: number): Expr {
    const operators = OPERATORS[level];
    if (!operators) return this.#parseUnary();
    let left = this.#parseBinary(level + 1);
    while (operators.includes(this.#next.text)) {
      const { text, at } = this.#expect('symbol');
      const operands = [left, this.#parseBinary(level + 1)];
      // A chain of `&&` or `||` is one call, so that a long one is not also deep.
      while ((text === '&&' || text === '||') && this.#accept(text)) operands.push(this.#parseBinary(level + 1));
      left = buildCall(at, text === 'in' ? '_ in _' : `_${text}_`, operands);
    }
    return left;
  }

  #parseUnary(): Expr {
    const { text, at } = this.#next;
    let count = 0;
    while ((text === '!' || text === '-') && !this.#isAtNegativeNumber() && this.#accept(text)) count++;
    const operand = this.#parseMember();
    return count % 2 === 1 ? buildCall(at, `${text}_`, [operand]) : operand;
  }

  /** The sign is parsed as part of the literal, since otherwise the smallest int would be out of range. */
  #isAtNegativeNumber(): boolean {
    return this.#next.text === '-' && /^\.?\d.*(?<![uU])$/.test(this.#tokens[this.#position + 1]?.text ?? '');
  }

  #parseMember(): Expr {
    let expr = this.#parsePrimary();
    for (;;) {
      const { at } = this.#next;
      if (this.#accept('[')) {
        expr = buildCall(at, this.#accept('?') ? '@optionalIndex' : '@index', [expr, this.#parseExpression()]);
        this.#expect('symbol', ']');
      } else if (this.#accept('.')) {
        const isOptional = this.#accept('?');
        const { text } = this.#expect('name');
        expr =
          !isOptional && this.#accept('(')
            ? expandCall(at, text, this.#parseArguments(), expr)
            : buildCall(at, isOptional ? '_.?_' : '_._', [expr, buildLiteral(at, `"${text}"`)]);
      } else return expr;
    }
  }

  #parsePrimary(): Expr {
    const { kind, at } = this.#next;
    if (this.#isAtNegativeNumber() && this.#accept('-')) return buildLiteral(at, `-${this.#expect('literal').text}`);
    if (kind === 'literal') return buildLiteral(at, this.#expect('literal').text);
    if (this.#accept('['))
      return buildList(
        at,
        this.#parseItems(']', () => this.#parseExpression()),
      );
    if (this.#accept('{')) return this.#parseMap(at);
    if (this.#accept('(')) {
      const expr = this.#parseExpression();
      this.#expect('symbol', ')');
      return expr;
    }
    const name = this.#parseName();
    return this.#accept('(') ? expandCall(at, name, this.#parseArguments()) : buildName(at, name);
  }

  #parseName(): string {
    for (const length of [3, 5]) {
      const parts = this.#tokens.slice(this.#position, this.#position + length).map(({ text }) => text);
      if (!QUALIFIED.test(parts.join(''))) continue;
      this.#position += length;
      return parts.join('');
    }
    const { text, at } = this.#expect('name');
    if (RESERVED.test(text)) throw celError(`${text} is a reserved word`, at);
    return text;
  }

  /** A comma may follow the last item. */
  #parseItems(close: string, parseItem: () => Expr): Expr[] {
    const items: Expr[] = [];
    while (this.#next.text !== close) {
      items.push(parseItem());
      if (!this.#accept(',')) break;
    }
    this.#expect('symbol', close);
    return items;
  }

  #parseMap(at: number): Expr {
    const keys: Expr[] = [];
    const values = this.#parseItems('}', () => {
      keys.push(this.#parseExpression());
      this.#expect('symbol', ':');
      return this.#parseExpression();
    });
    return buildCall(at, '@map', [buildList(at, keys), buildList(at, values)]);
  }

  #parseArguments(): Expr[] {
    if (this.#accept(')')) return [];
    const args = [this.#parseExpression()];
    while (this.#accept(',')) args.push(this.#parseExpression());
    this.#expect('symbol', ')');
    return args;
  }
}

/** Parses a rule. A syntax error is thrown as the library's error, with its offset in the rule as the `exprId`. */
export function parseRule(rule: string): Expr {
  return new Parser(rule).parseRule();
}
