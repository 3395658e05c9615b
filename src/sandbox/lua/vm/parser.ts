import { Table } from '../table.ts';
import { createSyntaxError, declareArg, PACK_ARGUMENTS, type Token, tokenize } from '../tokens.ts';
import { type Bytes, type Closure, LuaException, type NativeFunction } from '../value.ts';
import {
  type CodeOrigin,
  type LuaClosure,
  llex,
  lobject,
  lparser,
  type ParserState,
  type ParserToken,
  type Proto,
  type Thread,
} from './fengari.ts';
import { stockTables } from './operators.ts';
import { rerouteOperators } from './rerouted-operators.ts';
import { box, store } from './slots.ts';
import { fromByteArray, SourceText, toByteArray } from './text.ts';
import { createThread, listUserFrames, running } from './threads.ts';

// Compiles Lua source into a function, and gets and sets the table in which a function finds its globals. It feeds the
// tokens of tokens.ts to the parser of fengari, the Lua VM, in place of that VM's own Lua 5.3 lexer.

/** The upvalue that holds a function's globals. Lua 5.3 calls it `_ENV`, which in 5.1 is an ordinary name. */
export const ENVIRONMENT = '(environment)';

/** Compiled code. It holds no state, so any number of runs can share it. */
export interface Chunk {
  readonly main: Proto;
}

interface TokenStream {
  tokens: Token[];
  at: number;
  /** The code generator tells string constants apart by identity. */
  strings: Map<Bytes, SourceText>;
}

type LexerState = ParserState & { input: TokenStream };

const CODES = new Map(llex.luaX_tokens.map((name, at) => [fromByteArray(name), llex.FIRST_RESERVED + at]));
const CLOSERS = new Set(['end', 'else', 'then', 'do', 'repeat', '(', ')', '}', ']', ',', ';', '::', '<eof>']);

function intern({ strings }: TokenStream, bytes: Bytes): SourceText {
  const text = strings.get(bytes) ?? new SourceText(bytes);
  strings.set(bytes, text);
  return text;
}

function getToken({ tokens }: TokenStream, at: number): Token {
  return tokens[Math.min(at, tokens.length - 1)] as Token;
}

function toParserToken(input: TokenStream, at: number): ParserToken {
  const { kind, source, text } = getToken(input, at);
  return { token: CODES.get(kind) ?? kind.charCodeAt(0), seminfo: { r: Number(source), ts: intern(input, text) } };
}

/**
 * Rewrites "at line 3" as "2 lines above". A script's line numbers are not those of the YAML file that contains it, but
 * the distance between two lines is the same.
 */
function makeLinesRelative(line: number, message: string): string {
  return message.replace(/ (?:at|on) line (\d+)/, (_, other: string) => {
    const distance = line - Number(other);
    return distance > 0 ? ` ${distance} ${distance === 1 ? 'line' : 'lines'} above` : '';
  });
}

Object.assign(llex, {
  LUA_ENV: toByteArray(ENVIRONMENT),
  luaX_setinput(L: Thread, state: LexerState, input: TokenStream, source: SourceText): void {
    const envn = intern(input, ENVIRONMENT);
    Object.assign(state, { L, input, source, envn, h: stockTables.luaH_new(L), linenumber: 1, lastline: 1 });
  },
  luaX_next(state: LexerState): void {
    const at = ++state.input.at;
    state.lastline = state.linenumber;
    state.linenumber = getToken(state.input, at).line;
    Object.assign(state.t, toParserToken(state.input, at));
  },
  luaX_lookahead: ({ input }: LexerState): number => toParserToken(input, input.at + 1).token,
  luaX_newstring: ({ input }: LexerState, array: Uint8Array): SourceText => intern(input, fromByteArray(array)),
  luaX_syntaxerror({ input, t }: LexerState, array: Uint8Array): never {
    const message = fromByteArray(array);
    const token = getToken(input, input.at);
    if (t.token !== 0) throw createSyntaxError(makeLinesRelative(token.line, message), token);
    // A misplaced goto, break or label is found only when its block closes, so the message has the better line.
    const line = Number(/ at line (\d+)/.exec(message)?.[1] ?? token.line);
    throw new LuaException(makeLinesRelative(line, message), line);
  },
});

const PACK_ARGUMENTS_FUNCTION: NativeFunction = {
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

/** Returns the one copy of a string that V8 uses for property names, which it finds and compares by address. */
function toPropertyName(bytes: Bytes): Bytes {
  return Object.keys({ [bytes]: true })[0] as Bytes;
}

function finishFunction(proto: Proto, chunkFields: Pick<Proto, 'source' | 'origin' | 'statementLines'>): void {
  Object.assign(proto, chunkFields);
  rerouteOperators(proto);
  for (const constant of proto.k) {
    if (!(constant.value instanceof SourceText)) continue;
    const { bytes } = constant.value;
    store(constant, bytes === PACK_ARGUMENTS ? PACK_ARGUMENTS_FUNCTION : toPropertyName(bytes));
  }
  for (const inner of proto.p) finishFunction(inner, chunkFields);
}

/**
 * Compiles source text, never bytecode, and adds `lineOffset` to the number of each line. A syntax error throws a
 * LuaException, whose `line` is not in its message.
 */
export function compileChunk(source: Bytes, name: Bytes, origin: CodeOrigin, lineOffset = 0): Chunk {
  const tokens = tokenize(source);
  for (const token of tokens) token.line += lineOffset;
  const input: TokenStream = { tokens: separateJumps(declareArg(tokens)), at: -1, strings: new Map() };
  const main = lparser.luaY_parser(createThread(), input, null, new lparser.Dyndata(), toByteArray(name)).p;
  const statementLines = new Set(tokens.filter(({ kind }) => !CLOSERS.has(kind)).map(({ line }) => line));
  finishFunction(main, { source: new SourceText(name), origin, statementLines });
  return { main };
}

/** Returns the chunk as a function whose globals are `globals`. */
export function instantiate({ main }: Chunk, globals: Table): Closure {
  const closure = new lobject.LClosure(running.thread, 1);
  closure.p = main;
  closure.upvals[0] = box(globals);
  return closure;
}

/**
 * Lua 5.1 gives each function an environment, the table of its globals. In fengari that is one of its upvalues, but
 * only if it uses a global. This map has the environments of the functions that use none.
 */
const unusedEnvironments = new WeakMap<Closure, Table>();

function findEnvironmentIndex({ p }: LuaClosure): number {
  return p.upvalues.findIndex(({ name }) => name.bytes === ENVIRONMENT);
}

/** Level 1 is the running function. The library's own functions are never among the levels. */
export function findClosureAtLevel(level: number): Closure | undefined {
  return listUserFrames()[level - 1]?.func.value as Closure | undefined;
}

export function getEnvironment(closure: Closure): Table | undefined {
  const inside = closure as LuaClosure;
  return (inside.upvals[findEnvironmentIndex(inside)]?.value as Table | undefined) ?? unusedEnvironments.get(closure);
}

export function setEnvironment(closure: Closure, environment: Table): void {
  const inside = closure as LuaClosure;
  const at = findEnvironmentIndex(inside);
  if (at < 0) unusedEnvironments.set(closure, environment);
  else inside.upvals[at] = box(environment);
}
