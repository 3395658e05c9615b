import type { ResultSummary } from '../client/index.ts';
import { formatClusterId } from '../model/cluster.ts';
import type { ClusterInfo, CustomResource, ResourceStatus } from './resource.ts';
import { CLUSTER_MESSAGE_LENGTH, type Observation, toClusterInfo, truncate } from './status.ts';

// This file works out what the status of a scheduled Action says of its runs. It leaves out whatever changes with each
// selection, so that the status is written only when a run has ended or the objects that wait have changed.

type LastRun = ClusterInfo['lastRun'];

/** `before` stands while the result does not describe a run that has ended, as after an edit or during a retry. */
function describeLastRun({ schedule, conditions, outcomeCounts }: ResultSummary, before: LastRun): LastRun {
  if (schedule && !schedule.lastRunTime) return undefined;
  const [completed] = conditions ?? [];
  if (!completed || completed.lastTransitionTime !== schedule?.lastRunTime) return before;
  return {
    time: completed.lastTransitionTime,
    written: outcomeCounts?.Succeeded ?? 0,
    failureMessage: completed.status === 'True' ? undefined : truncate(completed.message, CLUSTER_MESSAGE_LENGTH),
  };
}

/** Returns each cluster's last run in a status, by cluster id. */
export function indexLastRuns({ clusterInfo = [] }: ResourceStatus): Map<string, LastRun> {
  return new Map(clusterInfo.map(({ cluster, lastRun }) => [formatClusterId(cluster), lastRun]));
}

export interface ScheduleFacts {
  /** Whether the version in Redis is suspended. It is absent if that is about to change. */
  suspended?: boolean;
  /** Redis runs the resource's present spec, so the results say what will happen next. */
  isCurrent?: boolean;
  /** There are clusters that it should run on, and that have no result. */
  lacksClusters?: boolean;
}

/** Returns the fields that every status of a scheduled Action has. */
export function observeSchedule(
  { kind, metadata, spec, status }: CustomResource,
  summaries: readonly ResultSummary[],
  { suspended, isCurrent, lacksClusters }: ScheduleFacts,
): Observation {
  const lastRuns = indexLastRuns(status);
  const clusters = summaries.flatMap((summary) =>
    toClusterInfo(kind, [summary]).map((row): ClusterInfo => {
      const { nextRunTime, waitingCount } = (isCurrent && !summary.overdue && summary.schedule) || {};
      const lastRun = describeLastRun(summary, lastRuns.get(formatClusterId(row.cluster)));
      return { ...row, lastRun, nextRunTime, waitingCount };
    }),
  );
  const isCounted = !lacksClusters && clusters.length > 0 && clusters.every((it) => it.waitingCount !== undefined);
  const runTimes = clusters.flatMap(({ lastRun }) => lastRun?.time ?? []).concat(status.schedule?.lastRunTime ?? []);
  return {
    clusters,
    // A controller that takes the resource for an Action without a schedule never submits one that has this.
    startedGeneration: status.startedGeneration ?? metadata.generation,
    targets: status.targets,
    schedule: {
      cron: typeof spec.schedule === 'string' ? spec.schedule : undefined,
      timeZone: summaries.find(({ schedule }) => isCurrent && schedule)?.schedule?.timeZone,
      suspended,
      lastRunTime: runTimes.sort().at(-1),
      nextRunTime: clusters.flatMap(({ nextRunTime }) => nextRunTime ?? []).sort()[0],
      waitingCount: isCounted ? clusters.reduce((sum, { waitingCount = 0 }) => sum + waitingCount, 0) : undefined,
    },
  };
}
