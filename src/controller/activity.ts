import { isDeepStrictEqual } from 'node:util';
import { formatClusterId } from '../model/cluster.ts';
import type { EventRecorder } from './events.ts';
import type { CustomResource } from './resource.ts';
import { indexLastRuns } from './schedule-status.ts';
import { findReadyCondition } from './status.ts';

// This file tells people what the controller does, in its log and in Events on the resources. An Event follows from the
// difference between two stored statuses, so neither a resync nor a new leader repeats one.

export interface ControllerLog {
  info: (fields: object, message: string) => void;
  warn: (fields: object, message: string) => void;
  /** It is called for each fault, which the controller then retries. */
  error: (error: unknown, fields?: object) => void;
}

export interface Activity {
  /** `isNews` is false if Redis was already running this generation, as it is after a change of leader. */
  reportSubmit(resource: CustomResource, clusters: number, isNews: boolean): void;
  /** `results` is the number of results that the Exception covers. */
  reportException(resource: CustomResource, results: number): void;
  reportRemoval(resource: CustomResource, orphaned: boolean): void;
  reportStatus(before: CustomResource, after: CustomResource): void;
}

/** Every other reason of the Ready condition makes a Warning. */
const NORMAL_REASONS = ['Provisioned', 'Provisioning', 'Removing', 'NotRunYet', 'Suspended'];

const formatClusterCount = (count = 0): string => `${count} ${count === 1 ? 'cluster' : 'clusters'}`;

function toLogFields({ kind, metadata }: CustomResource): object {
  return { resource: `${kind}/${metadata.name}`, generation: metadata.generation };
}

export function createActivity(log: ControllerLog, events: EventRecorder): Activity {
  function recordTransition(before: CustomResource, after: CustomResource): void {
    const [was, ready] = [findReadyCondition(before.status), findReadyCondition(after.status)];
    // The Event of the submit has already said that it is Provisioning.
    if (!ready || ready.reason === 'Provisioning') return;
    if (ready.reason === was?.reason && ready.observedGeneration === was.observedGeneration) return;
    const { clusters } = after.status;
    const where = clusters === undefined ? '' : ` on ${formatClusterCount(clusters)}`;
    events.record(after, {
      type: NORMAL_REASONS.includes(ready.reason) ? 'Normal' : 'Warning',
      reason: ready.reason,
      message: ready.message || `${ready.reason}${where}`,
    });
  }

  /** A scheduled run makes an Event if it wrote or failed. One from before the resource was created makes none. */
  function recordRuns(before: CustomResource, after: CustomResource): void {
    const known = indexLastRuns(before.status);
    const { creationTimestamp = '' } = after.metadata;
    for (const { cluster, lastRun } of after.status.clusterInfo ?? []) {
      if (!lastRun) continue;
      const { time, written, failureMessage } = lastRun;
      const id = formatClusterId(cluster);
      const reported = known.has(id) ? known.get(id)?.time : before.status.schedule?.lastRunTime;
      if (Date.parse(time) <= Date.parse(reported ?? creationTimestamp)) continue;
      const message = `The run at ${time} on ${id} wrote to ${written} ${written === 1 ? 'object' : 'objects'}`;
      if (failureMessage !== undefined) {
        events.record(after, { type: 'Warning', reason: 'RunFailed', message: `${message}: ${failureMessage}` });
      } else if (written > 0) events.record(after, { type: 'Normal', reason: 'RunCompleted', message });
    }
  }

  return {
    reportSubmit(resource, clusters, isNews) {
      log.info({ ...toLogFields(resource), clusters }, 'submitted');
      const message = `Submitted generation ${resource.metadata.generation} for ${formatClusterCount(clusters)}`;
      if (isNews) events.record(resource, { type: 'Normal', reason: 'Submitted', message });
    },
    reportException(resource, results) {
      log.info({ ...toLogFields(resource), results }, 'submitted');
      const message = `Submitted generation ${resource.metadata.generation}`;
      events.record(resource, { type: 'Normal', reason: 'Submitted', message });
    },
    reportRemoval: (resource, orphaned) => log.info({ ...toLogFields(resource), orphaned }, 'removed'),
    reportStatus(before, after) {
      if (isDeepStrictEqual(before.status, after.status)) return;
      const { clusters, provisioned, failed, overdue, matched, warnings = [] } = after.status;
      const { status: ready, reason, message } = findReadyCondition(after.status) ?? {};
      const counts = { clusters, provisioned, failed, overdue, matched };
      log.info({ ...toLogFields(after), ready, reason, ...counts, detail: message || undefined }, 'status changed');
      recordTransition(before, after);
      recordRuns(before, after);
      for (const message of warnings.filter((it) => !before.status.warnings?.includes(it))) {
        events.record(after, { type: 'Warning', reason: 'ResultWarning', message });
      }
    },
  };
}
