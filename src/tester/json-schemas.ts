import { z } from 'zod';
import { actionSpecSchema } from '../kinds/action/schema.ts';
import { envelopeSchema } from '../kinds/envelope.ts';
import { DOCUMENT_TYPES } from '../kinds/registry.ts';
import { resourceSelectorSchema } from '../kinds/selection/resource-selector.ts';
import { selectionSpecSchema } from '../kinds/selection/schema.ts';
import { syncSetSpecSchema } from '../kinds/syncset/schema.ts';
import { caseSchema, testFileSchema } from './test-schema.ts';

/** Draft 7 is the newest that every YAML editor reads. Rules that span several fields have no form in it. */
function jsonSchemaOf(schema: z.ZodType, title: string): object {
  return z.toJSONSchema(schema.meta({ title }), {
    io: 'input',
    target: 'draft-7',
    override({ jsonSchema }) {
      // A pattern cannot carry the flag that a Unicode class needs, and without it would refuse good names.
      if (jsonSchema.pattern?.includes('\\p{')) delete jsonSchema.pattern;
    },
  });
}

/** The spec of an upstream kind is left to the schema in its own CRD. */
export function definitionJsonSchema(): object {
  const specs = { Selection: selectionSpecSchema, SyncSet: syncSetSpecSchema, Action: actionSpecSchema };
  const own = Object.entries(specs).map(([kind, spec]) =>
    envelopeSchema.extend({ apiVersion: z.literal('moonsieve.dev/v1'), kind: z.literal(kind), spec }),
  );
  const upstream = DOCUMENT_TYPES.filter(({ group }) => group !== 'moonsieve.dev').map(({ kind }) => kind);
  const other = envelopeSchema.extend({
    apiVersion: z.string().regex(/^(?!moonsieve\.dev\/)/),
    kind: z.enum(upstream),
  });
  return jsonSchemaOf(z.union([...own, resourceSelectorSchema, other]), 'moonsieve definition');
}

export function testJsonSchema(): object {
  return jsonSchemaOf(testFileSchema.extend({ cases: z.array(caseSchema).min(1) }), 'moonsieve test');
}
