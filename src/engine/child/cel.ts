import { type CelResult, celEnv, celType, isCelError, plan } from '@bufbuild/cel';
import { describeError, MoonsieveError } from '../../model/errors.ts';
import type { JsonObject } from '../../model/json.ts';
import { recent } from '../recent.ts';
import { ACCESS_FUNCTIONS } from './cel/access.ts';
import { checkTypes, describeType } from './cel/checker.ts';
import { CONVERSIONS } from './cel/conversions.ts';
import { OPERATORS } from './cel/operators.ts';
import { parseRule } from './cel/parser.ts';
import { compilePattern, STRING_FUNCTIONS } from './cel/strings.ts';
import { TIME_FUNCTIONS } from './cel/time.ts';
import { toCelValue } from './cel/values.ts';

/**
 * Judges one object, and throws CelError when it cannot. `rounded` means that it read an integer too long for
 * JSON.parse, and must be called again with `exact`, the same object with every digit kept.
 */
export type Rule = (object: JsonObject, exact?: JsonObject) => boolean | 'rounded';

const environment = celEnv({
  funcs: [...ACCESS_FUNCTIONS, ...OPERATORS, ...CONVERSIONS, ...TIME_FUNCTIONS, ...STRING_FUNCTIONS],
  re2: { compile: compilePattern },
});

const rules = recent<Rule>();

function toCelError(error: unknown, text: string): MoonsieveError {
  const before = text.trimEnd().slice(0, isCelError(error) ? Number(error.exprId ?? 0) : 0);
  return new MoonsieveError('CelError', describeError(error), { line: before.split('\n').length });
}

/** Compiles an expression of any type. An error at run time is returned, not thrown. */
export function compileExpression(text: string): {
  type: string;
  evaluate: (object: JsonObject, onRounded?: () => void) => CelResult;
} {
  const expr = parseRule(text);
  const type = describeType(checkTypes(environment, expr));
  const program = plan(environment, expr);
  return { type, evaluate: (object, onRounded) => program({ resource: toCelValue(object, onRounded) }) };
}

function buildRule(text: string): Rule {
  const { type, evaluate } = compileExpression(text);
  const describe = (given: string): string => `a rule must give true or false, but this gives ${given}`;
  if (type !== 'bool' && type !== 'dyn') throw new Error(describe(type));
  return (object, exact) => {
    let isRounded = false;
    const value = evaluate(exact ?? object, () => {
      isRounded = !exact;
    });
    if (isRounded) return 'rounded';
    if (typeof value === 'boolean') return value;
    // A value past V8's own limits is no error in cel-go, so it must not count as false.
    if (isCelError(value) && value.cause instanceof RangeError) throw value.cause;
    throw toCelError(isCelError(value) ? value : describe(celType(value).name), text);
  };
}

/** Throws CelError for a rule that does not compile, or that can never give true or false. */
export function compileRule(text: string): Rule {
  try {
    return rules.get(text, () => buildRule(text));
  } catch (error) {
    throw toCelError(error, text);
  }
}
