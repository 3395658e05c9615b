import type { JsonObject } from '../model/json.ts';
import type { Readiness } from './conditions.ts';
import {
  CURRENT,
  findCondition,
  getField,
  getListField,
  getNumberField,
  getStringField,
  listConditions,
  reportFailed,
  reportInProgress,
} from './conditions.ts';

// These are the kstatus readiness rules for Pods and the workloads that run them.

const NO_DEADLINE = 2 ** 31 - 1;
const SCHEDULING_MS = 15_000;

const getStatusCount = (object: JsonObject, field: string): number => getNumberField(object, `status.${field}`) ?? 0;
const getDesiredReplicas = (object: JsonObject): number => getNumberField(object, 'spec.replicas') ?? 1;

/** Returns InProgress if a count in the object's status is below the desired one. */
function checkCount(
  object: JsonObject,
  field: string,
  reason: string,
  desired = getDesiredReplicas(object),
): Readiness | undefined {
  const count = getStatusCount(object, field);
  return count < desired ? reportInProgress(reason, `${field} is ${count} of ${desired}`) : undefined;
}

function checkExtraPods(object: JsonObject): Readiness | undefined {
  const extra = getStatusCount(object, 'replicas') - getDesiredReplicas(object);
  return extra > 0 ? reportInProgress('ExtraPods', `${extra} still to stop`) : undefined;
}

export function checkDeployment(object: JsonObject): Readiness {
  if (
    listConditions(object).some(({ type, reason }) => type === 'Progressing' && reason === 'ProgressDeadlineExceeded')
  ) {
    return reportFailed('ProgressDeadlineExceeded');
  }
  const rolledOut =
    (getNumberField(object, 'spec.progressDeadlineSeconds') ?? NO_DEADLINE) === NO_DEADLINE ||
    findCondition(object, 'Progressing', 'True')?.reason === 'NewReplicaSetAvailable';
  const available = findCondition(object, 'Available', 'True') ? CURRENT : reportInProgress('DeploymentNotAvailable');
  return (
    checkCount(object, 'replicas', 'LessReplicas') ??
    checkCount(object, 'updatedReplicas', 'LessUpdated') ??
    checkExtraPods(object) ??
    checkCount(object, 'availableReplicas', 'LessAvailable', getStatusCount(object, 'updatedReplicas')) ??
    checkCount(object, 'readyReplicas', 'LessReady') ??
    (rolledOut ? available : reportInProgress('ReplicaSetNotAvailable'))
  );
}

export function checkStatefulSet(object: JsonObject): Readiness {
  if (getStringField(object, 'spec.updateStrategy.type') === 'OnDelete') return CURRENT;
  const scaling =
    checkCount(object, 'replicas', 'LessReplicas') ??
    checkCount(object, 'readyReplicas', 'LessReady') ??
    checkExtraPods(object);
  if (scaling) return scaling;
  const partition = getNumberField(object, 'spec.updateStrategy.rollingUpdate.partition');
  if (partition !== undefined) {
    return checkCount(object, 'updatedReplicas', 'PartitionRollout', getDesiredReplicas(object) - partition) ?? CURRENT;
  }
  const revised = getStringField(object, 'status.currentRevision') === getStringField(object, 'status.updateRevision');
  return (
    checkCount(object, 'currentReplicas', 'LessCurrent') ?? (revised ? CURRENT : reportInProgress('RevisionMismatch'))
  );
}

export function checkDaemonSet(object: JsonObject): Readiness {
  if (getNumberField(object, 'metadata.generation') === undefined) return reportInProgress('NoGeneration');
  if (getNumberField(object, 'status.observedGeneration') === undefined)
    return reportInProgress('NoObservedGeneration');
  const desired = getNumberField(object, 'status.desiredNumberScheduled');
  if (desired === undefined) return reportInProgress('NoDesiredNumber');
  return (
    checkCount(object, 'currentNumberScheduled', 'LessCurrent', desired) ??
    checkCount(object, 'updatedNumberScheduled', 'LessUpdated', desired) ??
    checkCount(object, 'numberAvailable', 'LessAvailable', desired) ??
    checkCount(object, 'numberReady', 'LessReady', desired) ??
    CURRENT
  );
}

export function checkReplicaSet(object: JsonObject): Readiness {
  if (findCondition(object, 'ReplicaFailure', 'True')) return reportInProgress('ReplicaFailure');
  return (
    checkCount(object, 'fullyLabeledReplicas', 'LessLabelled') ??
    checkCount(object, 'availableReplicas', 'LessAvailable') ??
    checkCount(object, 'readyReplicas', 'LessReady') ??
    checkExtraPods(object) ??
    CURRENT
  );
}

export function checkPod(object: JsonObject, now: number): Readiness {
  const phase = getStringField(object, 'status.phase');
  if (phase === 'Succeeded' || phase === 'Failed') return CURRENT;
  if (phase === 'Running') {
    if (findCondition(object, 'Ready', 'True')) return CURRENT;
    const looping = getListField(object, 'status.containerStatuses').find(
      (container) => getStringField(container, 'state.waiting.reason') === 'CrashLoopBackOff',
    );
    return looping
      ? reportFailed('ContainerCrashLooping', getStringField(looping, 'name'))
      : reportInProgress('PodRunningNotReady');
  }
  if (phase !== 'Pending') return reportInProgress('PodNotObserved', phase);
  if (findCondition(object, 'PodScheduled', 'False')?.reason !== 'Unschedulable') return reportInProgress('PodPending');
  const young = now - Date.parse(getStringField(object, 'metadata.creationTimestamp')) < SCHEDULING_MS;
  return young ? reportInProgress('PodNotScheduled') : reportFailed('PodUnschedulable');
}

/** kstatus calls a running Job ready, which lets what depends on a migration start before it has ended. */
export function checkJob(object: JsonObject): Readiness {
  for (const { type, status, reason } of listConditions(object)) {
    if (status !== 'True') continue;
    if (type === 'Failed') return reportFailed('JobFailed', reason);
    if (type === 'Complete' || (type === 'Suspended' && getField(object, 'spec.suspend') === true)) return CURRENT;
  }
  return reportInProgress(getStringField(object, 'status.startTime') ? 'JobRunning' : 'JobNotStarted');
}
