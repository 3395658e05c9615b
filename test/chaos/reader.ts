import type { Result } from '../../src/client/index.ts';
import { hasReason } from '../../src/model/errors.ts';
import { describeTarget } from './checks.ts';
import { type Definitions, INTERVALS_MS } from './definitions.ts';
import { joinSorted } from './history.ts';
import type { Objects } from './objects.ts';
import type { Rig } from './rig.ts';

// The reader is a user who acts on any result that is Provisioned and not overdue. It measures for how long such a result
// has been wrong. These limits are the manual's. They are not imported, so that a change to the product cannot move them.

export const UNCONFIRMED_MS = 15_000;
const INTERVALS_UNTIL_OVERDUE = 3;
/** A silent connection can hide a change from a watch for this long. */
const SILENT_WATCH_MS = 25_000;
const CONFIRMATION_PERIOD_MS = 3000;

interface Figures {
  /** How many results were read. The next two count among these. */
  read: number;
  /** Provisioned and overdue. */
  overdue: number;
  /** Provisioned and overdue, and wrong for longer than is allowed. Only `overdue` kept the reader from trusting these. */
  savedByOverdue: number;
  /** The longest time for which a result had been wrong while it was Provisioned and not overdue. */
  longestWrongMs: number;
  /** What the manual allowed that result. */
  allowedMs: number;
}

export function createReader({ client }: Rig, { history }: Objects, { selections, lastingHistory }: Definitions) {
  const names = [...Object.keys(selections), 'lasting'];
  const figures: Record<string, Figures> = Object.fromEntries(
    names.map((name) => [name, { read: 0, overdue: 0, savedByOverdue: 0, longestWrongMs: 0, allowedMs: 0 }]),
  );
  const samples = { taken: 0, failed: 0 };
  /** The times at which each target is known to have been saved, oldest first. */
  const saves = new Map<string, Set<number>>();
  const complaints: string[] = [];
  let lastSampleTime = 0;
  let frozenSince = Infinity;

  /** Returns when the result's answer stopped being true, as `History.findEnd` does. */
  function findEnd({ name, matches = [], inventory = [] }: Result, time: number) {
    if (name === 'lasting') return lastingHistory.findEnd(joinSorted(inventory.map((it) => it.name)), time);
    if (name === 'aggregated') return history.names.findEnd(joinSorted(matches.map((it) => it.name)), time);
    return history.notes.findEnd(joinSorted(matches.map((it) => `${it.name}=${it.message}`)), time);
  }

  /** Returns for how long a result whose answer stopped being true at `end` may go on without being overdue. */
  function computeAllowance(result: Result, end: number) {
    // Once an edit of a SyncSet is acknowledged, its result is Provisioning until a run has applied that edit.
    if (result.kind === 'SyncSet') return 0;
    const intervalMs = INTERVALS_MS[result.name];
    if (!intervalMs) {
      // The manual gives more time to a watch whose last full run was slow. These scripts are cheap, so they get none of it.
      const whileWorkersRun = SILENT_WATCH_MS + UNCONFIRMED_MS + CONFIRMATION_PERIOD_MS;
      return Math.min(whileWorkersRun, Math.max(frozenSince + UNCONFIRMED_MS - end, 0));
    }
    // The run began before `end`. It may have been saved after, but then it was the first: a later one began too late for this answer.
    const saved = [...(saves.get(describeTarget(result)) ?? [])].find((time) => time > end) ?? end;
    return Math.max(INTERVALS_UNTIL_OVERDUE * intervalMs, saved - end + UNCONFIRMED_MS);
  }

  function judge(result: Result, asked: number, answered: number) {
    const [target, own] = [describeTarget(result), figures[result.name] as Figures];
    const complain = (what: string) => complaints.push(`${new Date(asked).toISOString()} ${target} ${what}`);
    own.read++;
    if (result.status !== 'Provisioned') return;
    const saved = Date.parse(result.lastSuccessTime ?? '');
    saves.set(target, (saves.get(target) ?? new Set<number>()).add(Math.min(saved, answered)));
    const end = findEnd(result, answered);
    if (end === undefined) return complain(`gave an answer that was never true: ${JSON.stringify(result)}`);
    const [wrongMs, allowedMs] = [asked - end, computeAllowance(result, end)];
    const isTooOld = end < asked && wrongMs > allowedMs;
    if (result.overdue) {
      own.overdue++;
      own.savedByOverdue += Number(isTooOld);
      return;
    }
    if (wrongMs > own.longestWrongMs) Object.assign(own, { longestWrongMs: wrongMs, allowedMs });
    if (isTooOld) complain(`had been wrong for ${wrongMs} ms, and may be for ${allowedMs} ms`);
  }

  return {
    samples,
    figures,
    /** When the last sample that succeeded was begun. */
    lastSampleTime: () => lastSampleTime,

    /** Says since when no worker has been able to confirm anything. */
    setFrozenSince(time: number) {
      frozenSince = time;
    },

    sample: async () => {
      const asked = Date.now();
      try {
        const results = (await Promise.all(names.map((name) => client.status(name)))).flat();
        const answered = Date.now();
        for (const result of results) judge(result, asked, answered);
        samples.taken++;
        lastSampleTime = asked;
      } catch (error) {
        if (!hasReason(error, 'RedisUnavailable')) throw error;
        samples.failed++;
      }
    },

    /** A run in which no result needed to be overdue has not tested the rule, and so fails too. */
    check() {
      const isTested = Object.values(figures).some((it) => it.savedByOverdue > 0);
      return isTested
        ? complaints
        : [...complaints, 'no result that had been wrong for too long was seen to be overdue'];
    },
  };
}

export type Reader = ReturnType<typeof createReader>;
