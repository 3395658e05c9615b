import { TypeError as CheckError, Environment, EvaluationError, ParseError } from '@marcbachmann/cel-js';
import type { Duration, UnsignedInt } from '@marcbachmann/cel-js/evaluator';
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

/** RE2 syntax that a JavaScript regular expression lacks, or silently reads as something else. */
const RE2_ONLY = /\[:\^?[a-z]+:\]|\\[AzpPQ]|\\x\{|\(\?[imsUP]/;

const TIMESTAMP = 'google.protobuf.Timestamp';

const environment = new Environment({
  enableOptionalTypes: true,
  homogeneousAggregateLiterals: false,
})
  .registerVariable('resource', 'dyn')
  // Standard CEL that the library lacks.
  .registerFunction('matches(string, string): bool', (text: string, pattern: string) => new RegExp(pattern).test(text))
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
  return new MoonsieveError('CelError', known ? error.summary : messageOf(error), { line: before.split('\n').length });
}

function build(text: string): Rule {
  const foreign = text.includes('matches') ? RE2_ONLY.exec(text)?.[0] : undefined;
  if (foreign) throw new Error(`matches() takes a JavaScript regular expression, which has no "${foreign}"`);
  const program = environment.parse(text);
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
export function compileRule(text: string): Rule {
  try {
    return rules.get(text, () => build(text));
  } catch (error) {
    throw celError(error, text);
  }
}
