import type { Result } from '../client/index.ts';
import type { Failure } from '../model/result.ts';
import { groupInventories, type Inventories } from './inventory.ts';
import type { ClusterInfo, Condition, Resource, ResourceStatus } from './resource.ts';

/** For each of `clusterInfo` and `inventory`. etcd takes 1.5 MiB for a whole object, and the spec needs room too. */
const LIST_BYTES = 256 * 1024;
const CLUSTER_MESSAGE_LENGTH = 500;
const CONDITION_MESSAGE_LENGTH = 4000;

const URGENCY: ClusterInfo['status'][] = ['Failed', 'Removing', 'Provisioning', 'Provisioned'];

/** What one look at a resource found. */
export interface Observation {
  clusters: ClusterInfo[];
  /** Why the resource as it stands is not what runs. */
  refusal?: Failure;
  inventories?: Inventories;
  startedGeneration?: number;
  /** An Action is about to be submitted. */
  starting?: true;
}

function cut(text: string, length: number): string {
  return (text.length > length ? `${text.slice(0, length - 1)}…` : text).toWellFormed();
}

/** Those of `items`, in their order, that have room. */
function fitting<T>(items: readonly T[]): T[] {
  let left = LIST_BYTES;
  return items.filter((item) => {
    const bytes = Buffer.byteLength(JSON.stringify(item)) + 1;
    if (bytes > left) return false;
    left -= bytes;
    return true;
  });
}

export function clusterInfoOf(results: readonly Result[]): ClusterInfo[] {
  return results
    .filter(({ status }) => status !== 'Removed')
    .map(({ kind, cluster, hash, status, reason, failureMessage, matches, partial }) => ({
      cluster,
      hash,
      status,
      reason,
      failureMessage: failureMessage && cut(failureMessage, CLUSTER_MESSAGE_LENGTH),
      partial,
      matched: kind === 'Selection' && status === 'Provisioned' && !partial ? matches?.length : undefined,
    }));
}

type Verdict = Pick<Condition, 'status' | 'reason' | 'message'>;

/** `clusters` is in the order of urgency. */
function readiness({ metadata }: Resource, { clusters, refusal, starting }: Observation): Verdict {
  const unready = (reason: string, message: string): Verdict => ({ status: 'False', reason, message });
  const [worst] = clusters;
  if (refusal) return unready(refusal.reason, refusal.message);
  if (starting) return unready('Provisioning', 'it is being submitted');
  if (!worst) return unready('NoTarget', 'no registered cluster matches spec.clusterSelector');
  if (worst.status === 'Provisioned' && !metadata.deletionTimestamp) {
    const partial = clusters.filter((it) => it.partial).length;
    if (partial === 0) return { status: 'True', reason: 'Provisioned', message: '' };
    const advice = `moonsieve status ${metadata.name} lists the errors`;
    return unready(
      'Partial',
      `a script failed on some objects on ${partial} of ${clusters.length} clusters: ${advice}`,
    );
  }
  const share = `${worst.status} on ${clusters.filter((it) => it.status === worst.status).length} of ${clusters.length} clusters`;
  const message = worst.failureMessage ? `${share}, such as ${worst.cluster.name}: ${worst.failureMessage}` : share;
  return unready(metadata.deletionTimestamp ? 'Removing' : worst.status, message);
}

function conditionOf({ metadata, status }: Resource, type: string, verdict: Verdict): Condition {
  const before = status.conditions?.find((it) => it.type === type && it.status === verdict.status);
  return {
    type,
    ...verdict,
    message: cut(verdict.message, CONDITION_MESSAGE_LENGTH),
    observedGeneration: metadata.generation,
    lastTransitionTime: before?.lastTransitionTime ?? new Date().toISOString().replace(/\.\d+/, ''),
  };
}

/** It holds nothing that moves with each run, so an unchanged fleet causes no write. */
export function statusOf(resource: Resource, observation: Observation): ResourceStatus {
  const { refusal, inventories, startedGeneration } = observation;
  const clusters = observation.clusters.toSorted((a, b) => URGENCY.indexOf(a.status) - URGENCY.indexOf(b.status));
  const count = (status: ClusterInfo['status']): number => clusters.filter((it) => it.status === status).length;
  const answered = !refusal && clusters.length > 0 && clusters.every(({ matched }) => matched !== undefined);
  const conditions = [conditionOf(resource, 'Ready', readiness(resource, { ...observation, clusters }))];
  const groups = inventories && groupInventories(inventories);
  const inventory = groups && fitting(groups);
  if (inventory?.length !== groups?.length) {
    const message = 'the status has no room for all of the inventory, so Redis holds the only copy: split the set';
    conditions.push(conditionOf(resource, 'InventoryKept', { status: 'False', reason: 'LimitExceeded', message }));
  }
  const status: ResourceStatus = {
    observedGeneration: resource.metadata.generation,
    conditions,
    clusters: clusters.length,
    provisioned: count('Provisioned'),
    failed: count('Failed'),
    matched: answered ? clusters.reduce((sum, { matched = 0 }) => sum + matched, 0) : undefined,
    clusterInfo: fitting(clusters),
    inventory,
    startedGeneration,
  };
  // As the server will return it, so that the two can be compared.
  return JSON.parse(JSON.stringify(status)) as ResourceStatus;
}
