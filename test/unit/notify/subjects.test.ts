import { expect, test } from 'vitest';
import { trackSubjects } from '../../../src/notify/subjects.ts';

const MINUTE = 60_000;
const web = { key: 'web', isWorkload: true as const };
const ranAt = (minute: number, fields = {}): any => ({
  status: 'Provisioned',
  lastSuccessTime: new Date(minute * MINUTE).toISOString(),
  ...fields,
});

test('a missing workload starts its wait, any other subject is over at once, and a workload that returns is as before', () => {
  const [target, options] = [
    { summary: ranAt(0), isWatched: true },
    { now: 100, waitMs: 50 },
  ];
  const first = trackSubjects(target, { told: [web, { key: 'solo' }], present: [] }, options);
  expect(first).toEqual({ subjects: [{ ...web, missingSince: 100 }], ended: [{ key: 'solo' }], nextLook: 150 });
  const second = trackSubjects(target, { told: first.subjects, present: [web] }, { ...options, now: 200 });
  expect(second).toMatchObject({ subjects: [web], ended: [] });
});

test.each([
  ['is watched, within the wait', ranAt(0), true, 5, false],
  ['is watched', ranAt(0), true, 6, true],
  ['has not run again', ranAt(0), false, 30, false],
  ['has not run again in an hour', ranAt(0), false, 61, true],
  ['has run again, within the wait', ranAt(2), false, 3, false],
  ['has run again', ranAt(2), false, 6, true],
  ['has failed', ranAt(2, { status: 'Failed' }), true, 99, false],
  ['is overdue', ranAt(2, { overdue: true }), true, 99, false],
  ['is due after an edit', ranAt(2, { status: 'Provisioning' }), true, 99, false],
  ['is removed', undefined, false, 1, true],
])(
  'a workload went missing at minute 1, with a wait of 5, and its policy %s',
  (_, summary, isWatched, minute, isOver) => {
    const told = [{ ...web, missingSince: MINUTE }];
    const options = { now: minute * MINUTE, waitMs: 5 * MINUTE };
    const { subjects, ended } = trackSubjects({ summary, isWatched }, { told, present: [] }, options);
    expect([subjects, ended]).toEqual(isOver ? [[], told] : [told, []]);
  },
);
