import { z } from 'zod';
import { actionSpecSchema } from '../kinds/action/schema.ts';
import { selectionSpecSchema } from '../kinds/selection/schema.ts';
import { syncSetSpecSchema } from '../kinds/syncset/schema.ts';
import { GROUP, KINDS, type Kind, statusSchema, VERSION } from './resource.ts';

type Schema = z.core.JSONSchema.JSONSchema;

const SCHEMAS: Record<Kind, { spec: z.ZodType; status: z.ZodType }> = {
  Selection: { spec: selectionSpecSchema, status: statusSchema.omit({ inventory: true, startedGeneration: true }) },
  SyncSet: { spec: syncSetSpecSchema, status: statusSchema.omit({ matched: true, startedGeneration: true }) },
  Action: { spec: actionSpecSchema, status: statusSchema.omit({ matched: true, inventory: true }) },
};

const KEEP = { 'x-kubernetes-preserve-unknown-fields': true };

/**
 * The shape alone, as a structural schema: the controller checks the rest, and words its faults better. A server drops
 * unknown fields and null values before anyone sees them, and a selector that loses a filter matches more. So a spec is
 * `verbatim`, and they reach the controller, which refuses them.
 */
function structural(schema: Schema, verbatim: boolean): object {
  const { type, description, required, properties = {}, items, additionalProperties: values } = schema;
  // A union has no structural form.
  if (typeof type !== 'string') return KEEP;
  const inner = (part: unknown): object => structural(part as Schema, verbatim);
  const head = { description, type, enum: schema.enum };
  if (type === 'array') return { ...head, items: inner(items) };
  if (type !== 'object') return head;
  if (typeof values === 'object' && values.type) {
    return { ...head, additionalProperties: { ...inner(values), nullable: true } };
  }
  const fields = Object.entries(properties).map(([name, field]) => {
    // The server would check a null against the values of an enum, and refuse it.
    const nullable = verbatim && !(field as Schema).enum;
    return [name, { ...inner(field), ...(nullable && { nullable }) }];
  });
  return {
    ...head,
    ...(verbatim && KEEP),
    required,
    ...(fields.length > 0 && { properties: Object.fromEntries(fields) }),
  };
}

function columnsOf(kind: Kind): object[] {
  const ready = '.status.conditions[?(@.type=="Ready")]';
  const counts = ['Clusters', 'Provisioned', 'Failed', ...(kind === 'Selection' ? ['Matched'] : [])];
  return [
    { name: 'Status', type: 'string', jsonPath: `${ready}.reason` },
    ...counts.map((name) => ({ name, type: 'integer', jsonPath: `.status.${name.toLowerCase()}` })),
    { name: 'Age', type: 'date', jsonPath: '.metadata.creationTimestamp' },
    { name: 'Message', type: 'string', jsonPath: `${ready}.message`, priority: 1 },
  ];
}

/** The content of deploy/base/crds.yaml. */
export function customResourceDefinitions(): object[] {
  return KINDS.map((kind) => {
    const plural = `${kind.toLowerCase()}s`;
    const part = (name: 'spec' | 'status'): object =>
      structural(z.toJSONSchema(SCHEMAS[kind][name], { io: 'input' }), name === 'spec');
    const openAPIV3Schema = {
      type: 'object',
      required: ['spec'],
      properties: { spec: part('spec'), status: part('status') },
    };
    return {
      apiVersion: 'apiextensions.k8s.io/v1',
      kind: 'CustomResourceDefinition',
      metadata: { name: `${plural}.${GROUP}` },
      spec: {
        group: GROUP,
        scope: 'Cluster',
        names: { kind, plural, categories: ['moonsieve'] },
        versions: [
          {
            name: VERSION,
            served: true,
            storage: true,
            subresources: { status: {} },
            additionalPrinterColumns: columnsOf(kind),
            schema: { openAPIV3Schema },
          },
        ],
      },
    };
  });
}
