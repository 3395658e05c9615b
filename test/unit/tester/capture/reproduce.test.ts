import { expect, test } from 'vitest';
import { parseDefinition } from '../../../../src/kinds/parse.ts';
import { reproduceResult } from '../../../../src/tester/capture/reproduce.ts';
import { lua, POD, pod, pods, sharedEngine } from '../../../support/engine.ts';
import { definition } from '../../../support/tester.ts';

const { engine } = sharedEngine();

const capture = (document: object, others: number) =>
  reproduceResult(engine, { definition: parseDefinition(document), objects: [pod('a')] }, pods(others));

test('a Classifier that counts gets as many objects as it needs', async () => {
  const spec = { classifierLabels: [], deployedResourceConstraints: [{ ...POD, minCount: 3 }] };
  const { fixtures, result } = await capture(definition('Classifier', spec), 50);
  expect([fixtures.length, result.classification?.matching]).toEqual([3, true]);
});

test('a verdict that needs too many objects is refused', async () => {
  const aggregatedSelection = lua('return {resources = {input[1]}, message = "one of " .. #input}');
  const counting = definition('Selection', { resourceSelectors: [POD], aggregatedSelection });
  await expect(capture(counting, 120)).rejects.toThrow('it depends on more than 100 other objects');
});
