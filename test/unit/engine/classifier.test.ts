import { expect, test } from 'vitest';
import { MoonsieveError } from '../../../src/model/errors.ts';
import {
  completed,
  lua,
  memorySource,
  namesIn,
  POD,
  pod,
  selecting,
  sharedEngine,
  specOf,
} from '../../support/engine.ts';

const { engine, run } = sharedEngine();
const classifier = (spec: object) => specOf('Classifier', { classifierLabels: [{ key: 'env', value: 'x' }], ...spec });
const objects = [
  pod('a', { status: { phase: 'Running' }, spec: { hostNetwork: true } }),
  pod('b', { status: { phase: 'Pending' } }),
];
const classification = async (spec: object) => completed(await run(classifier(spec), objects)).answer.classification;
const verdict = (matching: boolean) => ({ matching, labels: matching ? { env: 'x' } : {} });

test.each([
  ['Equal', '1.30.2', true],
  ['Equal', 'v1.30', true],
  ['Equal', '1.30.0', false],
  ['NotEqual', '1.30', false],
  ['NotEqual', '1.29.x', true],
  ['GreaterThan', '1.30', false],
  ['GreaterThan', '1.30.0', true],
  ['GreaterThanOrEqualTo', '1.30.2', true],
  ['LessThan', '1.30.2', false],
  ['LessThan', '1.100', true],
  ['LessThanOrEqualTo', '1.30', true],
])('v1.30.2-eks.1 %s %s is %s', async (comparison, version, matching) => {
  expect(await classification({ kubernetesVersionConstraints: [{ comparison, version }] })).toEqual(verdict(matching));
});

const tooNew = {
  kubernetesVersionConstraints: [
    { comparison: 'GreaterThan', version: '1.0' },
    { comparison: 'LessThan', version: '1.2' },
  ],
  deployedResourceConstraint: { resourceSelectors: [POD], aggregatedClassification: lua('error("not run")') },
};

test('on the wrong version nothing is listed or run', async () => {
  const source = memorySource(objects);
  expect(completed(await run(classifier(tooNew), source)).answer).toEqual({
    matches: [],
    classification: verdict(false),
  });
  expect(source.queries).toEqual([]);
});

test('an unknown version fails only the specs that need it', async () => {
  const source = {
    ...memorySource(objects),
    serverVersion: () => Promise.reject(new MoonsieveError('Timeout', 'late')),
  };
  const [failed, other] = await engine.select([classifier(tooNew), selecting()], source);
  expect(failed).toEqual({ reason: 'Timeout', message: 'late' });
  expect(namesIn(other)).toEqual(['a', 'b']);
});

test.each([
  [[POD], true],
  [[POD, { ...POD, name: 'absent' }], false],
  [[{ ...POD, kind: 'Widget' }], false],
])('every selector of %j needs a match: %s', async (resourceSelectors, matching) => {
  expect(await classification({ deployedResourceConstraint: { resourceSelectors } })).toEqual(verdict(matching));
});

test('aggregatedClassification alone decides, and the matches are what it was given', async () => {
  const aggregatedClassification = lua('return {matching = true, message = #resources .. " seen"}');
  const resourceSelectors = [POD, { ...POD, kind: 'Widget' }];
  const outcome = await run(
    classifier({ deployedResourceConstraint: { resourceSelectors, aggregatedClassification } }),
    objects,
  );
  expect(completed(outcome).answer.classification).toEqual({ ...verdict(true), message: '2 seen' });
  expect(namesIn(outcome)).toEqual(['a', 'b']);
});

const where = (field: string, operation: string, value: string) => ({
  fieldFilters: [{ field, operation, value }],
  minCount: 1,
  maxCount: 1,
});

test.each([
  [{ minCount: 2, maxCount: 2 }, true],
  [{ minCount: 3 }, false],
  [{ maxCount: 1 }, false],
  [{ kind: 'Node' }, true],
  [{ kind: 'Widget' }, false],
  [{ maxCount: 0, script: lua('return {matching = false}') }, true],
  [where('status.phase', 'Equal', 'Running'), true],
  [where('status.phase', 'Different', 'Failed'), false],
  [where('spec.hostNetwork', 'Equal', 'false'), true],
  [where('spec.nodeName', 'Different', ''), false],
])('the flat constraint %j is %s', async (constraint, matching) => {
  expect(await classification({ deployedResourceConstraints: [{ ...POD, ...constraint }] })).toEqual(verdict(matching));
});
