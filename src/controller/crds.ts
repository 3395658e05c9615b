import { z } from 'zod';
import { getKindTraits, RESOURCE_KINDS, type ResourceKind } from './kinds.ts';
import { GROUP, SCHEDULE_IS_PERMANENT, statusSchema, VERSION } from './resource.ts';

// This file generates moonsieve's CustomResourceDefinitions from the same schemas that validate a spec and a status.

type JsonSchema = z.core.JSONSchema.JSONSchema;

const PRESERVE_UNKNOWN_FIELDS = { 'x-kubernetes-preserve-unknown-fields': true };

/** Only the API server sees every edit. A controller that was down would take the result for an Action that is to run now. */
const KEEP_SCHEDULE = {
  'x-kubernetes-validations': [
    { rule: '!has(oldSelf.schedule) || has(self.schedule)', message: `schedule ${SCHEDULE_IS_PERMANENT}` },
  ],
};

/**
 * Converts a JSON schema to a Kubernetes structural schema that checks only the shape. The controller checks the rest,
 * with better messages. An API server normally drops unknown fields and nulls, and a selector that loses a filter
 * matches more. With `verbatim` they are kept, so that they reach the controller, which refuses them.
 */
function toStructuralSchema(schema: JsonSchema, verbatim: boolean): object {
  const { type, description, required, properties = {}, items, additionalProperties: values } = schema;
  // A union has no structural form.
  if (typeof type !== 'string') return PRESERVE_UNKNOWN_FIELDS;
  const convertChild = (part: unknown): object => toStructuralSchema(part as JsonSchema, verbatim);
  const head = { description, type, enum: schema.enum };
  if (type === 'array') return { ...head, items: convertChild(items) };
  if (type !== 'object') return head;
  if (typeof values === 'object' && values.type) {
    return { ...head, additionalProperties: { ...convertChild(values), nullable: true } };
  }
  const fields = Object.entries(properties).map(([name, field]) => {
    // The server would check a null against the values of an enum, and refuse it.
    const nullable = verbatim && !(field as JsonSchema).enum;
    return [name, { ...convertChild(field), ...(nullable && { nullable }) }];
  });
  return {
    ...head,
    ...(verbatim && PRESERVE_UNKNOWN_FIELDS),
    required,
    ...(fields.length > 0 && { properties: Object.fromEntries(fields) }),
  };
}

/**
 * Names the fields of a spec, and accepts any content. `kubectl apply` goes on after a resource that the API server
 * rejects, so an Action would run without a mistyped Exception. One that is stored and invalid holds the Action back.
 */
function toLenientSchema({ properties = {} }: JsonSchema): object {
  const fields = Object.keys(properties).map((name) => [name, { ...PRESERVE_UNKNOWN_FIELDS, nullable: true }]);
  return { type: 'object', ...PRESERVE_UNKNOWN_FIELDS, properties: Object.fromEntries(fields) };
}

/** Returns the fields of `statusSchema` that a resource of this kind can have. */
function buildStatusSchema(kind: ResourceKind): z.ZodType {
  const { hasTargets, writes, tracksInventory, runsOnce } = getKindTraits(kind);
  if (!hasTargets)
    return statusSchema.pick({ observedGeneration: true, conditions: true, warnings: true, excepted: true });
  const { clusterInfo } = statusSchema.shape;
  const row = clusterInfo
    .unwrap()
    .element.omit(runsOnce ? {} : { lastRun: true, nextRunTime: true, waitingCount: true });
  const rows = z.array(row).describe(clusterInfo.unwrap().description ?? '');
  return statusSchema.extend({ clusterInfo: rows.optional() }).omit({
    excepted: true,
    ...(writes && { matched: true }),
    ...(!tracksInventory && { inventory: true }),
    ...(!runsOnce && { startedGeneration: true, schedule: true, targets: true }),
  });
}

function buildPrinterColumns(kind: ResourceKind): object[] {
  const ready = '.status.conditions[?(@.type=="Ready")]';
  const status = { name: 'Status', type: 'string', jsonPath: `${ready}.reason` };
  const age = { name: 'Age', type: 'date', jsonPath: '.metadata.creationTimestamp' };
  const message = { name: 'Message', type: 'string', jsonPath: `${ready}.message`, priority: 1 };
  const toCount = (name: string): object => ({ name, type: 'integer', jsonPath: `.status.${name.toLowerCase()}` });
  const { hasTargets, writes, runsOnce } = getKindTraits(kind);
  if (!hasTargets) {
    const use = { name: 'Use', type: 'string', jsonPath: '.status.conditions[?(@.type=="InUse")].reason' };
    return [status, use, toCount('Excepted'), { name: 'Until', type: 'string', jsonPath: '.spec.until' }, age, message];
  }
  const counts = ['Clusters', 'Provisioned', 'Failed', ...(writes ? [] : ['Matched'])];
  const schedule = [
    { name: 'Schedule', type: 'string', jsonPath: '.spec.schedule' },
    { name: 'Suspended', type: 'boolean', jsonPath: '.status.schedule.suspended' },
    { name: 'Last Run', type: 'date', jsonPath: '.status.schedule.lastRunTime' },
    // kubectl shows a date as an age, and cannot show one in the future.
    { name: 'Next Run', type: 'string', jsonPath: '.status.schedule.nextRunTime' },
    { name: 'Waiting', type: 'integer', jsonPath: '.status.schedule.waitingCount' },
  ];
  return [
    status,
    ...counts.map(toCount),
    ...(runsOnce ? schedule : []),
    age,
    { ...toCount('Overdue'), priority: 1 },
    message,
  ];
}

/** Returns the content of deploy/base/crds.yaml. */
export function buildCrds(): object[] {
  return RESOURCE_KINDS.map((kind) => {
    const plural = `${kind.toLowerCase()}s`;
    const { specSchema, hasTargets, runsOnce } = getKindTraits(kind);
    const spec = z.toJSONSchema(specSchema, { io: 'input' });
    const status = z.toJSONSchema(buildStatusSchema(kind), { io: 'input' });
    const openAPIV3Schema = {
      type: 'object',
      ...(hasTargets ? { required: ['spec'] } : PRESERVE_UNKNOWN_FIELDS),
      properties: {
        spec: hasTargets
          ? { ...toStructuralSchema(spec, true), ...(runsOnce && KEEP_SCHEDULE) }
          : toLenientSchema(spec),
        status: toStructuralSchema(status, false),
      },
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
            additionalPrinterColumns: buildPrinterColumns(kind),
            schema: { openAPIV3Schema },
          },
        ],
      },
    };
  });
}
