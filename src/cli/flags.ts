import { z } from 'zod';
import { fieldValidationSchema } from '../model/field-validation.ts';
import type { FlagSet } from './command.ts';

// These are the types of flag values, and the single flags, that several commands share. A group of flags is declared
// beside the code that reads it: Redis and waiting in fleet.ts, cluster access in clusters.ts, limits in policies.ts,
// keys in keys.ts, and the formats of results in results.ts.

export const textSchema = z.string().min(1, 'cannot be empty');

export const countSchema = z
  .string()
  .regex(/^[1-9]\d{0,11}$/, { error: ({ input }) => `${JSON.stringify(input)} is not a whole number above 0` })
  .transform(Number);

/** A switch is a flag that takes no value. Its environment variable gives it as text. */
export const switchSchema = z.union([z.boolean(), z.stringbool()], 'its variable is true or false');

export const listenAddressSchema = z
  .string()
  .regex(/^(?:.+:)?\d{1,5}$/, 'is PORT or HOST:PORT')
  .transform((value) => {
    const colon = value.lastIndexOf(':');
    const host = colon < 0 ? undefined : value.slice(0, colon).replace(/^\[|\]$/g, '');
    return { host, port: Number(value.slice(colon + 1)) };
  });

export const NAMESPACE_PATTERN = '[a-z0-9](?:[-a-z0-9]{0,61}[a-z0-9])?';

/** This is `-o` for a command that prints something other than results. */
export const OUTPUT_FLAG = {
  '-o, --output <format>': { help: 'what to print', type: z.enum(['table', 'json']), default: 'table' },
} satisfies FlagSet;

/** These two say how the files of `--from` are read. */
export const FILE_FLAGS = {
  '--exclude <glob>': {
    help: "files and folders of --from to leave out, such as 'test/**' or '*.draft.yaml'",
    type: z.array(textSchema),
  },
  '--allow-empty': { help: 'accept a --from that holds no objects', type: switchSchema },
} satisfies FlagSet;

export const KIND_FLAG = {
  '--kind <type>': { help: 'what a .lua file selects, such as v1/Pod or apps/v1/Deployment', type: textSchema },
} satisfies FlagSet;

export const LUA_PATH_FLAG = {
  '--lua-path <folder>': {
    help: 'where require looks for a module that is not beside its policy',
    type: z.array(textSchema),
  },
} satisfies FlagSet;

export const PARAM_FLAG = {
  '--param <key=yaml>': {
    help: 'set a parameter in each policy that has it',
    type: z.array(z.string().regex(/^[^=]+=/, 'is KEY=VALUE, such as pendingFor=30m')),
  },
} satisfies FlagSet;

export const NOW_FLAG = {
  '--now <time>': {
    help: "fix the scripts' clock, in RFC 3339",
    type: z.iso
      .datetime({ offset: true, error: 'must be an RFC 3339 time such as 2026-01-01T00:00:00Z' })
      .transform((value) => new Date(value)),
  },
} satisfies FlagSet;

export const FIELD_VALIDATION_FLAG = {
  '--field-validation <mode>': {
    help: 'strict (the default) refuses a write with an unknown field, and warn drops the field',
    type: fieldValidationSchema,
  },
} satisfies FlagSet;
