import { z } from 'zod';
import { actionSpecSchema } from '../model/documents/action.ts';
import { envelopeSchema } from '../model/documents/envelope.ts';
import { DOCUMENT_KINDS } from '../model/documents/kinds.ts';
import { resourceSelectorSchema } from '../model/documents/resource-selector.ts';
import { selectionSpecSchema } from '../model/documents/selection.ts';
import { syncSetSpecSchema } from '../model/documents/sync-set.ts';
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
  const upstream = DOCUMENT_KINDS.filter(({ group }) => group !== 'moonsieve.dev').map(({ kind }) => kind);
  const other = envelopeSchema.extend({
    apiVersion: z.string().regex(/^(?!moonsieve\.dev\/)/),
    kind: z.enum(upstream),
  });
  return jsonSchemaOf(z.union([...own, resourceSelectorSchema, other]), 'moonsieve definition');
}

export function testJsonSchema(): object {
  return jsonSchemaOf(testFileSchema.extend({ cases: z.array(caseSchema).min(1) }), 'moonsieve test');
}
