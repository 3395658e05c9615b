import { type ASTNode, TypeError as CheckError, Environment, EvaluationError, ParseError } from '@marcbachmann/cel-js';
import type { Duration, UnsignedInt } from '@marcbachmann/cel-js/evaluator';
import type { RE2JS } from 're2js';
import { MoonsieveError, messageOf } from '../../model/errors.ts';
import type { Json, JsonObject } from '../../model/json.ts';
import { recent } from '../recent.ts';

/** Judges one object. Throws CelError when it cannot. */
export type Rule = (object: JsonObject) => boolean;

/**
 * Sveltos counts every error as false. These are the ones that come from an object's data in any CEL engine, and
 * that working rules lean on. Any other may be a gap in this engine, where false would be a different answer.
 */
const FALSE_UPSTREAM = new Set([
  'no_such_key',
  'index_out_of_bounds',
  'division_by_zero',
  'modulo_by_zero',
  'int_conversion_error',
]);

/** The library's own `text.matches(pattern)` is JavaScript's and cannot be replaced, so calls go to this instead. */
const RE2_METHOD = 'matchesRE2';

let re2: typeof RE2JS | undefined;
const patterns = recent<RE2JS>();

function patternOf(text: string): RE2JS {
  return patterns.get(text, () => (re2 as typeof RE2JS).compile(text));
}

function matches(text: string, pattern: string): boolean {
  return patternOf(pattern).test(text);
}

const TIMESTAMP = 'google.protobuf.Timestamp';

const environment = new Environment({
  enableOptionalTypes: true,
  homogeneousAggregateLiterals: false,
})
  .registerVariable('resource', 'dyn')
  .registerFunction(`string.${RE2_METHOD}(string): bool`, matches)
  // Standard CEL that the library lacks.
  .registerFunction('matches(string, string): bool', matches)
  .registerFunction('int(uint): int', (n: UnsignedInt) => n.value)
  .registerFunction(`int(${TIMESTAMP}): int`, (time: Date) => BigInt(Math.floor(time.getTime() / 1000)))
  .registerFunction(`string(${TIMESTAMP}): string`, (time: Date) => time.toISOString().replace(/\.?0*Z$/, 'Z'))
  .registerFunction('string(google.protobuf.Duration): string', (span: Duration) => `${Number(span) / 1000}s`);

const rules = recent<Rule>();

const CONVERTING: ProxyHandler<JsonObject> = { get: (object, key) => celValue(object[key as string]) };

/** Whole numbers become ints. Fields are converted as they are read, since a rule reads few of them. */
function celValue(value: Json | undefined): unknown {
  if (typeof value === 'number') return Number.isInteger(value) && Math.abs(value) < 2 ** 63 ? BigInt(value) : value;
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map(celValue);
  // The library tells types by `constructor`, and a Map does not equal a map literal.
  if (!Object.hasOwn(value, 'constructor')) return new Proxy(value, CONVERTING);
  return new Map(Object.entries(value).map(([key, part]) => [key, celValue(part)]));
}

function celError(error: unknown, text: string): MoonsieveError {
  const known = error instanceof ParseError || error instanceof CheckError || error instanceof EvaluationError;
  const before = text.trimEnd().slice(0, known ? (error.range?.start ?? 0) : 0);
  return new MoonsieveError('CelError', known ? error.summary.replace(RE2_METHOD, 'matches') : messageOf(error), {
    line: before.split('\n').length,
  });
}

function nodesIn(part: unknown): ASTNode[] {
  if (Array.isArray(part)) return part.flatMap(nodesIn);
  const isNode = typeof part === 'object' && part !== null && 'op' in part;
  return isNode ? [part as ASTNode, ...nodesIn((part as ASTNode).args)] : [];
}

/** Points each `matches` at RE2, and throws if a pattern that is written out does not compile. */
function useRe2(ast: ASTNode): void {
  for (const node of nodesIn(ast)) {
    if ((node.op !== 'call' && node.op !== 'rcall') || node.args[0] !== 'matches') continue;
    if (node.op === 'rcall') node.args[0] = RE2_METHOD;
    const pattern = (node.op === 'rcall' ? node.args[2] : node.args[1]).at(-1);
    try {
      if (pattern?.op === 'value' && typeof pattern.args === 'string') patternOf(pattern.args);
    } catch (error) {
      throw new ParseError(messageOf(error), pattern);
    }
  }
}

function build(text: string): Rule {
  const program = environment.parse(text);
  useRe2(program.ast);
  const { error, type } = program.check();
  if (error) throw error;
  if (type !== 'bool' && type !== 'dyn') throw new Error(`a rule must give true or false, but this gives ${type}`);
  return (object) => {
    try {
      const value: unknown = program({ resource: celValue(object) });
      if (typeof value === 'boolean') return value;
      throw new Error('a rule must give true or false, but this gave another type');
    } catch (error) {
      if (error instanceof EvaluationError && FALSE_UPSTREAM.has(error.code)) return false;
      throw celError(error, text);
    }
  };
}

/** Throws CelError for a rule that could never be true upstream, or could be true there and not here. */
function compileRule(text: string): Rule {
  try {
    return rules.get(text, () => build(text));
  } catch (error) {
    throw celError(error, text);
  }
}

/** Compiles any of these rules. It is apart from the compiling so that loading RE2 is charged to no limit. */
export async function compilerFor(texts: readonly string[]): Promise<typeof compileRule> {
  if (texts.some((text) => text.includes('matches'))) re2 ??= (await import('re2js')).RE2JS;
  return compileRule;
}
