import type { JsonObject } from '../model/json.ts';
import type { Readiness } from './conditions.ts';
import {
  CURRENT,
  findCondition,
  getField,
  getStringField,
  inProgress,
  listAt,
  listConditions,
  numberAt,
  stalled,
} from './conditions.ts';

const NO_DEADLINE = 2 ** 31 - 1;
const SCHEDULING_MS = 15_000;

const countOf = (object: JsonObject, field: string): number => numberAt(object, `status.${field}`) ?? 0;
const replicasOf = (object: JsonObject): number => numberAt(object, 'spec.replicas') ?? 1;

function lacks(object: JsonObject, field: string, reason: string, wanted = replicasOf(object)): Readiness | undefined {
  const count = countOf(object, field);
  return count < wanted ? inProgress(reason, `${field} is ${count} of ${wanted}`) : undefined;
}

function surplus(object: JsonObject): Readiness | undefined {
  const extra = countOf(object, 'replicas') - replicasOf(object);
  return extra > 0 ? inProgress('ExtraPods', `${extra} still to stop`) : undefined;
}

export function deployment(object: JsonObject): Readiness {
  if (
    listConditions(object).some(({ type, reason }) => type === 'Progressing' && reason === 'ProgressDeadlineExceeded')
  ) {
    return stalled('ProgressDeadlineExceeded');
  }
  const rolledOut =
    (numberAt(object, 'spec.progressDeadlineSeconds') ?? NO_DEADLINE) === NO_DEADLINE ||
    findCondition(object, 'Progressing', 'True')?.reason === 'NewReplicaSetAvailable';
  const available = findCondition(object, 'Available', 'True') ? CURRENT : inProgress('DeploymentNotAvailable');
  return (
    lacks(object, 'replicas', 'LessReplicas') ??
    lacks(object, 'updatedReplicas', 'LessUpdated') ??
    surplus(object) ??
    lacks(object, 'availableReplicas', 'LessAvailable', countOf(object, 'updatedReplicas')) ??
    lacks(object, 'readyReplicas', 'LessReady') ??
    (rolledOut ? available : inProgress('ReplicaSetNotAvailable'))
  );
}

export function statefulSet(object: JsonObject): Readiness {
  if (getStringField(object, 'spec.updateStrategy.type') === 'OnDelete') return CURRENT;
  const scaling =
    lacks(object, 'replicas', 'LessReplicas') ?? lacks(object, 'readyReplicas', 'LessReady') ?? surplus(object);
  if (scaling) return scaling;
  const partition = numberAt(object, 'spec.updateStrategy.rollingUpdate.partition');
  if (partition !== undefined) {
    return lacks(object, 'updatedReplicas', 'PartitionRollout', replicasOf(object) - partition) ?? CURRENT;
  }
  const revised = getStringField(object, 'status.currentRevision') === getStringField(object, 'status.updateRevision');
  return lacks(object, 'currentReplicas', 'LessCurrent') ?? (revised ? CURRENT : inProgress('RevisionMismatch'));
}

export function daemonSet(object: JsonObject): Readiness {
  if (numberAt(object, 'metadata.generation') === undefined) return inProgress('NoGeneration');
  if (numberAt(object, 'status.observedGeneration') === undefined) return inProgress('NoObservedGeneration');
  const wanted = numberAt(object, 'status.desiredNumberScheduled');
  if (wanted === undefined) return inProgress('NoDesiredNumber');
  return (
    lacks(object, 'currentNumberScheduled', 'LessCurrent', wanted) ??
    lacks(object, 'updatedNumberScheduled', 'LessUpdated', wanted) ??
    lacks(object, 'numberAvailable', 'LessAvailable', wanted) ??
    lacks(object, 'numberReady', 'LessReady', wanted) ??
    CURRENT
  );
}

export function replicaSet(object: JsonObject): Readiness {
  if (findCondition(object, 'ReplicaFailure', 'True')) return inProgress('ReplicaFailure');
  return (
    lacks(object, 'fullyLabeledReplicas', 'LessLabelled') ??
    lacks(object, 'availableReplicas', 'LessAvailable') ??
    lacks(object, 'readyReplicas', 'LessReady') ??
    surplus(object) ??
    CURRENT
  );
}

export function pod(object: JsonObject, now: number): Readiness {
  const phase = getStringField(object, 'status.phase');
  if (phase === 'Succeeded' || phase === 'Failed') return CURRENT;
  if (phase === 'Running') {
    if (findCondition(object, 'Ready', 'True')) return CURRENT;
    const looping = listAt(object, 'status.containerStatuses').find(
      (container) => getStringField(container, 'state.waiting.reason') === 'CrashLoopBackOff',
    );
    return looping
      ? stalled('ContainerCrashLooping', getStringField(looping, 'name'))
      : inProgress('PodRunningNotReady');
  }
  if (phase !== 'Pending') return inProgress('PodNotObserved', phase);
  if (findCondition(object, 'PodScheduled', 'False')?.reason !== 'Unschedulable') return inProgress('PodPending');
  const young = now - Date.parse(getStringField(object, 'metadata.creationTimestamp')) < SCHEDULING_MS;
  return young ? inProgress('PodNotScheduled') : stalled('PodUnschedulable');
}

/** kstatus calls a running Job ready, which lets what depends on a migration start before it has ended. */
export function job(object: JsonObject): Readiness {
  for (const { type, status, reason } of listConditions(object)) {
    if (status !== 'True') continue;
    if (type === 'Failed') return stalled('JobFailed', reason);
    if (type === 'Complete' || (type === 'Suspended' && getField(object, 'spec.suspend') === true)) return CURRENT;
  }
  return inProgress(getStringField(object, 'status.startTime') ? 'JobRunning' : 'JobNotStarted');
}
