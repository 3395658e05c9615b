import { type CelResult, celEnv, celType, isCelError, plan } from '@bufbuild/cel';
import { describeError, MoonsieveError } from '../../model/errors.ts';
import type { JsonObject } from '../../model/json.ts';
import { createScriptCache } from '../script-cache.ts';
import { ACCESS_FUNCTIONS } from './cel/access.ts';
import { CONVERSIONS } from './cel/conversions.ts';
import { OPERATORS } from './cel/operators.ts';
import { parseRule } from './cel/parser.ts';
import { compilePattern, STRING_FUNCTIONS } from './cel/strings.ts';
import { TIME_FUNCTIONS } from './cel/time.ts';
import { checkTypes, describeType } from './cel/type-checker.ts';
import { toCelValue } from './cel/values.ts';

// Compiles a policy's CEL rules. They run on the @bufbuild/cel library. The files in cel/ add a parser and a type
// checker, and replace each function whose answer differs from that of cel-go, which Kubernetes uses.

/**
 * Evaluates a rule on one object, and throws CelError if that fails. The answer `rounded` means that the rule read an
 * integer too long for JSON.parse. It must then be called again with `exact`, the same object with every digit kept.
 */
export type CompiledCelRule = (object: JsonObject, exact?: JsonObject) => boolean | 'rounded';

const environment = celEnv({
  funcs: [...ACCESS_FUNCTIONS, ...OPERATORS, ...CONVERSIONS, ...TIME_FUNCTIONS, ...STRING_FUNCTIONS],
  re2: { compile: compilePattern },
});

const rules = createScriptCache(buildRule);

/** Adds the line of the rule at which an error happened. The library's `exprId` is an offset in the rule's text. */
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

function buildRule(text: string): CompiledCelRule {
  const { type, evaluate } = compileExpression(text);
  const describeWrongType = (given: string): string => `a rule must give true or false, but this gives ${given}`;
  if (type !== 'bool' && type !== 'dyn') throw new Error(describeWrongType(type));
  return (object, exact) => {
    let isRounded = false;
    const value = evaluate(exact ?? object, () => {
      isRounded = !exact;
    });
    if (isRounded) return 'rounded';
    if (typeof value === 'boolean') return value;
    // A value that is too large for V8 would not be an error in cel-go, so the failure must not count as false.
    if (isCelError(value) && value.cause instanceof RangeError) throw value.cause;
    throw toCelError(isCelError(value) ? value : describeWrongType(celType(value).name), text);
  };
}

/**
 * Compiles a rule, or takes it from the cache. Throws CelError if it does not compile, or can never give true or false.
 */
export function compileRule(text: string): CompiledCelRule {
  try {
    return rules.memo(text);
  } catch (error) {
    throw toCelError(error, text);
  }
}
