import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { z } from 'zod';
import { buildDefinitionJsonSchema } from '../../../src/tester/scaffold.ts';

const schema = z.fromJSONSchema(buildDefinitionJsonSchema());

function firstExample(page: string) {
  const text = readFileSync(new URL(`../../../docs/${page}`, import.meta.url), 'utf8');
  return /```yaml\n(.*?)```/s.exec(text)?.[1] ?? '';
}

test.each([
  ['selections.md', 'labelFilters:'],
  ['sync.md', 'targetRef:'],
  ['actions.md', 'patch:'],
])("the editor's schema accepts the example of %s, and refuses it with a misspelt %s", (page, field) => {
  const text = firstExample(page);
  expect(schema.safeParse(parse(text)).error).toBeUndefined();
  expect(schema.safeParse(parse(text.replace(field, `x${field}`))).success).toBe(false);
});

test("Hive's SyncSet is not held to the spec of ours", () => {
  const spec = { clusterDeploymentRefs: [{ name: 'prod' }] };
  const set = { apiVersion: 'hive.openshift.io/v1', kind: 'SyncSet', metadata: { name: 'x' }, spec };
  expect(schema.safeParse(set).error).toBeUndefined();
  expect(schema.safeParse({ ...set, apiVersion: 'moonsieve.dev/v1' }).success).toBe(false);
});
