import type { z } from 'zod';
import { MoonsieveError, prefixPlace } from './errors.ts';
import { type FieldPath, formatPath, NO_ORIGIN, type Origin } from './origin.ts';
import { escapeText, shorten } from './text.ts';

// Checks user input against a zod schema, and reports each problem with its file, line and field, in plain words.

/** What is wrong with one field of a document. */
export interface FieldError {
  path: FieldPath;
  message: string;
}

const MAX_ERRORS = 10;
const MAX_ERROR_LENGTH = 800;

function toFieldErrors(issue: z.core.$ZodIssue, parent: FieldPath): FieldError[] {
  const path = [...parent, ...issue.path];
  const report = (message: string): FieldError[] => [{ path, message }];
  switch (issue.code) {
    case 'unrecognized_keys':
      return issue.keys.map((key) => ({ path: [...path, key], message: 'unknown field' }));
    case 'invalid_key':
      return issue.issues.flatMap((inner) => toFieldErrors(inner, path));
    case 'invalid_union': {
      const meant = issue.errors.find((branch) => !branch.some((it) => it.code === 'invalid_type' && !it.path.length));
      return meant?.flatMap((inner) => toFieldErrors(inner, path)) ?? report(issue.message);
    }
    case 'invalid_value': {
      const choices = issue.values.filter((value) => value !== '').join(', ');
      if (issue.input === undefined) return report(`is required, and is one of ${choices}`);
      return report(`${JSON.stringify(issue.input)} is not one of ${choices}`);
    }
    case 'invalid_type':
      if (issue.input === undefined) return report('is required');
      if (issue.expected === 'string' && typeof issue.input !== 'object') {
        return report(
          `must be a string, but reads as the ${typeof issue.input} ${JSON.stringify(issue.input)}: quote it`,
        );
      }
      return report(issue.message.replace('Invalid input: ', ''));
    default:
      return report(issue.message);
  }
}

/** Returns an Invalid error with a line for each problem, which names its file, line and field. */
export function createInvalidError(errors: readonly FieldError[], origin: Origin): MoonsieveError {
  const [first = {}, ...places] = errors.slice(0, MAX_ERRORS).map(({ path }) => origin.field(path));
  const lines = errors.slice(0, MAX_ERRORS).map(({ path, message }, index) => {
    const text = path.length > 0 ? `${formatPath(path)}: ${message}` : message;
    return prefixPlace(escapeText(shorten(text, MAX_ERROR_LENGTH)), places[index - 1] ?? {});
  });
  if (errors.length > MAX_ERRORS) lines.push(`and ${errors.length - MAX_ERRORS} more`);
  return new MoonsieveError('Invalid', lines.join('\n'), first);
}

/** Parses `value`, which stands at `path` in its document, or throws Invalid. */
export function validate<T>(schema: z.ZodType<T>, value: unknown, origin = NO_ORIGIN, path: FieldPath = []): T {
  const parsed = schema.safeParse(value, { reportInput: true });
  if (parsed.success) return parsed.data;
  const errors = parsed.error.issues.flatMap((issue) => toFieldErrors(issue, path));
  // A misspelt field also shows as a missing one, and the misspelling is the cause.
  errors.sort((a, b) => Number(b.message === 'unknown field') - Number(a.message === 'unknown field'));
  throw createInvalidError(errors, origin);
}
