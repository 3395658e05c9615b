import { z } from 'zod';
import type { ActionOperation, DeleteOptions } from '../../model/action.ts';
import { namespaceSchema } from '../../model/field-schemas.ts';
import { ROUNDED_NUMBER_MESSAGE } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import type { Origin } from '../../model/origin.ts';
import { createInvalidError, validate } from '../../model/validate.ts';
import { isSecret, listOwnValues } from '../../secrets/find-secrets.ts';
import { hasExactNumbers, patchTextSchema } from '../manifests.ts';

// This file reads `spec.kube`, with which an Action names the one object that it writes to.

const text = z.string().min(1, 'cannot be empty');

const templateSchema = z
  .looseObject({
    apiVersion: text,
    kind: text,
    metadata: z
      .looseObject({
        name: z.string().optional(),
        generateName: text.optional(),
        namespace: namespaceSchema.optional(),
      })
      .refine(({ name, generateName }) => name || generateName, { path: ['name'], error: 'is required' }),
  })
  .refine(hasExactNumbers, ROUNDED_NUMBER_MESSAGE)
  .transform((object) => JSON.parse(JSON.stringify(object)) as KubeObject);

/** Open Cluster Management's KubeWorkSpec. It accepts a template even for an action type that does not use one. */
export const kubeSchema = z.strictObject({
  resource: z.string().optional(),
  name: z.string().optional(),
  namespace: namespaceSchema.optional(),
  template: z.looseObject({}).optional(),
});

export const patchingKubeSchema = kubeSchema.extend({
  patch: patchTextSchema.optional(),
  patchType: z.enum(['strategic', 'merge', 'json']).optional(),
});

type KubeFields = z.output<typeof patchingKubeSchema>;

const PATH = ['spec', 'kube'];

function readTemplateOperation(verb: 'Create' | 'Update', kube: KubeFields, origin: Origin): ActionOperation {
  const path = [...PATH, 'template'];
  const template = validate(templateSchema, kube.template, origin, path);
  if (verb === 'Update' && !template.metadata?.name) {
    throw createInvalidError([{ path: [...path, 'metadata', 'name'], message: 'is required' }], origin);
  }
  if (verb === 'Update' && isSecret(template) && listOwnValues(template).length === 0) {
    throw createInvalidError(
      [{ path, message: "an Update replaces the object, and would erase the Secret's values: use Patch" }],
      origin,
    );
  }
  if (kube.namespace) template.metadata = { ...template.metadata, namespace: kube.namespace };
  return { verb, template };
}

/** Returns the operation that an Action performs on the one object that `kube` names. */
export function readNamedOperation(
  verb: 'Create' | 'Update' | 'Delete' | 'Patch',
  kube: KubeFields,
  deletion: DeleteOptions | undefined,
  origin: Origin,
): ActionOperation {
  if (verb === 'Create' || verb === 'Update') return readTemplateOperation(verb, kube, origin);
  const named = validate(z.object({ resource: text, name: text }), kube, origin, PATH);
  const address = { ...named, namespace: kube.namespace || undefined };
  if (verb === 'Delete') return { verb, address, deletion };
  const patch = validate(text, kube.patch, origin, [...PATH, 'patch']);
  return { verb, address, patch, patchType: kube.patchType ?? 'strategic' };
}
