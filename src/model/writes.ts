import type { ActionWrites } from './action.ts';
import type { KubeObject, ObjectRef } from './object.ts';
import type { Script } from './origin.ts';
import { TEMPLATE_ANNOTATION, type TemplateDialect } from './template.ts';

// These types describe what a parsed definition writes to a cluster. Like a SelectionSpec they are covered by `hash`,
// so a field at its default must be absent.

/** Kinds whose deletion destroys more than the object itself. */
export const PROTECTED_KINDS = [
  'Namespace',
  'CustomResourceDefinition',
  'PersistentVolumeClaim',
  'PersistentVolume',
] as const;

export type ProtectedKind = (typeof PROTECTED_KINDS)[number];

/** A ConfigMap or Secret in the management cluster that a set takes content from. */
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
  /**
   * The template dialect of all the inline resources. Without it, a resource can still declare itself a template by an
   * annotation.
   */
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

/** Returns the template dialect of an object, or undefined if it is not a template. */
export function findTemplateDialect(
  { resourceTemplates }: Pick<SyncSetWrites, 'resourceTemplates'>,
  { metadata }: KubeObject,
): TemplateDialect | undefined {
  return resourceTemplates ?? (metadata?.annotations?.[TEMPLATE_ANNOTATION] === undefined ? undefined : 'Sveltos');
}
