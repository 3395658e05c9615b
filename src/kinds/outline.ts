import { z } from 'zod';
import { type Definition } from '../model/definition.ts';
import { type JsonObject, pickFields } from '../model/json.ts';
import { NO_ORIGIN } from '../model/origin.ts';
import { validate } from '../model/validate.ts';
import { envelopeSchema, targetFields } from './envelope.ts';
import { parseWithoutGuard } from './parse.ts';
import { readTenantUser, TENANT_LABELS } from './tenant.ts';

// The outline is the part of an encrypted definition that stays readable. It is enough to schedule, show, restore and
// remove the definition. It has no manifest, patch, script or annotation, since any of those may repeat a Secret's
// value or hold its checksum.

const SPEC_FIELDS = [
  'actionType',
  'allowPrune',
  'applyBehavior',
  'clusterDeploymentRefs',
  'clusterDeploymentSelector',
  'clusters',
  'clusterSelector',
  'interval',
  'inventoryPolicy',
  'resourceApplyMode',
  'timeout',
  'wait',
];

const actionOutlineSchema = envelopeSchema.extend({
  spec: z.object({ actionType: z.string().default(''), ...targetFields }),
});

export function outlineDocument({ document, name, namespace }: Definition): JsonObject {
  const labels = pickFields((document.metadata as JsonObject).labels, TENANT_LABELS);
  return {
    ...pickFields(document, ['apiVersion', 'kind']),
    metadata: { name, ...(namespace && { namespace }), labels },
    spec: pickFields(document.spec, SPEC_FIELDS),
  };
}

/** Reads a stored document that has the field `encrypted`. The result can be removed, but must be decrypted to be applied. */
export function parseOutline(document: JsonObject): Definition {
  const { encrypted, ...outline } = document;
  const { hash } = validate(z.object({ hash: z.string() }), encrypted, NO_ORIGIN, ['encrypted']);
  if (outline.kind !== 'Action' && outline.kind !== 'ManagedClusterAction') {
    return { ...parseWithoutGuard(outline, NO_ORIGIN), hash, document };
  }
  // An Action's own schema requires the fields that say what it does.
  const { kind, metadata, spec } = validate(actionOutlineSchema, outline);
  return {
    kind,
    namespace: metadata.namespace,
    name: metadata.name,
    spec: { resourceSelectors: [] },
    writes: { type: 'Action', operation: { verb: 'Invalid', actionType: spec.actionType } },
    clusterSelector: spec.clusterSelector,
    impersonate: readTenantUser(metadata.labels ?? {}, NO_ORIGIN),
    hash,
    document,
  };
}
