import { formatGroupKind } from '../model/crds.ts';
import type { KubeObject } from '../model/object.ts';
import type { Readiness } from './conditions.ts';
import { CURRENT, getStringField, inProgress, listConditions, numberAt, stalled } from './conditions.ts';
import { daemonSet, deployment, job, pod, replicaSet, statefulSet } from './workloads.ts';

function crd(object: KubeObject): Readiness {
  for (const { type, status, reason } of listConditions(object)) {
    if (type === 'Established' && status === 'True') return CURRENT;
    const refused = type === 'NamesAccepted' || (type === 'Established' && reason !== 'Installing');
    if (refused && status === 'False') return stalled(reason);
  }
  return inProgress('Installing');
}

function claim(object: KubeObject): Readiness {
  return getStringField(object, 'status.phase') === 'Bound' ? CURRENT : inProgress('NotBound');
}

function service(object: KubeObject): Readiness {
  const unassigned =
    getStringField(object, 'spec.type') === 'LoadBalancer' && !getStringField(object, 'spec.clusterIP');
  return unassigned ? inProgress('NoIPAssigned') : CURRENT;
}

function anyKind(object: KubeObject): Readiness {
  const ready = listConditions(object).find(({ type }) => type === 'Ready');
  return ready && ready.status !== 'True' ? inProgress(ready.reason || 'NotReady') : CURRENT;
}

const RULES = new Map<string, (object: KubeObject, now: number) => Readiness>([
  ['Deployment.apps', deployment],
  ['StatefulSet.apps', statefulSet],
  ['DaemonSet.apps', daemonSet],
  ['ReplicaSet.apps', replicaSet],
  ['Job.batch', job],
  ['Pod', pod],
  ['CustomResourceDefinition.apiextensions.k8s.io', crd],
  ['PersistentVolumeClaim', claim],
  ['Service', service],
]);

/** The kstatus rules, except that a Job is ready only when it has completed. `now` is in epoch milliseconds. */
export function computeReadiness(object: KubeObject, now: number): Readiness {
  if (object.metadata?.deletionTimestamp) return { status: 'Terminating', message: 'it is being deleted' };
  const [generation, observed] = [
    numberAt(object, 'metadata.generation'),
    numberAt(object, 'status.observedGeneration'),
  ];
  if (generation !== undefined && observed !== undefined && generation !== observed) {
    return inProgress('LatestGenerationNotObserved', `its controller has seen ${observed}, not ${generation}`);
  }
  for (const { type, status, reason } of listConditions(object)) {
    if (status === 'True' && type === 'Reconciling') return inProgress(reason || type);
    if (status === 'True' && type === 'Stalled') return stalled(reason || type);
  }
  return (RULES.get(formatGroupKind(object)) ?? anyKind)(object, now);
}
