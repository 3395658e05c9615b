import { expect, test } from 'vitest';
import { parseDefinition } from '../../../src/kinds/parse.ts';

const parse = (spec: object) =>
  parseDefinition({
    apiVersion: 'moonsieve.dev/v1',
    kind: 'Action',
    metadata: { name: 'x' },
    spec: { actionType: 'Delete', resourceSelectors: [{ kind: 'Job', group: 'batch', namespace: 'ci' }], ...spec },
  });

const schedule = '0 3 * * 0';

test.each([
  ['spec.schedule: ', { schedule: '' }],
  ['spec.schedule: ', { schedule: '0 3 * *' }],
  ['spec.schedule: ', { schedule: '0 0 3 * * 0' }],
  ['spec.schedule: is blank, so the Action would run at once', { schedule: null }],
  ['spec.timeZone: unknown time zone "Europe/Atlantis"', { schedule, timeZone: 'Europe/Atlantis' }],
  ['spec.timeZone: is blank', { schedule, timeZone: null }],
  ['spec.suspend: is blank', { schedule, suspend: null }],
  ['spec.matchedFor: is blank', { schedule, matchedFor: null }],
  ['spec.matchedFor: "1w" is not a duration', { schedule, matchedFor: '1w' }],
  ['spec.matchedFor: a duration is from', { schedule, matchedFor: '0s' }],
  ['spec.occurrenceThreshold: is blank', { schedule, occurrenceThreshold: null }],
  ['spec.occurrenceThreshold: ', { schedule, occurrenceThreshold: 0 }],
  ['spec.interval: is longer than matchedFor', { schedule, matchedFor: '1m', interval: '2m' }],
  ['spec.matchedFor: needs a schedule', { matchedFor: '1h' }],
  ['spec.occurrenceThreshold: needs a schedule', { occurrenceThreshold: 2 }],
  ['spec.suspend: needs a schedule', { suspend: true }],
  ['spec.timeZone: needs a schedule', { timeZone: 'UTC' }],
  [
    'spec.schedule: applies only to selectors',
    { schedule, resourceSelectors: undefined, kube: { resource: 'job', namespace: 'ci', name: 'a' } },
  ],
])('an Action is refused with %s: %j', (message, spec) => {
  expect(() => parse(spec)).toThrow(message);
});

test('when it runs is in no hash, and how long its objects wait is', () => {
  const { hash } = parse({});
  const timing = { schedule, timeZone: 'Asia/Tokyo', suspend: true, startingDeadlineSeconds: 60, interval: '1m' };
  expect(parse({ ...timing, occurrenceThreshold: 1 }).hash).toBe(hash);
  const waits = [{ matchedFor: '24h' }, { matchedFor: '1d' }, { matchedFor: '30d' }, { occurrenceThreshold: 2 }];
  expect(new Set([hash, ...waits.map((wait) => parse({ schedule, ...wait }).hash)]).size).toBe(4);
});

test.each([
  [{ schedule }, 300_000],
  [{ schedule, matchedFor: '7d' }, 300_000],
  [{ schedule, matchedFor: '10m' }, 60_000],
  [{ schedule, matchedFor: '2s' }, 1000],
  [{ schedule: '@every 30s' }, 30_000],
  [{ schedule, matchedFor: '7d', interval: '1h' }, 3_600_000],
])('%j selects every %d ms', (spec, intervalMs) => {
  expect(parse(spec).intervalMs).toBe(intervalMs);
});
