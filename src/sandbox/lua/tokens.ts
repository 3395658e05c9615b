import { type Bytes, LuaException, toText } from './value.ts';

// Splits Lua source into tokens by the rules of gopher-lua, the Lua 5.1 of Sveltos and Argo CD. It replaces fengari's
// lexer, which reads Lua 5.3. It does not import fengari, so `moonsieve check` can use it outside the sandbox.

export interface Token {
  /** `<name>`, `<number>`, `<string>`, `<eof>`, or the keyword or symbol itself. */
  kind: string;
  /** The token as it was written. */
  source: Bytes;
  /** The content of a string, or a name. */
  text: Bytes;
  /** The line on which the token ends. */
  line: number;
}

const KEYWORDS = new Set(
  'and break do else elseif end false for function goto if in local nil not or repeat return then true until while'.split(
    ' ',
  ),
);
const BLOCK_ENDS = new Set(['end', 'else', 'elseif', 'until', '<eof>']);
const ESCAPES: Record<string, string> = { a: '\x07', b: '\b', f: '\f', n: '\n', r: '\r', t: '\t', v: '\v' };

const LEXEME =
  /(\n|[ \t]+)|(--)?\[(=*)\[|(--[^\n]*)|([A-Za-z_]\w*)|(0[xX][\da-fA-F]+|(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)|(["'])|\.{1,3}|[=~<>]=|::|[-+*/%^#<>=(){}[\];:,]/y;

export function createSyntaxError(message: string, { source, kind, line }: Token): LuaException {
  return new LuaException(
    `${message} near ${kind === '<eof>' ? kind : `'${source.split('\n', 1)[0]?.slice(0, 40)}'`}`,
    line,
  );
}

/** An unknown escape is the character itself, so `"\."` is a dot and `"\x41"` is `x41`. */
function unescapeString(body: Bytes): Bytes {
  return body.replace(/\\(?:(\d{1,3})|(.))/gs, (_, code?: string, letter: string = '') =>
    code === undefined ? (ESCAPES[letter] ?? letter) : String.fromCharCode(Number(code) % 256),
  );
}

function findClosingQuote(script: Bytes, opening: number): number | undefined {
  for (let at = opening + 1; at < script.length && script[at] !== '\n'; at += script[at] === '\\' ? 2 : 1) {
    if (script[at] === script[opening]) return at;
  }
  return undefined;
}

function readLexeme(script: Bytes, at: number, line: number): { end: number; kind?: string; text?: Bytes } {
  LEXEME.lastIndex = at;
  const match = LEXEME.exec(script);
  if (!match) {
    const [symbol] = /^(?:[\xc0-\xff][\x80-\xbf]*|.)/s.exec(script.slice(at, at + 4)) ?? [''];
    throw new LuaException(
      `unexpected symbol '${/^[ -\xff]/.test(symbol) ? symbol : encodeURI(toText(symbol))}'`,
      line,
    );
  }
  const [source, space, longComment, level, comment, word, numeral, quote] = match;
  const end = at + source.length;
  if (space ?? comment) return { end };
  if (word) return { end, kind: KEYWORDS.has(word) ? word : '<name>', text: word };
  if (numeral) return { end, kind: '<number>' };
  if (quote) {
    const close = findClosingQuote(script, at);
    if (close === undefined) throw new LuaException('unfinished string', line);
    return { end: close + 1, kind: '<string>', text: unescapeString(script.slice(end, close)) };
  }
  if (level === undefined) return { end, kind: source };
  const close = script.indexOf(`]${level}]`, end);
  if (close < 0) throw new LuaException(`unfinished long ${longComment ? 'comment' : 'string'}`, line);
  const text = script.slice(end, close).replace(/^\n/, '');
  return { end: close + level.length + 2, kind: longComment ? undefined : '<string>', text };
}

/** Splits a script into tokens, the last of which is `<eof>`. Lua 5.3's operators and escapes are not recognised. */
export function tokenize(chunk: Bytes): Token[] {
  const script = chunk.replace(/\r\n?|\n\r/g, '\n');
  const tokens: Token[] = [];
  let line = 1;
  for (let at = 0; at < script.length; ) {
    const { end, kind, text = '' } = readLexeme(script, at, line);
    const source = script.slice(at, end);
    for (; at < end; at++) if (script[at] === '\n') line++;
    if (kind) tokens.push({ kind, source, text, line });
  }
  tokens.push({ kind: '<eof>', source: '', text: '', line: tokens.at(-1)?.line ?? 1 });
  tokens.forEach(({ kind }, at) => {
    const after = kind === 'break' && tokens[tokens[at + 1]?.kind === ';' ? at + 2 : at + 1];
    if (after && !BLOCK_ENDS.has(after.kind)) throw createSyntaxError("'break' must end its block", after);
  });
  return tokens;
}

/** A string token that stands for the function that packs `arg`. No script can spell it, since it is not a byte. */
export const PACK_ARGUMENTS = '\u0100';

/** The parser refuses blocks that nest deeper, so nothing past that depth needs to be searched. */
const PARSER_DEPTH = 200;

/** Finds whether the body of the function that begins at `start` uses `arg`, and whether it uses `...`. */
function findVarargUses(tokens: Token[], start: number): { arg: boolean; dots: boolean } {
  const uses = { arg: false, dots: false };
  const open: string[] = [];
  for (let at = start; at < tokens.length && open.length < PARSER_DEPTH; at++) {
    const { kind, text } = tokens[at] as Token;
    if (kind === 'function' || kind === 'do' || kind === 'if') open.push(kind);
    else if (kind === 'end' && open.pop() === undefined) break;
    else if (kind === '<name>' && text === 'arg') uses.arg = true;
    else if (kind === '...' && !open.includes('function')) uses.dots = true;
  }
  return uses;
}

function endsVarargParameters(tokens: Token[], close: number): boolean {
  if (tokens[close]?.kind !== ')' || tokens[close - 1]?.kind !== '...') return false;
  let at = close - 2;
  while (tokens[at]?.kind === ',' || tokens[at]?.kind === '<name>') at--;
  if (tokens[at--]?.kind !== '(') return false;
  while (['<name>', '.', ':'].includes(tokens[at]?.kind ?? '')) at--;
  return tokens[at]?.kind === 'function';
}

/** Declares Lua 5.1's implicit local `arg`: a vararg function's extra arguments, or nil if its body uses `...`. */
export function declareArg(tokens: Token[]): Token[] {
  if (!tokens.some(({ text }) => text === 'arg')) return tokens;
  return tokens.flatMap((token, at) => {
    const uses = endsVarargParameters(tokens, at) && findVarargUses(tokens, at + 1);
    if (!uses || !uses.arg) return token;
    const kinds = ['local', '<name>', ...(uses.dots ? [] : ['=', '(', '<string>', ')', '(', '...', ')']), ';'];
    return [token, ...kinds.map((kind) => ({ ...token, kind, text: kind === '<name>' ? 'arg' : PACK_ARGUMENTS }))];
  });
}
