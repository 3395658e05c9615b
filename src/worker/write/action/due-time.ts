import { createHash } from 'node:crypto';
import type { PastRun } from '../../../model/history.ts';
import type { Failure } from '../../../model/result.ts';
import { findLatestTime, findNextTime, type Schedule } from '../../../model/schedule.ts';
import type { TargetId } from '../../../store/layout.ts';
import { toTime } from '../../../store/overdue.ts';
import type { ScheduleRecord } from '../../../store/records.ts';

// These functions work out when a scheduled Action is due on one cluster. Times are in milliseconds since 1970.

/**
 * Returns the record for the target's present generation, whose token says when it was submitted or restored. Nothing that
 * was due before then is made up for. A due time that was still to come stays, so no edit can put off an `@every` for ever.
 */
export function renewSchedule(stored: Partial<ScheduleRecord>, schedule: Schedule, generation: number): ScheduleRecord {
  if (stored.generation === generation) return stored as ScheduleRecord;
  const { cron, timeZone, suspend } = schedule;
  const { lastRun } = stored;
  const renewed = { generation, cron, timeZone, lastRun };
  if (suspend) return renewed;
  const submitted = Math.max(toTime(generation), lastRun ? Date.parse(lastRun.scheduledTime ?? lastRun.time) : 0);
  const kept = stored.cron === cron && stored.timeZone === timeZone ? stored.due : undefined;
  return { ...renewed, due: kept !== undefined && kept > submitted ? kept : findNextTime(schedule, submitted) };
}

/** Returns the due time that a run which begins `now` is for, if one is due. Of several that were missed, it is the last. */
export function findRunTime({ due }: ScheduleRecord, schedule: Schedule, now: number): number | undefined {
  return due === undefined || due > now ? undefined : findLatestTime(schedule, due, now);
}

/** Returns the first due time after `time`, or undefined while the Action is suspended. */
export function findDueAfter({ due }: ScheduleRecord, schedule: Schedule, time: number): number | undefined {
  return due === undefined || due > time ? due : findNextTime(schedule, time, due);
}

/** Returns the record as it is once a run has ended. */
export function passRun(
  record: ScheduleRecord,
  schedule: Schedule,
  { items: _items, ...lastRun }: PastRun,
): ScheduleRecord {
  return { ...record, due: findDueAfter(record, schedule, Date.parse(lastRun.scheduledTime ?? lastRun.time)), lastRun };
}

/** Returns the failure of a run that would begin too long after its due time. */
export function checkDeadline({ startingDeadlineMs }: Schedule, runTime: number, now: number): Failure | undefined {
  if (startingDeadlineMs === undefined || now - runTime <= startingDeadlineMs) return undefined;
  const why = `the run that was due at ${new Date(runTime).toISOString()} could not begin within its startingDeadlineSeconds`;
  return { reason: 'Timeout', message: `nothing was written, because ${why}` };
}

/** Every worker gives a run the same id, even one whose Redis has lost the record of it or was restored from a snapshot. */
export function deriveRunId({ definition, cluster }: TargetId, runTime: number): string {
  return createHash('sha256').update(`${definition}\0${cluster}\0${runTime}`).digest('hex').slice(0, 16);
}
