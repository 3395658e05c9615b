import fc from 'fast-check';
import { expect, test } from 'vitest';
import { labelFilterSchema, selectorStringSchema } from '../../../src/model/label-schemas.ts';
import {
  formatSelector,
  type LabelRequirement,
  matchesLabels,
  normaliseRequirements,
} from '../../../src/model/labels.ts';

const objects = { a: { tier: '' }, b: { tier: 'x' }, c: undefined };
const selected = (requirements: LabelRequirement[]) =>
  Object.entries(objects)
    .flatMap(([name, labels]) => (matchesLabels(requirements, labels) ? name : []))
    .join('');

test.each([
  [{ operation: 'Has' }, 'ab'],
  [{ operation: 'DoesNotHave' }, 'c'],
  [{ operation: 'Equal', value: 'x' }, 'b'],
  [{ operation: 'Equal', value: '' }, 'a'],
  [{ operation: 'Different', value: 'x' }, 'ac'],
])('the filter %j selects %s', (filter, names) => {
  expect(selected([labelFilterSchema.parse({ key: 'tier', ...filter })])).toBe(names);
});

test.each([
  ['', 'abc'],
  ['tier', 'ab'],
  ['!tier', 'c'],
  ['tier == x', 'b'],
  ['tier!=x,tier', 'a'],
  ['tier in (x, y)', 'b'],
  ['tier notin (x,y), tier', 'a'],
  ['constructor', ''],
])('the selector %j selects %j', (text, names) => {
  expect(selected(selectorStringSchema.parse(text))).toBe(names);
});

test.each(['a,b=c', 'a&watch=1', 'a b', 'a)', '-a', 'é', 'a\n', 'a'.repeat(64)])(
  '%j is no label key or value',
  (text) => {
    expect(labelFilterSchema.safeParse({ key: 'k', operation: 'Equal', value: text }).success).toBe(false);
    expect(labelFilterSchema.safeParse({ key: text, operation: 'Has' }).success).toBe(false);
  },
);

test.each(['a=b,', 'a in (b', 'a=b=c', '=b', 'a>1', '!a=b'])('%j is no selector', (text) => {
  expect(selectorStringSchema.safeParse(text).success).toBe(false);
});

test('any requirements read back from their selector string', () => {
  const requirement = fc.record({
    key: fc.constantFrom('a', 'in', 'example.com/b-1'),
    operator: fc.constantFrom('In', 'NotIn', 'Exists', 'DoesNotExist'),
    values: fc.array(fc.constantFrom('', 'x', 'notin', 'v1.2_3'), { minLength: 1, maxLength: 3 }),
  });
  fc.assert(
    fc.property(fc.array(requirement, { maxLength: 4 }), (given) => {
      const requirements = normaliseRequirements(given);
      expect(selectorStringSchema.parse(formatSelector(requirements))).toEqual(requirements);
    }),
    { seed: 1, numRuns: 300 },
  );
});
