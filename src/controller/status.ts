import type { ExceptionStatus, ResultSummary } from '../client/index.ts';
import type { Failure } from '../model/result.ts';
import { groupInventories, type Inventories } from './inventory.ts';
import { getKindTraits, type ResourceKind } from './kinds.ts';
import type { ClusterInfo, Condition, CustomResource, ResourceStatus } from './resource.ts';

// This file builds the `status` of a custom resource: its Ready condition, its counts and a row for each cluster.

/** `clusterInfo` and `inventory` may each be this large. etcd takes 1.5 MiB for a whole object, including its spec. */
const MAX_LIST_BYTES = 256 * 1024;
export const CLUSTER_MESSAGE_LENGTH = 500;
const CONDITION_MESSAGE_LENGTH = 4000;
const MAX_WARNINGS = 10;

const MOST_URGENT_FIRST: ClusterInfo['status'][] = ['Failed', 'Removing', 'Provisioning', 'Provisioned'];

/** What one reconcile found out about a resource. The status is built from it. */
export interface Observation extends Pick<ResourceStatus, 'schedule' | 'targets'> {
  clusters: ClusterInfo[];
  /** The reason why the resource's present spec is not what runs. */
  refusal?: Failure;
  /** The controller's own warnings, which come before those of the results. */
  warnings?: string[];
  inventories?: Inventories;
  startedGeneration?: number;
  /** An Action is about to be submitted. */
  starting?: true;
  /** An Action or a Selection is not submitted until the Exception of this name has been. */
  awaitedException?: string;
  /** For an Exception, this is what Redis has of it. */
  exception?: ExceptionStatus;
}

export function truncate(text: string, length: number): string {
  return (text.length > length ? `${text.slice(0, length - 1)}…` : text).toWellFormed();
}

/** Returns the items in their order, leaving out each one that would take the list beyond MAX_LIST_BYTES. */
function keepWithinSizeLimit<T>(items: readonly T[]): T[] {
  let bytesLeft = MAX_LIST_BYTES;
  return items.filter((item) => {
    const bytes = Buffer.byteLength(JSON.stringify(item)) + 1;
    if (bytes > bytesLeft) return false;
    bytesLeft -= bytes;
    return true;
  });
}

/** Returns a row for each cluster from which the definition has not been removed. */
export function toClusterInfo(kind: ResourceKind, summaries: readonly ResultSummary[]): ClusterInfo[] {
  const { writes } = getKindTraits(kind);
  return summaries
    .filter(({ status }) => status !== 'Removed')
    .map(({ cluster, hash, status, reason, failureMessage, matchCount, partial, overdue, warnings }) => ({
      cluster,
      hash,
      status,
      reason,
      failureMessage: failureMessage && truncate(failureMessage, CLUSTER_MESSAGE_LENGTH),
      partial,
      overdue,
      warnings: warnings?.slice(0, MAX_WARNINGS).map((it) => truncate(it, CLUSTER_MESSAGE_LENGTH)),
      matched: !writes && status === 'Provisioned' && !partial && !overdue ? matchCount : undefined,
    }));
}

/** Sorts the rows: the failures that are current, then the overdue results, and then the rest. */
function sortByUrgency(clusters: readonly ClusterInfo[]): ClusterInfo[] {
  const rank = ({ status, overdue }: ClusterInfo): number => {
    const group = status === 'Failed' ? (overdue ? 1 : 0) : overdue ? 2 : 3;
    return group * MOST_URGENT_FIRST.length + MOST_URGENT_FIRST.indexOf(status);
  };
  return clusters.toSorted((a, b) => rank(a) - rank(b));
}

function describeOverdue(clusters: readonly ClusterInfo[], { cluster, warnings, failureMessage }: ClusterInfo): string {
  const share = `${clusters.filter((it) => it.overdue).length} of ${clusters.length} clusters`;
  const clues = [failureMessage ?? [], warnings ?? []].flat().join('; ') || 'moonsieve workers lists who is alive';
  return `no worker has confirmed the result in time on ${share}, such as ${cluster.name}: ${clues}`;
}

