import type { ClusterApi } from '../kube/clusters.ts';
import { formatGroupKind } from '../model/crds.ts';
import { type KubeObject, type ObjectRef, objectKey, splitApiVersion } from '../model/object.ts';
import { getStringField, listAt } from '../readiness/conditions.ts';
import { type Restoring, unlessUnserved } from './restoring.ts';

/** Lists the objects that would create `object` again: its controller, and for a Deployment's Pod that Deployment. */
function listControllers(object: KubeObject): ObjectRef[] {
  const owner = listAt(object, 'metadata.ownerReferences').find(({ controller }) => controller === true);
  // A controller would put an empty claim in the place of one that it owns, so a claim is always restored.
  if (!owner || formatGroupKind(object) === 'PersistentVolumeClaim') return [];
  const [apiVersion, kind, name] = [
    getStringField(owner, 'apiVersion'),
    getStringField(owner, 'kind'),
    getStringField(owner, 'name'),
  ];
  const ref = { apiVersion, kind, namespace: object.metadata?.namespace, name };
  const suffix = `-${object.metadata?.labels?.['pod-template-hash']}`;
  if (kind !== 'ReplicaSet' || !name.endsWith(suffix)) return [ref];
  return [ref, { ...ref, kind: 'Deployment', name: name.slice(0, -suffix.length) }];
}

/** Returns a test of whether a saved object has a controller in the snapshot or on the cluster, which will recreate it. */
export function createControllerCheck(
  { survey, mapNamespace }: Restoring,
  api: ClusterApi,
): (saved: KubeObject) => Promise<boolean> {
  const lookups = new Map<string, Promise<boolean>>();

  async function isOnCluster({ apiVersion, kind, namespace, name }: ObjectRef): Promise<boolean> {
    const served = await api.resolve({ group: splitApiVersion(apiVersion).group, kind }).catch(unlessUnserved);
    if (!served) return false;
    const mapped = served.namespaced && namespace ? mapNamespace(namespace) : undefined;
    const live = await api.get({ apiVersion: served.apiVersion, kind, namespace: mapped, name });
    return live !== undefined && !live.metadata?.deletionTimestamp;
  }

  return async (saved) => {
    const controllers = listControllers(saved);
    const keys = controllers.flatMap((ref) => [objectKey(ref), objectKey({ ...ref, namespace: undefined })]);
    if (keys.some((key) => survey.restorable.has(key))) return true;
    for (const ref of controllers) {
      if (!lookups.has(objectKey(ref))) lookups.set(objectKey(ref), isOnCluster(ref));
      if (await lookups.get(objectKey(ref))) return true;
    }
    return false;
  };
}
