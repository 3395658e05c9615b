// Feeds our tokens to fengari's parser, in place of its Lua 5.3 lexer.
import type { Bytes } from '../bytes.ts';
import { Fault } from '../fault.ts';
import { declareArg, PACK_ARGUMENTS, syntaxFault, type Token, tokenize } from '../tokens.ts';
import { type Closure, type Native, Table } from '../value.ts';
import { reroutePowers } from './arithmetic.ts';
import './errors.ts';
import { llex, lobject, lparser } from './fengari.ts';
import type { Origin, ParserState, ParserToken, Proto, Thread } from './internals.ts';
import { stockTables } from './operators.ts';
import { box, store, unbox } from './slots.ts';
import { decode, encode, Text } from './text.ts';
import { newThread, running } from './threads.ts';

/** The upvalue that holds a function's globals. Lua 5.3 calls it `_ENV`, which in 5.1 is an ordinary name. */
export const ENVIRONMENT = '(environment)';

/** Compiled code. It holds no state, so any number of runs can share it. */
export interface Chunk {
  readonly main: Proto;
  /** The lines that hold more than the close of a block or a list. */
  readonly statementLines: ReadonlySet<number>;
}

interface Input {
  tokens: Token[];
  at: number;
  /** The code generator tells string constants apart by identity. */
  strings: Map<Bytes, Text>;
}

type Parsing = ParserState & { input: Input };

const CODES = new Map(llex.luaX_tokens.map((name, at) => [decode(name), llex.FIRST_RESERVED + at]));
const CLOSERS = new Set(['end', 'else', 'then', 'do', 'repeat', '(', ')', '}', ']', ',', ';', '::', '<eof>']);

function intern({ strings }: Input, bytes: Bytes): Text {
  const text = strings.get(bytes) ?? new Text(bytes);
  strings.set(bytes, text);
  return text;
}

function tokenAt({ tokens }: Input, at: number): Token {
  return tokens[Math.min(at, tokens.length - 1)] as Token;
}

function translate(input: Input, at: number): ParserToken {
  const { kind, source, text } = tokenAt(input, at);
  return { token: CODES.get(kind) ?? kind.charCodeAt(0), seminfo: { r: Number(source), ts: intern(input, text) } };
}

/** A script's line numbers are not those of the YAML file that holds it, but the distance between two lines is. */
function seenFrom(line: number, message: string): string {
  return message.replace(/ (?:at|on) line (\d+)/, (_, other: string) => {
    const distance = line - Number(other);
    return distance > 0 ? ` ${distance} ${distance === 1 ? 'line' : 'lines'} above` : '';
  });
}

Object.assign(llex, {
  LUA_ENV: encode(ENVIRONMENT),
  luaX_setinput(L: Thread, state: Parsing, input: Input, source: Text): void {
    const envn = intern(input, ENVIRONMENT);
    Object.assign(state, { L, input, source, envn, h: stockTables.luaH_new(L), linenumber: 1, lastline: 1 });
  },
  luaX_next(state: Parsing): void {
    const at = ++state.input.at;
    state.lastline = state.linenumber;
    state.linenumber = tokenAt(state.input, at).line;
    Object.assign(state.t, translate(state.input, at));
  },
  luaX_lookahead: ({ input }: Parsing): number => translate(input, input.at + 1).token,
  luaX_newstring: ({ input }: Parsing, array: Uint8Array): Text => intern(input, decode(array)),
  luaX_syntaxerror({ input, t }: Parsing, array: Uint8Array): never {
    const message = decode(array);
    const token = tokenAt(input, input.at);
    if (t.token !== 0) throw syntaxFault(seenFrom(token.line, message), token);
    // A misplaced goto, break or label is found only when its block closes, so the message has the better line.
    const line = Number(/ at line (\d+)/.exec(message)?.[1] ?? token.line);
    throw new Fault(seenFrom(line, message), line);
  },
});

const packArguments: Native = {
  type: 'function',
  body: (values) => {
    const count = values.length;
    const table = new Table(values);
    table.set('n', count);
    return table;
  },
};

/** Without an empty statement before it, a jump is folded into the test above it and coverage cannot see its line. */
function separateJumps(tokens: Token[]): Token[] {
  const separated: Token[] = [];
  for (const token of tokens) {
    const isJump = token.kind === 'break' || token.kind === 'goto';
    if (isJump && separated.at(-1)?.kind === 'then') separated.push({ ...token, kind: ';' });
    separated.push(token);
  }
  return separated;
}

function finish(proto: Proto, origin: Origin): void {
  proto.origin = origin;
  reroutePowers(proto);
  for (const constant of proto.k) if (unbox(constant) === PACK_ARGUMENTS) store(constant, packArguments);
  for (const inner of proto.p) finish(inner, origin);
}

/** Compiles source text, never bytecode. A syntax error is a Fault with its line, whose message has no position. */
export function parse(source: Bytes, name: Bytes, origin: Origin): Chunk {
  const tokens = tokenize(source);
  const input: Input = { tokens: separateJumps(declareArg(tokens)), at: -1, strings: new Map() };
  const main = lparser.luaY_parser(newThread(), input, null, new lparser.Dyndata(), encode(name)).p;
  finish(main, origin);
  return { main, statementLines: new Set(tokens.filter(({ kind }) => !CLOSERS.has(kind)).map(({ line }) => line)) };
}

/** The chunk as a function whose globals are `globals`. */
export function instantiate({ main }: Chunk, globals: Table): Closure {
  const closure = new lobject.LClosure(running.thread, 1);
  closure.p = main;
  closure.upvals[0] = box(globals);
  return closure;
}
