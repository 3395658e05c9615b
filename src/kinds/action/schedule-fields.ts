import { z } from 'zod';
import { DEFAULT_INTERVAL_MS, type DefinitionContent } from '../../model/definition.ts';
import { durationSchema, longDurationSchema } from '../../model/field-schemas.ts';
import type { Origin } from '../../model/origin.ts';
import { parseSchedule } from '../../model/schedule.ts';
import { createInvalidError, type FieldError } from '../../model/validate.ts';

// These are the fields that make an Action on matches recur, and that hold its writes back.

const MAX_OCCURRENCE_THRESHOLD = 1000;

/** By default an object is judged at least this many times within its `matchedFor`, but at most once a second. */
const JUDGEMENTS_PER_WAIT = 10;
const MIN_DEFAULT_INTERVAL_MS = 1000;

export const scheduleFields = {
  schedule: z.string().optional(),
  timeZone: z.string().optional(),
  suspend: z.boolean().optional(),
  startingDeadlineSeconds: z.int().min(1).optional(),
  matchedFor: longDurationSchema.optional(),
  occurrenceThreshold: z.int().min(1, 'is a number of runs, from 1 up').max(MAX_OCCURRENCE_THRESHOLD).optional(),
  interval: durationSchema.optional(),
};

type ScheduleFields = z.output<z.ZodObject<typeof scheduleFields>>;

/** An unset variable leaves a null behind, which elsewhere counts as no field. Here that would make a write come sooner. */
const BLANK_HARMS = {
  schedule: 'the Action would run at once',
  timeZone: 'the schedule would be in UTC',
  suspend: 'the Action would not be suspended',
  matchedFor: 'no object would wait',
  occurrenceThreshold: 'no object would wait',
};

function findFaults(fields: ScheduleFields): FieldError[] {
  const blank = Object.entries(BLANK_HARMS)
    .filter(([field]) => field in fields && fields[field as keyof ScheduleFields] === undefined)
    .map(([field, harm]) => ({ path: [field], message: `is blank, so ${harm}: fill it in, or take it out` }));
  if (blank.length > 0) return blank;
  const { schedule, interval, matchedFor, suspend, occurrenceThreshold } = fields;
  if (schedule === undefined) {
    const given = {
      ...fields,
      suspend: suspend || undefined,
      occurrenceThreshold: occurrenceThreshold === 1 ? undefined : occurrenceThreshold,
    };
    return Object.keys(scheduleFields)
      .filter((field) => given[field as keyof ScheduleFields] !== undefined)
      .map((field) => ({
        path: [field],
        message: 'needs a schedule, because an Action without one runs once, at once',
      }));
  }
  if (!interval || !matchedFor || interval <= matchedFor) return [];
  return [{ path: ['interval'], message: 'is longer than matchedFor, so an object could stop matching unnoticed' }];
}

/** Returns when the Action runs, and how often it selects between its runs. Throws Invalid. */
export function readSchedule(
  fields: ScheduleFields,
  origin: Origin,
): Pick<DefinitionContent, 'schedule' | 'intervalMs'> {
  const refuse = (faults: FieldError[]): never => {
    throw createInvalidError(
      faults.map((fault) => ({ ...fault, path: ['spec', ...fault.path] })),
      origin,
    );
  };
  const faults = findFaults(fields);
  if (faults.length > 0) refuse(faults);
  if (fields.schedule === undefined) return {};
  const parsed = parseSchedule(fields.schedule, fields.timeZone);
  if (Array.isArray(parsed)) return refuse(parsed);
  const { suspend, startingDeadlineSeconds, matchedFor = Number.POSITIVE_INFINITY, interval } = fields;
  const longestMs = Math.min(
    DEFAULT_INTERVAL_MS,
    parsed.everyMs ?? DEFAULT_INTERVAL_MS,
    matchedFor / JUDGEMENTS_PER_WAIT,
  );
  return {
    schedule: {
      ...parsed,
      ...(suspend && { suspend }),
      ...(startingDeadlineSeconds && { startingDeadlineMs: startingDeadlineSeconds * 1000 }),
    },
    intervalMs: interval ?? Math.max(Math.round(longestMs), MIN_DEFAULT_INTERVAL_MS),
  };
}
