import { Redis } from 'ioredis';
import { onTestFinished } from 'vitest';

export function openRedis(url: string) {
  const redis = new Redis(url);
  onTestFinished(() => redis.disconnect());
  return redis;
}

export const document = (apiVersion: string, kind: string, spec: object, metadata: object = {}) => ({
  apiVersion,
  kind,
  metadata: { name: 'x', ...metadata },
  spec,
});

export const ours = (kind: string, spec: object, metadata?: object) =>
  document('moonsieve.dev/v1', kind, { clusters: ['prod'], ...spec }, metadata);

export const hive = (kind: string, spec: object) => document('hive.openshift.io/v1', kind, spec);

export const cleaner = (spec: object, metadata?: object) =>
  document('apps.projectsveltos.io/v1alpha1', 'Cleaner', spec, metadata);

export const managedAction = (actionType: string, kube: object) =>
  document(
    'action.open-cluster-management.io/v1beta1',
    'ManagedClusterAction',
    { actionType, kube },
    { namespace: 'prod' },
  );

type Selecting = { resourceSelectors: object[]; aggregatedSelection?: string };

/** Each way to delete what a selection matches. `more` holds the fields that all of them share. */
export const DELETING: Record<
  string,
  (selecting: Selecting, more?: object, metadata?: object) => ReturnType<typeof document>
> = {
  resourceSelectors: (selecting, more, metadata) =>
    ours('Action', { actionType: 'Delete', ...selecting, ...more }, metadata),
  resourcePolicySet: (resourcePolicySet, more, metadata) =>
    ours('Action', { actionType: 'Delete', resourcePolicySet, ...more }, metadata),
  Cleaner: (resourcePolicySet, more, metadata) => cleaner({ resourcePolicySet, ...more }, metadata),
};

/** The options that make the library write with this document on `prod`. */
export const writing = ({ kind }: { kind: string }) => ({
  clusters: ['prod'],
  ...(kind === 'Cleaner' && { asAction: true }),
});

/** Moves Redis' clock on, as the store reads it. */
export async function advanceClock(url: string, ms: number) {
  await openRedis(url).set('{moonsieve}:store:clock', String((Date.now() + ms) * 1000));
}
