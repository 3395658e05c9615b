import type { z } from 'zod';
import { MoonsieveError, prefixPlace } from './errors.ts';
import { type FieldPath, formatPath, NO_ORIGIN, type Origin } from './origin.ts';
import { escapeText, shorten } from './text.ts';

/** What is wrong with one field of a document. */
export interface Fault {
  path: FieldPath;
  message: string;
}

const MAX_FAULTS = 10;
const MAX_FAULT_LENGTH = 800;

function faultsOf(issue: z.core.$ZodIssue, parent: FieldPath): Fault[] {
  const path = [...parent, ...issue.path];
  const fault = (message: string): Fault[] => [{ path, message }];
  switch (issue.code) {
    case 'unrecognized_keys':
      return issue.keys.map((key) => ({ path: [...path, key], message: 'unknown field' }));
    case 'invalid_key':
      return issue.issues.flatMap((inner) => faultsOf(inner, path));
    case 'invalid_union': {
      const meant = issue.errors.find((branch) => !branch.some((it) => it.code === 'invalid_type' && !it.path.length));
      return meant?.flatMap((inner) => faultsOf(inner, path)) ?? fault(issue.message);
    }
    case 'invalid_value': {
      const choices = issue.values.filter((value) => value !== '').join(', ');
      if (issue.input === undefined) return fault(`is required, and is one of ${choices}`);
      return fault(`${JSON.stringify(issue.input)} is not one of ${choices}`);
    }
    case 'invalid_type':
      if (issue.input === undefined) return fault('is required');
      if (issue.expected === 'string' && typeof issue.input !== 'object') {
        return fault(
          `must be a string, but reads as the ${typeof issue.input} ${JSON.stringify(issue.input)}: quote it`,
        );
      }
      return fault(issue.message.replace('Invalid input: ', ''));
    default:
      return fault(issue.message);
  }
}

/** An Invalid error with a line for each fault, each naming its file, line and field. */
export function createInvalidError(faults: readonly Fault[], origin: Origin): MoonsieveError {
  const [first = {}, ...places] = faults.slice(0, MAX_FAULTS).map(({ path }) => origin.field(path));
  const lines = faults.slice(0, MAX_FAULTS).map(({ path, message }, index) => {
    const text = path.length > 0 ? `${formatPath(path)}: ${message}` : message;
    return prefixPlace(escapeText(shorten(text, MAX_FAULT_LENGTH)), places[index - 1] ?? {});
  });
  if (faults.length > MAX_FAULTS) lines.push(`and ${faults.length - MAX_FAULTS} more`);
  return new MoonsieveError('Invalid', lines.join('\n'), first);
}

/** Parses `value`, which stands at `path` in its document, or throws Invalid. */
export function validate<T>(schema: z.ZodType<T>, value: unknown, origin = NO_ORIGIN, path: FieldPath = []): T {
  const parsed = schema.safeParse(value, { reportInput: true });
  if (parsed.success) return parsed.data;
  const faults = parsed.error.issues.flatMap((issue) => faultsOf(issue, path));
  // A misspelt field also shows as a missing one, and the misspelling is the cause.
  faults.sort((a, b) => Number(b.message === 'unknown field') - Number(a.message === 'unknown field'));
  throw createInvalidError(faults, origin);
}
