import { z } from 'zod';
import { scriptAt } from '../../model/origin.ts';
import { createInvalidError, validate } from '../../model/validate.ts';
import type { SpecReader } from '../envelope.ts';
import { unsupported } from '../unread-fields.ts';
import { flatSelector, flatSpecSchema, isFlat, sveltosSelectors, sveltosSelectorsSchema } from './sveltos-selectors.ts';

export const eventSourceSpecSchema = z.strictObject({
  resourceSelectors: sveltosSelectorsSchema.default([]),
  aggregatedSelection: z.string().optional(),
  collectResources: z.boolean().optional(),
  messagingMatchCriteria: unsupported('it matches CloudEvents on NATS, and moonsieve reads only Kubernetes objects'),
});

const readFlat: SpecReader = (value, origin) => {
  const fields = validate(flatSpecSchema, value, origin, ['spec']);
  return {
    spec: {
      upstream: 'Sveltos',
      resourceSelectors: [flatSelector(fields, ['spec'], origin)],
      collectResources: fields.collectResources || undefined,
    },
  };
};

export const readEventSource: SpecReader = (value, origin, metadata) => {
  if (isFlat(value)) return readFlat(value, origin, metadata);
  const fields = validate(eventSourceSpecSchema, value, origin, ['spec']);
  if (fields.resourceSelectors.length === 0) {
    throw createInvalidError([{ path: ['spec', 'resourceSelectors'], message: 'needs at least one selector' }], origin);
  }
  return {
    spec: {
      upstream: 'Sveltos',
      resourceSelectors: sveltosSelectors(fields.resourceSelectors, ['spec'], origin),
      aggregatedSelection: scriptAt(fields.aggregatedSelection, ['spec', 'aggregatedSelection'], origin),
      collectResources: fields.collectResources || undefined,
    },
  };
};
