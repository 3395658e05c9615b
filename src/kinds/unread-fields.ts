import { z } from 'zod';

/** A field that has no part in which objects are selected. */
export const ignored = z.unknown().optional();

const isUnset = (value: unknown): boolean => !value || (Array.isArray(value) && value.length === 0);

/** A field that would change the answer. It is accepted only at its default, which a server fills in. */
export function unsupported(why: string): z.ZodOptional<z.ZodUnknown> {
  return z.unknown().refine(isUnset, `is not supported: ${why}`).optional();
}
