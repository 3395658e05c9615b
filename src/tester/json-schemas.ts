import { z } from 'zod';
import { envelopeSchema } from '../model/documents/envelope.ts';
import { DOCUMENT_KINDS } from '../model/documents/kinds.ts';
import { resourceSelectorSchema } from '../model/documents/resource-selector.ts';
import { selectionSpecSchema } from '../model/documents/selection.ts';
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
  const selection = envelopeSchema.extend({
    apiVersion: z.literal('moonsieve.dev/v1'),
    kind: z.literal('Selection'),
    spec: selectionSpecSchema,
  });
  const others = DOCUMENT_KINDS.map(({ kind }) => kind).filter((kind) => kind !== 'Selection');
  const other = envelopeSchema.extend({ kind: z.enum(others) });
  return jsonSchemaOf(z.union([selection, resourceSelectorSchema, other]), 'moonsieve definition');
}

export function testJsonSchema(): object {
  return jsonSchemaOf(testFileSchema.extend({ cases: z.array(caseSchema).min(1) }), 'moonsieve test');
}
