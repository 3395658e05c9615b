import { type Bytes, toText } from './bytes.ts';
import { Fault } from './fault.ts';

export interface Token {
  /** `<name>`, `<number>`, `<string>`, `<eof>`, or the keyword or symbol itself. */
  kind: string;
  /** As it was written. */
  source: Bytes;
  /** The content of a string, or a name. */
  text: Bytes;
  /** Where it ends. */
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

export function syntaxFault(message: string, { source, kind, line }: Token): Fault {
  return new Fault(`${message} near ${kind === '<eof>' ? kind : `'${source.split('\n', 1)[0]?.slice(0, 40)}'`}`, line);
}

/** An unknown escape is the character itself, so `"\."` is a dot and `"\x41"` is `x41`. */
function unescaped(body: Bytes): Bytes {
  return body.replace(/\\(?:(\d{1,3})|(.))/gs, (_, code?: string, letter: string = '') =>
    code === undefined ? (ESCAPES[letter] ?? letter) : String.fromCharCode(Number(code) % 256),
  );
}

function closingQuote(script: Bytes, opening: number): number | undefined {
  for (let at = opening + 1; at < script.length && script[at] !== '\n'; at += script[at] === '\\' ? 2 : 1) {
    if (script[at] === script[opening]) return at;
  }
  return undefined;
}

function lexemeAt(script: Bytes, at: number, line: number): { end: number; kind?: string; text?: Bytes } {
  LEXEME.lastIndex = at;
  const match = LEXEME.exec(script);
  if (!match) {
    const [symbol] = /^(?:[\xc0-\xff][\x80-\xbf]*|.)/s.exec(script.slice(at, at + 4)) ?? [''];
    throw new Fault(`unexpected symbol '${/^[ -\xff]/.test(symbol) ? symbol : encodeURI(toText(symbol))}'`, line);
  }
  const [source, space, longComment, level, comment, word, numeral, quote] = match;
  const end = at + source.length;
  if (space ?? comment) return { end };
  if (word) return { end, kind: KEYWORDS.has(word) ? word : '<name>', text: word };
  if (numeral) return { end, kind: '<number>' };
  if (quote) {
    const close = closingQuote(script, at);
    if (close === undefined) throw new Fault('unfinished string', line);
    return { end: close + 1, kind: '<string>', text: unescaped(script.slice(end, close)) };
  }
  if (level === undefined) return { end, kind: source };
  const close = script.indexOf(`]${level}]`, end);
  if (close < 0) throw new Fault(`unfinished long ${longComment ? 'comment' : 'string'}`, line);
  const text = script.slice(end, close).replace(/^\n/, '');
  return { end: close + level.length + 2, kind: longComment ? undefined : '<string>', text };
}

/** Splits a script by gopher-lua's rules, which have none of Lua 5.3's operators and escapes. Ends with `<eof>`. */
export function tokenize(chunk: Bytes): Token[] {
  const script = chunk.replace(/\r\n?|\n\r/g, '\n');
  const tokens: Token[] = [];
  let line = 1;
  for (let at = 0; at < script.length; ) {
    const { end, kind, text = '' } = lexemeAt(script, at, line);
    const source = script.slice(at, end);
    for (; at < end; at++) if (script[at] === '\n') line++;
    if (kind) tokens.push({ kind, source, text, line });
  }
  tokens.push({ kind: '<eof>', source: '', text: '', line: tokens.at(-1)?.line ?? 1 });
  tokens.forEach(({ kind }, at) => {
    const after = kind === 'break' && tokens[tokens[at + 1]?.kind === ';' ? at + 2 : at + 1];
    if (after && !BLOCK_ENDS.has(after.kind)) throw syntaxFault("'break' must end its block", after);
  });
  return tokens;
}

/** A string token that stands for the function that packs `arg`. No script can spell it, since it is not a byte. */
export const PACK_ARGUMENTS = '\u0100';

/** The parser refuses blocks that nest deeper, so nothing past that depth needs to be searched. */
const PARSER_DEPTH = 200;

function bodyUses(tokens: Token[], start: number): { arg: boolean; dots: boolean } {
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
    const uses = endsVarargParameters(tokens, at) && bodyUses(tokens, at + 1);
    if (!uses || !uses.arg) return token;
    const kinds = ['local', '<name>', ...(uses.dots ? [] : ['=', '(', '<string>', ')', '(', '...', ')']), ';'];
    return [token, ...kinds.map((kind) => ({ ...token, kind, text: kind === '<name>' ? 'arg' : PACK_ARGUMENTS }))];
  });
}
