import { formatGroupKind } from '../model/crds.ts';
import type { KubeObject } from '../model/object.ts';
import type { Readiness } from './conditions.ts';
import {
  CURRENT,
  getNumberField,
  getStringField,
  listConditions,
  reportFailed,
  reportInProgress,
} from './conditions.ts';
import { checkDaemonSet, checkDeployment, checkJob, checkPod, checkReplicaSet, checkStatefulSet } from './workloads.ts';

// This file tells whether a live object is ready, by the rules of cli-utils' kstatus.

function checkCrd(object: KubeObject): Readiness {
  for (const { type, status, reason } of listConditions(object)) {
    if (type === 'Established' && status === 'True') return CURRENT;
    const refused = type === 'NamesAccepted' || (type === 'Established' && reason !== 'Installing');
    if (refused && status === 'False') return reportFailed(reason);
  }
  return reportInProgress('Installing');
}

function checkVolumeClaim(object: KubeObject): Readiness {
  return getStringField(object, 'status.phase') === 'Bound' ? CURRENT : reportInProgress('NotBound');
}

function checkService(object: KubeObject): Readiness {
  const unassigned =
    getStringField(object, 'spec.type') === 'LoadBalancer' && !getStringField(object, 'spec.clusterIP');
  return unassigned ? reportInProgress('NoIPAssigned') : CURRENT;
}

function checkReadyCondition(object: KubeObject): Readiness {
  const ready = listConditions(object).find(({ type }) => type === 'Ready');
  return ready && ready.status !== 'True' ? reportInProgress(ready.reason || 'NotReady') : CURRENT;
}

const RULES = new Map<string, (object: KubeObject, now: number) => Readiness>([
  ['Deployment.apps', checkDeployment],
  ['StatefulSet.apps', checkStatefulSet],
  ['DaemonSet.apps', checkDaemonSet],
  ['ReplicaSet.apps', checkReplicaSet],
  ['Job.batch', checkJob],
  ['Pod', checkPod],
  ['CustomResourceDefinition.apiextensions.k8s.io', checkCrd],
  ['PersistentVolumeClaim', checkVolumeClaim],
  ['Service', checkService],
]);

/** Applies the kstatus rules, except that a Job is ready only when it has completed. `now` is in epoch milliseconds. */
export function computeReadiness(object: KubeObject, now: number): Readiness {
  if (object.metadata?.deletionTimestamp) return { status: 'Terminating', message: 'it is being deleted' };
  const [generation, observed] = [
    getNumberField(object, 'metadata.generation'),
    getNumberField(object, 'status.observedGeneration'),
  ];
  if (generation !== undefined && observed !== undefined && generation !== observed) {
    return reportInProgress('LatestGenerationNotObserved', `its controller has seen ${observed}, not ${generation}`);
  }
  for (const { type, status, reason } of listConditions(object)) {
    if (status === 'True' && type === 'Reconciling') return reportInProgress(reason || type);
    if (status === 'True' && type === 'Stalled') return reportFailed(reason || type);
  }
  return (RULES.get(formatGroupKind(object)) ?? checkReadyCondition)(object, now);
}
