import { describe, expect, test } from 'vitest';
import { computeReadiness } from '../../../src/readiness/readiness.ts';

const NOW = Date.parse('2026-01-01T00:01:00Z');

/** Each is `Type=Status` or `Type=Status/Reason`. */
function having(...given: string[]) {
  const conditions = given
    .map((text) => text.split(/[=/]/))
    .map(([type, status, reason]) => ({ type, status, reason }));
  return { conditions };
}

/** The verdict, then how the object's status, spec and metadata differ from those of a ready one. */
type Case = [verdict: string, status?: object, spec?: object, metadata?: object];

function rules(apiVersion: string, kind: string, ready: { spec?: object; status?: object }, cases: Case[]) {
  describe(kind, () => {
    test.each<Case>([['Current'], ...cases])('%s (%#)', (verdict, ...[status, spec, metadata]) => {
      const object: any = {
        apiVersion,
        kind,
        metadata: { generation: 2, ...metadata },
        spec: { ...ready.spec, ...spec },
        status: { ...ready.status, ...status },
      };
      const found = computeReadiness(object, NOW);
      expect([found.status, ...(/\((\w+)/.exec(found.message)?.slice(1) ?? [])].join(' ')).toBe(verdict);
    });
  });
}

rules('a.test/v1', 'Deployment', {}, [
  ['Terminating', {}, {}, { deletionTimestamp: '2026-01-01T00:00:00Z' }],
  ['InProgress LatestGenerationNotObserved', { observedGeneration: 1, ...having('Stalled=True') }],
  ['InProgress Busy', having('Reconciling=True/Busy', 'Stalled=True/Stuck')],
  ['Failed Stuck', having('Ready=True', 'Reconciling=False', 'Stalled=True/Stuck')],
  ['InProgress NotReady', having('Ready=Unknown')],
  ['Current', having('Ready=True')],
  ['Current', { conditions: 'odd' }],
]);

const three = { replicas: 3, updatedReplicas: 3, availableReplicas: 3, readyReplicas: 3 };
const rolledOut = having('Progressing=True/NewReplicaSetAvailable', 'Available=True');

rules(
  'apps/v1',
  'Deployment',
  { spec: { replicas: 3, progressDeadlineSeconds: 600 }, status: { ...three, ...rolledOut } },
  [
    ['Failed ProgressDeadlineExceeded', having('Progressing=False/ProgressDeadlineExceeded')],
    ['InProgress LessReplicas', { replicas: 2 }],
    ['InProgress LessUpdated', { updatedReplicas: 2 }],
    ['InProgress ExtraPods', { replicas: 4 }],
    ['InProgress LessAvailable', { availableReplicas: 2 }],
    ['InProgress LessReady', { readyReplicas: undefined }],
    ['InProgress ReplicaSetNotAvailable', having('Progressing=True/ReplicaSetUpdated', 'Available=True')],
    ['InProgress DeploymentNotAvailable', having('Progressing=True/NewReplicaSetAvailable')],
    ['Current', having('Available=True'), { progressDeadlineSeconds: 2147483647 }],
  ],
);

const partitioned = { updateStrategy: { rollingUpdate: { partition: 1 } } };
rules('apps/v1', 'StatefulSet', { spec: { replicas: 3 }, status: { ...three, currentReplicas: 3 } }, [
  ['Current', { replicas: 0 }, { updateStrategy: { type: 'OnDelete' } }],
  ['InProgress LessReady', { readyReplicas: 2 }],
  ['InProgress ExtraPods', {}, { replicas: undefined }],
  ['InProgress PartitionRollout', { updatedReplicas: 1 }, partitioned],
  ['Current', { updatedReplicas: 2, currentReplicas: 1 }, partitioned],
  ['InProgress LessCurrent', { currentReplicas: 1 }],
  ['InProgress RevisionMismatch', { currentRevision: 'a', updateRevision: 'b' }],
]);

const scheduled = { desiredNumberScheduled: 2, currentNumberScheduled: 2, updatedNumberScheduled: 2 };
rules('apps/v1', 'DaemonSet', { status: { observedGeneration: 2, ...scheduled, numberAvailable: 2, numberReady: 2 } }, [
  ['InProgress NoObservedGeneration', { observedGeneration: undefined }],
  ['InProgress NoDesiredNumber', { desiredNumberScheduled: undefined }],
  ['InProgress LessCurrent', { currentNumberScheduled: 1 }],
  ['InProgress LessUpdated', { updatedNumberScheduled: 1 }],
  ['InProgress LessAvailable', { numberAvailable: 1 }],
  ['InProgress LessReady', { numberReady: 1 }],
]);

rules('apps/v1', 'ReplicaSet', { spec: { replicas: 3 }, status: { ...three, fullyLabeledReplicas: 3 } }, [
  ['InProgress ReplicaFailure', having('ReplicaFailure=True')],
  ['InProgress LessLabelled', { fullyLabeledReplicas: 2 }],
  ['InProgress ExtraPods', { replicas: 4 }],
]);

const unschedulable = { phase: 'Pending', ...having('PodScheduled=False/Unschedulable') };
rules('v1', 'Pod', { status: { phase: 'Running', ...having('Ready=True') } }, [
  ['Current', { phase: 'Failed', ...having('Ready=False') }],
  ['InProgress PodRunningNotReady', having()],
  [
    'Failed ContainerCrashLooping',
    { ...having(), containerStatuses: [{ state: { waiting: { reason: 'CrashLoopBackOff' } } }] },
  ],
  ['InProgress PodPending', { phase: 'Pending' }],
  ['InProgress PodNotScheduled', unschedulable, {}, { creationTimestamp: '2026-01-01T00:00:50Z' }],
  ['Failed PodUnschedulable', unschedulable, {}, { creationTimestamp: '2026-01-01T00:00:40Z' }],
  ['InProgress PodNotObserved', { phase: undefined }],
]);

rules('batch/v1', 'Job', { status: having('Complete=True') }, [
  ['Failed JobFailed', having('Failed=True')],
  ['Current', having('Suspended=True'), { suspend: true }],
  ['InProgress JobNotStarted', having('Suspended=True')],
  ['InProgress JobRunning', { ...having(), startTime: '2026-01-01T00:00:00Z' }],
]);

rules(
  'apiextensions.k8s.io/v1',
  'CustomResourceDefinition',
  { status: having('NamesAccepted=True', 'Established=True') },
  [
    ['InProgress Installing', having('NamesAccepted=True', 'Established=False/Installing')],
    ['Failed KindConflict', having('NamesAccepted=False/KindConflict')],
    ['Failed NotAccepted', having('Established=False/NotAccepted')],
  ],
);

rules('v1', 'PersistentVolumeClaim', { status: { phase: 'Bound' } }, [['InProgress NotBound', { phase: 'Pending' }]]);
rules('v1', 'Service', { spec: { type: 'LoadBalancer', clusterIP: '10.0.0.9' } }, [
  ['InProgress NoIPAssigned', {}, { clusterIP: '' }],
]);
