import type { KubeObject } from '../model/object.ts';

// These are the annotations that a set writes on its objects, or obeys when it applies and prunes them.

/** Names the set that owns an object, as in cli-utils. */
export const OWNER_ANNOTATION = 'config.k8s.io/owning-inventory';
/** Marks an object that existed before its set did. The set never deletes it. */
export const ADOPTED_ANNOTATION = 'moonsieve.dev/adopted';
export const DEPLOYED_ANNOTATION = 'projectsveltos.io/deployed-by-sveltos';
/** The UID that an object had in the snapshot that it was restored from. */
export const RESTORED_FROM_ANNOTATION = 'moonsieve.dev/restored-from';
/** The target whose content an object has, where several targets of a set could write it. */
export const RENDERED_FOR_ANNOTATION = 'moonsieve.dev/rendered-for';
export const DEPENDS_ON_ANNOTATION = 'config.kubernetes.io/depends-on';

const DIRECTIVE_PREFIXES = [
  'config.k8s.io/',
  'config.kubernetes.io/',
  'cli-utils.sigs.k8s.io/',
  'client.lifecycle.config.k8s.io/',
  'moonsieve.dev/',
];

/** Whether an annotation says how its own object is applied or pruned, which a copy must not inherit. */
export function isApplyDirective(key: string): boolean {
  return DIRECTIVE_PREFIXES.some((prefix) => key.startsWith(prefix));
}

export function getAnnotation(object: KubeObject, key: string): string | undefined {
  return object.metadata?.annotations?.[key];
}

/** Whether a live object asks not to be pruned. */
export function hasKeepAnnotation(live: KubeObject): boolean {
  return (
    getAnnotation(live, 'cli-utils.sigs.k8s.io/on-remove') === 'keep' ||
    getAnnotation(live, 'client.lifecycle.config.k8s.io/deletion') === 'detach'
  );
}

/** Whether a manifest asks to be created and never updated. */
export function ignoresMutation(manifest: KubeObject): boolean {
  return getAnnotation(manifest, 'client.lifecycle.config.k8s.io/mutation') === 'ignore';
}