export function findReadyCondition({ conditions }: ResourceStatus): Condition | undefined {
  return conditions?.find(({ type }) => type === 'Ready');
}

type ConditionFields = Pick<Condition, 'status' | 'reason' | 'message'>;

const buildNotReady = (reason: string, message: string): ConditionFields => ({ status: 'False', reason, message });

/** Works out the Ready condition of a scheduled Action that is Provisioned on every cluster. */
function assessSchedule({ schedule, clusters }: Observation): ConditionFields {
  if (schedule?.suspended) return buildNotReady('Suspended', 'it writes nothing until spec.suspend is false');
  if (clusters.some(({ lastRun }) => lastRun)) return { status: 'True', reason: 'Provisioned', message: '' };
  return { status: 'True', reason: 'NotRunYet', message: 'it waits for its first run' };
}

/** Works out the Ready condition. `clusters` must be sorted with the most urgent first. */
function assessReadiness({ metadata }: CustomResource, observation: Observation): ConditionFields {
  const { clusters, refusal, starting, awaitedException } = observation;
  const [worst] = clusters;
  if (refusal) return buildNotReady(refusal.reason, refusal.message);
  if (awaitedException)
    return buildNotReady('Provisioning', `it waits for the Exception ${awaitedException} to be stored`);
  if (starting) return buildNotReady('Provisioning', 'it is being submitted');
  if (!worst) return buildNotReady('NoTarget', 'no registered cluster matches spec.clusterSelector');
  if (worst.overdue) return buildNotReady('Overdue', describeOverdue(clusters, worst));
  if (worst.status === 'Provisioned' && !metadata.deletionTimestamp) {
    if (observation.schedule) return assessSchedule(observation);
    const partial = clusters.filter((it) => it.partial).length;
    if (partial === 0) return { status: 'True', reason: 'Provisioned', message: '' };
    const advice = `moonsieve status ${metadata.name} lists the errors`;
    return buildNotReady(
      'Partial',
      `a script failed on some objects on ${partial} of ${clusters.length} clusters: ${advice}`,
    );
  }
  const share = `${worst.status} on ${clusters.filter((it) => it.status === worst.status).length} of ${clusters.length} clusters`;
  const message = worst.failureMessage ? `${share}, such as ${worst.cluster.name}: ${worst.failureMessage}` : share;
  return buildNotReady(metadata.deletionTimestamp ? 'Removing' : worst.status, message);
}

function buildCondition({ metadata, status }: CustomResource, type: string, fields: ConditionFields): Condition {
  const before = status.conditions?.find((it) => it.type === type && it.status === fields.status);
  return {
    type,
    ...fields,
    message: truncate(fields.message, CONDITION_MESSAGE_LENGTH),
    observedGeneration: metadata.generation,
    lastTransitionTime: before?.lastTransitionTime ?? new Date().toISOString().replace(/\.\d+/, ''),
  };
}

/** An Exception is Ready once it is stored and in force, even if it covers nothing yet, as before its Action exists. */
function assessException({ exception, refusal }: Observation): ConditionFields {
  if (refusal) return buildNotReady(refusal.reason, refusal.message);
  if (!exception) return buildNotReady('Provisioning', 'it is being submitted');
  const { state, message = '', provisioning } = exception;
  if (state === 'Expired' || state === 'Unreadable') return buildNotReady(state, message);
  if (provisioning > 0)
    return buildNotReady('Provisioning', `${provisioning} of the results that it covers wait for a worker`);
  return { status: 'True', reason: 'Provisioned', message: '' };
}

