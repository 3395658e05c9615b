import type { ActionWrites } from './action.ts';
import type { KubeObject, ObjectRef } from './object.ts';
import type { Script } from './origin.ts';
import { TEMPLATE_ANNOTATION, type TemplateDialect } from './template.ts';

// Like a SelectionSpec, these are covered by `hash`: a field at its default is absent.

/** Kinds whose deletion destroys more than the object itself. */
export const PROTECTED_KINDS = [
  'Namespace',
  'CustomResourceDefinition',
  'PersistentVolumeClaim',
  'PersistentVolume',
] as const;

export type ProtectedKind = (typeof PROTECTED_KINDS)[number];

/** Where a set takes content from, in the management cluster. */
export interface SourceRef {
  kind: 'ConfigMap' | 'Secret';
  namespace: string;
  name: string;
}

export interface SyncSetWrites {
  type: 'SyncSet';
  resources?: KubeObject[];
  patches?: (ObjectRef & { patchType: 'strategic' | 'merge' | 'json'; patch: string })[];
  secretMappings?: Record<'sourceRef' | 'targetRef', Omit<SourceRef, 'kind'>>[];
  /** Local content is applied to the management cluster. */
  policyRefs?: (SourceRef & { deploymentType?: 'Local' })[];
  /** Of all the inline resources. One of them may also say for itself that it is a template. */
  resourceTemplates?: TemplateDialect;
  patchTemplates?: TemplateDialect;
  mode?: 'Sync';
  behavior?: 'CreateOnly' | 'CreateOrUpdate';
  adoption?: 'AdoptIfNoInventory' | 'MustMatch';
  allowPrune?: (ProtectedKind | 'EmptySet')[];
  wait?: true;
  timeoutMs?: number;
  /** Argo CD health scripts, which replace the kstatus rules for their kinds. */
  health?: { group: string; kind: string; script: Script }[];
}

/** What a definition does to its clusters, beyond reading them. */
export type Writes = SyncSetWrites | ActionWrites;

/** Undefined for an object that is no template. */
export function findTemplateDialect(
  { resourceTemplates }: Pick<SyncSetWrites, 'resourceTemplates'>,
  { metadata }: KubeObject,
): TemplateDialect | undefined {
  return resourceTemplates ?? (metadata?.annotations?.[TEMPLATE_ANNOTATION] === undefined ? undefined : 'Sveltos');
}
