import { z } from 'zod';
import { createPatternSchema } from '../../model/field-schemas.ts';
import { hasRoundedNumber, type JsonObject, ROUNDED_NUMBER_MESSAGE } from '../../model/json.ts';
import { type FieldPath, formatPath, type Origin, type Script } from '../../model/origin.ts';
import { type PolicyInfo, SEVERITIES } from '../../model/policy-info.ts';
import { BUILT_IN_MODULES, type LookupSelector, MODULE_NAME, type SelectionSpec } from '../../model/selection.ts';
import { createInvalidError } from '../../model/validate.ts';
import { readSelectors, resourceSelectorSchema } from './resource-selector.ts';

// A Selection and an Action on matches share these fields: what the policy says about itself, and what its scripts may read.

const MAX_TEXT_LENGTH = 10_000;

const identifierSchema = createPatternSchema(
  /^[A-Za-z][-\w]{0,62}$/,
  "a name: use a letter, and then letters, digits, '-' or '_'",
).refine((name) => name !== 'true' && name !== 'false', 'reads as a boolean, as y, n, on and off do: quote the key');

const lookupSelectorSchema = resourceSelectorSchema
  .pick({
    group: true,
    version: true,
    kind: true,
    namespace: true,
    name: true,
    labelFilters: true,
    selector: true,
    optional: true,
    includeWorkloads: true,
  })
  .extend({ metadataOnly: z.boolean().optional() });

/** Files can offer every custom resource that they hold. A cluster cannot, because that would take the right to list them all. */
const customResourcesSchema = z.strictObject({ customResourcesInFiles: z.literal(true) });

const ANY_CUSTOM_RESOURCE: LookupSelector = {
  group: '*.*',
  kind: '*',
  exceptKinds: ['*.k8s.io/*', 'moonsieve.dev/*'],
  optional: true,
};

export const policyFields = {
  description: z.string().max(MAX_TEXT_LENGTH).optional(),
  remediation: z.string().max(MAX_TEXT_LENGTH).optional(),
  severity: z.enum(SEVERITIES).optional(),
  category: createPatternSchema(/^[^\p{Cc}\p{Cs}]{1,63}$/u, 'a category: use 1 to 63 characters').optional(),
  use: z.string().optional(),
  parameters: z
    .record(
      identifierSchema,
      z.unknown().refine((value) => !hasRoundedNumber(value), ROUNDED_NUMBER_MESSAGE),
    )
    .optional(),
  namespaces: z
    .array(createPatternSchema(/^[-a-z0-9*]{1,63}$/, 'a namespace, in which * stands for any text'))
    .min(1, 'is empty, so nothing could match: name a namespace, or take it out')
    .optional(),
  lookups: z
    .record(
      identifierSchema,
      z.union(
        [lookupSelectorSchema, z.array(z.union([lookupSelectorSchema, customResourcesSchema])).min(1)],
        'must be a selector or a list of them',
      ),
    )
    .optional(),
  modules: z
    .record(
      createPatternSchema(MODULE_NAME, 'the name of a module, such as acme.images').refine(
        (name) => !BUILT_IN_MODULES.includes(name),
        'is the name of a built-in module',
      ),
      z.string(),
    )
    .optional(),
};

type PolicyFields = z.output<z.ZodObject<typeof policyFields>>;

/** Returns a mapping with each value converted, or undefined for an empty one, which must not change the hash. */
function convertValues<From, To>(
  mapping: Record<string, From> = {},
  convert: (value: From, name: string) => To,
): Record<string, To> | undefined {
  const entries = Object.entries(mapping).map(([name, value]) => [name, convert(value, name)] as const);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

export function readPolicyInfo({ description, remediation, severity, category }: PolicyFields): PolicyInfo {
  return { description, remediation, severity, category };
}

/** Reads the fields that decide what matches. `path` is that of the mapping which holds them. */
export function readPolicyFields(
  fields: PolicyFields,
  origin: Origin,
  path: FieldPath = ['spec'],
): Pick<SelectionSpec, 'namespaces' | 'parameters' | 'lookups' | 'modules'> {
  if (fields.use !== undefined) {
    const message = 'is resolved when a definition is loaded, and this one was not: pass it through load()';
    throw createInvalidError([{ path: [...path, 'use'], message }], origin);
  }
  const readLookup = (written: NonNullable<PolicyFields['lookups']>[string], name: string): LookupSelector[] =>
    [written].flat().flatMap((entry, index) => {
      if ('customResourcesInFiles' in entry) return [ANY_CUSTOM_RESOURCE];
      const { metadataOnly, ...selector } = entry;
      const at = [...path, 'lookups', name, ...(Array.isArray(written) ? [index] : [])];
      return readSelectors(selector, at, origin).map((it) => ({ ...it, metadataOnly: metadataOnly || undefined }));
    });
  const readModule = (lua: string, name: string): Script => {
    const at = [...path, 'modules', name];
    return { lua, field: formatPath(at), place: origin.script(at) };
  };
  return {
    namespaces: fields.namespaces && [...new Set(fields.namespaces)].sort(),
    parameters: convertValues(fields.parameters, (value) => value ?? null) as JsonObject | undefined,
    lookups: convertValues(fields.lookups, readLookup),
    modules: convertValues(fields.modules, readModule),
  };
}