function buildExceptionStatus(resource: CustomResource, observation: Observation): ResourceStatus {
  const conditions = [buildCondition(resource, 'Ready', assessException(observation))];
  const status = { observedGeneration: resource.metadata.generation, conditions };
  // After a refused edit, what Redis has is not this spec.
  if (!observation.exception || observation.refusal) return status;
  const { state, message = '', excepted } = observation.exception;
  const isKnown = state !== 'Unknown' && state !== 'Unreadable';
  const inUse = state === 'InUse' ? 'True' : isKnown ? 'False' : 'Unknown';
  conditions.push(buildCondition(resource, 'InUse', { status: inUse, reason: state, message }));
  const warnings = [truncate(message, CLUSTER_MESSAGE_LENGTH)];
  return { ...status, ...(isKnown && { excepted }), ...(state === 'Unused' && { warnings }) };
}

/** Builds a status without any field that changes with each selection, so that an unchanged fleet causes no write. */
export function buildStatus(resource: CustomResource, observation: Observation): ResourceStatus {
  if (!getKindTraits(resource.kind).hasTargets) return buildExceptionStatus(resource, observation);
  const { refusal, inventories, startedGeneration, schedule, targets } = observation;
  const clusters = sortByUrgency(observation.clusters);
  const ofResults = [...new Set(clusters.flatMap((it) => it.warnings ?? []))].sort();
  const warnings = [...(observation.warnings ?? []), ...ofResults].slice(0, MAX_WARNINGS);
  const countClusters = (status: ClusterInfo['status']): number => clusters.filter((it) => it.status === status).length;
  const isFullyCounted = !refusal && clusters.length > 0 && clusters.every(({ matched }) => matched !== undefined);
  const conditions = [buildCondition(resource, 'Ready', assessReadiness(resource, { ...observation, clusters }))];
  const groups = inventories && groupInventories(inventories);
  const inventory = groups && keepWithinSizeLimit(groups);
  if (inventory?.length !== groups?.length) {
    const message = 'the status has no room for all of the inventory, so Redis holds the only copy: split the set';
    conditions.push(buildCondition(resource, 'InventoryKept', { status: 'False', reason: 'LimitExceeded', message }));
  }
  const status: ResourceStatus = {
    observedGeneration: resource.metadata.generation,
    conditions,
    clusters: clusters.length,
    provisioned: countClusters('Provisioned'),
    failed: countClusters('Failed'),
    overdue: clusters.filter((it) => it.overdue).length,
    warnings: warnings.length > 0 ? warnings : undefined,
    matched: isFullyCounted ? clusters.reduce((sum, { matched = 0 }) => sum + matched, 0) : undefined,
    clusterInfo: keepWithinSizeLimit(clusters),
    inventory,
    startedGeneration,
    schedule,
    targets,
  };
  // The round trip drops undefined fields, so that the status can be compared with the one that the server returns.
  return JSON.parse(JSON.stringify(status)) as ResourceStatus;
}

/** Returns the resource's last status without whatever reads as a current answer. Its inventory, its mark and its targets stay. */
export function buildUnconfirmedStatus(resource: CustomResource, { reason, message }: Failure): ResourceStatus {
  const { matched: _total, excepted: _excepted, clusterInfo, conditions = [], ...status } = resource.status;
  const { suspended: _suspended, nextRunTime: _next, waitingCount: _waiting, ...schedule } = status.schedule ?? {};
  const explained = `the status cannot be refreshed, so its other fields may be out of date: ${message}`;
  const ready = buildCondition(resource, 'Ready', { status: 'False', reason, message: explained });
  return {
    ...status,
    observedGeneration: resource.metadata.generation,
    conditions: [ready, ...conditions.filter(({ type }) => type !== 'Ready' && type !== 'InUse')],
    ...(status.schedule && { schedule }),
    ...(clusterInfo && {
      clusterInfo: clusterInfo.map(({ matched: _matched, nextRunTime: _time, waitingCount: _count, ...row }) => row),
    }),
  };
}
