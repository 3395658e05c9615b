import { expect, test } from 'vitest';
import type { SelectionSpec } from '../../../src/model/selection.ts';
import type { ScriptWarning } from '../../../src/policy/warnings.ts';
import {
  completed,
  lua,
  memorySource,
  POD,
  pods,
  scripted,
  selecting,
  sharedEngine,
  specOf,
} from '../../support/engine.ts';

const { run } = sharedEngine();

async function warned(spec: SelectionSpec) {
  const warnings: ScriptWarning[] = [];
  const outcome = await run(spec, memorySource(pods(4), 2), { onWarning: (_, warning) => warnings.push(warning) });
  return { warnings, ...completed(outcome).answer };
}

const aggregating = (body: string) => selecting({}, { aggregatedSelection: lua(body) });
const assessing = (body: string) => specOf('HealthCheck', { resourceSelectors: [POD], evaluateHealth: lua(body) });

test.each([
  ['return {matches = true, message = "m"}', scripted, '"matches" and no "matching"', 2],
  ['local hs = {}\nhs["match"] = true\nreturn hs', scripted, '"match" and no "matching"', 3],
  ['local ok = true\nreturn {ok = ok}', scripted, '"ok" and no "matching"', undefined],
  ['return {[obj.kind] = true}', scripted, 'with unknown keys and no "matching"', undefined],
  ['return {resource = input}', aggregating, '"resource" and no "resources"', 2],
  ['return {status = "Degraded"}', assessing, '"status" and no "resources"', 2],
])('%j matches nothing, with one warning for all pages', async (body, specWith, part, line) => {
  expect(await warned(specWith(body))).toMatchObject({
    matches: [],
    warnings: [{ line, message: expect.stringContaining(part) }],
  });
});

test("a Classifier's script is warned about too", async () => {
  const deployedResourceConstraint = {
    resourceSelectors: [POD],
    aggregatedClassification: lua('return {match = true}'),
  };
  const classifierLabels = [{ key: 'k', value: 'v' }];
  expect(await warned(specOf('Classifier', { classifierLabels, deployedResourceConstraint }))).toMatchObject({
    classification: { matching: false },
    warnings: [{ message: expect.stringContaining('"match" and no "matching"') }],
  });
});

test.each([
  ['return {}', scripted],
  ['return {Message = "fine"}', scripted],
  ['return {Matching = false, extra = 1}', scripted],
  ['return {resources = {}, extra = 1}', aggregating],
])('%j gets no warning', async (body, specWith) => {
  expect((await warned(specWith(body))).warnings).toEqual([]);
});
