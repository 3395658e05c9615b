import { expect, test } from 'vitest';
import type { Failure } from '../../../src/model/result.ts';
import type { SelectionSpec } from '../../../src/model/selection.ts';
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

const outcomeOf = (spec: SelectionSpec) => run(spec, memorySource(pods(4), 2));

const aggregating = (body: string) => selecting({}, { aggregatedSelection: lua(body) });
const inEventSource = (body: string) => specOf('EventSource', { resourceSelectors: [{ ...POD, evaluate: lua(body) }] });
const withHealth = (health: string, fromArgoCD?: true) => selecting({ health, fromArgoCD });
const assessing = (body: string) => specOf('HealthCheck', { resourceSelectors: [POD], evaluateHealth: lua(body) });

test.each([
  ['return {matches = true, message = "m"}', scripted, '"matches" and no "matching"', 2],
  ['local hs = {}\nhs["match"] = true\nreturn hs', scripted, '"match" and no "matching"', 3],
  ['local ok = true\nreturn {ok = ok}', scripted, '"ok" and no "matching"', undefined],
  ['return {[obj.kind] = true}', scripted, 'with unknown keys and no "matching"', undefined],
  ['return {match = true}', inEventSource, '"match" and no "matching"', 2],
  ['return {state = "Degraded"}', withHealth, '"state" and no "status"', 1],
  ['return {status = "Degraded", message = 500}', withHealth, '"message" must be a string', undefined],
  ['return {"Degraded"}', withHealth, 'but is a list', undefined],
  ['return {resource = input}', aggregating, '"resource" and no "resources"', 2],
  ['return {status = "Degraded"}', assessing, '"status" and no "resources"', 2],
])('%j is a LuaError, and not a clean answer', async (body, specWith, part, line) => {
  const { reason, errors = [] } = (await outcomeOf(specWith(body))) as Failure;
  expect(reason).toBe('LuaError');
  expect([errors[0]?.line, errors[0]?.message]).toEqual([line, expect.stringContaining(part)]);
});

test("a script from Argo CD's own files has no health when it returns a wrongly typed field, as there", async () => {
  const { matches } = completed(
    await outcomeOf(withHealth('return {status = "Degraded", message = 500}', true)),
  ).answer;
  expect(matches.map(({ health }) => health)).toEqual([undefined, undefined, undefined, undefined]);
});

test("a Classifier's script fails too", async () => {
  const deployedResourceConstraint = {
    resourceSelectors: [POD],
    aggregatedClassification: lua('return {match = true}'),
  };
  const classifierLabels = [{ key: 'k', value: 'v' }];
  expect(await outcomeOf(specOf('Classifier', { classifierLabels, deployedResourceConstraint }))).toMatchObject({
    reason: 'LuaError',
    message: expect.stringContaining('"match" and no "matching"'),
  });
});

test.each([
  ['return {}', scripted],
  ['return {Message = "fine"}', scripted],
  ['return {Matching = false, extra = 1}', scripted],
  ['return {resources = {}, extra = 1}', aggregating],
])('%j is no match', async (body, specWith) => {
  expect(completed(await outcomeOf(specWith(body))).answer.matches).toEqual([]);
});

test("an aggregate script may return only the `valid` of k8s-cleaner's examples, which means no matches", async () => {
  expect(completed(await outcomeOf(aggregating('return {valid = true}'))).answer.matches).toEqual([]);
});
