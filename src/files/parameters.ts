import { describeError, MoonsieveError } from '../model/errors.ts';
import { isJsonObject, type Json, type JsonObject } from '../model/json.ts';
import type { FieldPath, Origin } from '../model/origin.ts';
import { escapeText } from '../model/text.ts';
import { createInvalidError } from '../model/validate.ts';
import { readYamlValue } from '../yaml/parse.ts';

// A policy declares its parameters by giving each a default. This file replaces those defaults, for `use`, `--param` and a
// test case. A value must have its default's type, since a script given a string for a list would just match wrongly.

function describeType(value: Json): string {
  if (Array.isArray(value)) return 'a list, such as [a, b]';
  if (isJsonObject(value)) return 'a mapping, such as {a: b}';
  return typeof value === 'boolean' ? 'true or false' : `a ${typeof value}`;
}

/** Returns the value as the policy is to get it, or what is wrong with it. */
function fitValue(value: Json, fallback: Json): { value: Json } | { fault: string } {
  if (fallback === null) return { value };
  if (value === null) return { fault: `is blank: give it ${describeType(fallback)}, or take it out` };
  if (typeof fallback === 'string' && typeof value === 'number') {
    // YAML reads the version 1.30 as 1.3, and nothing is left to tell which was meant.
    if (!/\.\d$/.test(String(value))) return { value: String(value) };
    return { fault: `must be a string, but reads as the number ${value}: quote it` };
  }
  return describeType(value) === describeType(fallback) ? { value } : { fault: `must be ${describeType(fallback)}` };
}

export function describeDeclared(names: readonly string[]): string {
  return names.length > 0 ? `it has only ${names.join(', ')}` : 'it has none';
}

/** Returns the parameters of `policy` with those of `given`, which stands at `path`. Throws Invalid for one that does not fit. */
export function overrideParameters(
  policy: { name: string; parameters: JsonObject },
  given: JsonObject,
  origin: Origin,
  path: FieldPath,
): JsonObject {
  const { name, parameters } = policy;
  const fitted = Object.entries(given).map(([key, value]) => ({
    key,
    ...(Object.hasOwn(parameters, key)
      ? fitValue(value ?? null, parameters[key] ?? null)
      : { fault: `${name} has no such parameter: ${describeDeclared(Object.keys(parameters))}` }),
  }));
  const faults = fitted.flatMap((it) => ('fault' in it ? { path: [...path, it.key], message: it.fault } : []));
  if (faults.length > 0) throw createInvalidError(faults, origin);
  return { ...parameters, ...Object.fromEntries(fitted.flatMap((it) => ('value' in it ? [[it.key, it.value]] : []))) };
}

/** A parameter whose default is a string takes the text as it was typed, unless that is in quotes. */
function readFlagValue(text: string, fallback: Json): { value: Json } | { fault: string } {
  if (typeof fallback === 'string' && !/^["']/.test(text)) return { value: text };
  try {
    return fitValue(readYamlValue('the value', text), fallback);
  } catch (error) {
    return { fault: describeError(error) };
  }
}

/**
 * Applies each `KEY=YAML` of `--param` to every one of these mappings that has the key, and returns them in order. Throws
 * Invalid for a key that none has.
 */
export function applyParamFlags(declared: readonly JsonObject[], flags: readonly string[]): JsonObject[] {
  const applied = declared.map((parameters) => ({ ...parameters }));
  for (const flag of flags) {
    const [key, text] = [flag.slice(0, flag.indexOf('=')), flag.slice(flag.indexOf('=') + 1)];
    const refuse = (why: string): MoonsieveError => new MoonsieveError('Invalid', escapeText(`--param ${key}: ${why}`));
    const holders = applied.filter((parameters) => Object.hasOwn(parameters, key));
    if (holders.length === 0) {
      const names = [...new Set(declared.flatMap((parameters) => Object.keys(parameters)))].sort();
      throw refuse(
        `no policy that is given has this parameter: ${names.length > 0 ? `they have ${names.join(', ')}` : 'they have none'}`,
      );
    }
    for (const parameters of holders) {
      const fitted = readFlagValue(text, parameters[key] ?? null);
      if ('fault' in fitted) throw refuse(fitted.fault);
      parameters[key] = fitted.value;
    }
  }
  return applied;
}
