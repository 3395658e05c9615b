import { z } from 'zod';
import { type Definition } from '../model/definition.ts';
import { type JsonObject, pickFields } from '../model/json.ts';
import { NO_ORIGIN } from '../model/origin.ts';
import { validate } from '../model/validate.ts';
import { envelopeSchema, readTenantUser, TENANT_LABELS } from './common-fields.ts';
import { parseWithoutGuard } from './parse.ts';
import { getKind, KINDS } from './registry.ts';

// The outline is the part of an encrypted definition that stays readable. It is enough to schedule, show, restore and
// remove the definition. It has no manifest, patch, script or annotation, since any of those may repeat a Secret's
// value or hold its checksum.

export function buildOutline({ document, name, namespace, writes }: Definition): JsonObject {
  const labels = pickFields((document.metadata as JsonObject).labels, TENANT_LABELS);
  return {
    ...pickFields(document, ['apiVersion', 'kind']),
    metadata: { name, ...(namespace && { namespace }), labels },
    spec: pickFields(document.spec, getKind({ writes }).outlineFields),
  };
}

/** Reads a stored document that has the field `encrypted`. The result can be removed, but must be decrypted to be applied. */
export function parseOutline(document: JsonObject): Definition {
  const { encrypted, ...outline } = document;
  const { hash } = validate(z.object({ hash: z.string() }), encrypted, NO_ORIGIN, ['encrypted']);
  const { readOutline } =
    Object.values(KINDS).find(({ documents }) => documents.some(({ kind }) => kind === outline.kind)) ?? {};
  if (!readOutline) return { ...parseWithoutGuard(outline, NO_ORIGIN), hash, document };
  const { kind, metadata, spec } = validate(envelopeSchema, outline);
  return {
    kind,
    namespace: metadata.namespace,
    name: metadata.name,
    ...readOutline(spec, NO_ORIGIN, metadata),
    impersonate: readTenantUser(metadata.labels ?? {}, NO_ORIGIN),
    hash,
    document,
  };
}
