// Needs the test servers. SEED and RULES (of each kind) change the sample.
import fc from 'fast-check';
import { beforeAll, expect, test } from 'vitest';
import { type CompiledCelRule, compileExpression, compileRule } from '../../src/engine/child/cel.ts';
import { parseExactJson } from '../../src/model/exact-json.ts';
import type { JsonObject } from '../../src/model/json.ts';
import { installServers } from '../support/binaries.ts';
import { startControlPlane } from '../support/control-plane.ts';
import { type Answer, openAdmission } from './admission.ts';
import { RULES, SPEC, VALUES } from './rules.ts';

const seed = Number(process.env.SEED ?? 1);
const count = Number(process.env.RULES ?? 400);

const object = { spec: parseExactJson(SPEC) } as JsonObject;

let onCelGo: (rules: string[]) => Promise<Answer[]>;

beforeAll(async () => {
  installServers();
  const plane = await startControlPlane();
  onCelGo = await openAdmission(plane.access, SPEC);
  return () => plane.stop();
});

function onMoonsieve(text: string): string {
  let rule: CompiledCelRule | undefined;
  try {
    rule = compileRule(text);
    return String(rule(object, object));
  } catch (error) {
    expect(error).toMatchObject({ reason: 'CelError' });
    return rule ? 'error' : 'refused';
  }
}

/** Makes a rule that compares an expression with the text that it gives here, or with "" if it gives none. */
function compareWithOurs(expression: string): string {
  const compared = `${expression} == ""`;
  if (!['true', 'false'].includes(onMoonsieve(compared))) return compared;
  return `${expression} == ${JSON.stringify(compileExpression(expression).evaluate(object))}`;
}

const generators = [
  ...Object.entries(RULES),
  ...Object.entries(VALUES).map(([kind, values]) => [kind, values.map(compareWithOurs)] as const),
];

test.for(generators)('generated rules give the answers of cel-go: %s', async ([kind, generator]) => {
  const rules = [...new Set(fc.sample(generator, { seed, numRuns: count * 3, unbiased: true }))].slice(0, count);
  const expected = await onCelGo(rules);
  const differences = rules
    .map((rule, at) => ({ rule, theirs: expected[at], ours: onMoonsieve(rule) }))
    .filter(({ theirs, ours }) => theirs !== ours)
    .sort((a, b) => a.rule.length - b.rule.length)
    .map(({ rule, theirs, ours }) => `${rule}: ${theirs} there, ${ours} here`);

  const counts = { true: 0, false: 0, error: 0, refused: 0 };
  for (const answer of expected) counts[answer]++;
  console.log(`${kind}: ${rules.length} rules, ${JSON.stringify(counts)}, ${differences.length} differ`);
  expect(differences.slice(0, 30), `${differences.length} differ`).toEqual([]);
  // Two engines would also agree on rules that are all broken.
  expect(counts.true + counts.false).toBeGreaterThan(rules.length / 5);
});
