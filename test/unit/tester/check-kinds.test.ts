import { join } from 'node:path';
import { expect, test } from 'vitest';
import { findCheckInputs } from '../../../src/tester/check/inputs.ts';
import { lintKinds } from '../../../src/tester/check/lint-kinds.ts';
import { tempDir } from '../../support/temp.ts';

const HEAD = 'apiVersion: moonsieve.dev/v1\nkind: Selection\nmetadata: {name: p}\nspec:\n';

async function lint(files: Record<string, string>) {
  const { policies, findings } = await findCheckInputs([join(tempDir(files), 'p.yaml')], {});
  expect(findings).toEqual([]);
  return lintKinds(policies);
}

test.each([
  [{ kind: 'Deployment' }, 'Deployment is in the group apps: add group: apps'],
  [{ kind: 'Deployment', optional: true }, 'Deployment is in the group apps: add group: apps'],
  [{ group: 'apps', kind: 'Job' }, 'Job is in the group batch: write group: batch'],
  [{ group: 'apps', kind: 'Pod' }, 'Pod is in the core group: take out group'],
  [{ kind: 'Pods' }, 'the core group has no kind Pods: did you mean "Pod"?'],
  [{ kind: 'Deploymnet' }, 'the core group has no kind Deploymnet: did you mean "Deployment", in the group apps?'],
  [{ kind: 'Certificate' }, 'the core group has no kind Certificate: a custom resource needs its group'],
  [{ kind: 'Pods', optional: true }, undefined],
  [{ group: 'apps', kind: 'Job', optional: true }, undefined],
  [{ group: 'serving.knative.dev', kind: 'Service' }, undefined],
  [{ kind: 'Pod', includeWorkloads: true }, undefined],
])('%j without a cluster: %s', async (selector, message) => {
  const findings = await lint({ 'p.yaml': JSON.stringify(selector) });
  expect(findings.map((it) => it.message)).toEqual(message ? [message] : []);
});

const SPEC = `  lookups:
    pods: {kind: Pods}
    more:
      - {kind: Pods, optional: true}
  resourceSelectors:
    - kind: Pod
    - namespace: shop
      kind: Deployment
`;

test.each([
  ['p.yaml', { 'p.yaml': HEAD + SPEC }],
  ['base.yaml', { 'p.yaml': `${HEAD}  use: ./base.yaml\n`, 'base.yaml': HEAD.replace('name: p', 'name: base') + SPEC }],
])('a finding is an error at the line of the kind in %s', async (name, files) => {
  const common = { severity: 'error', rule: 'unknown-kind', file: expect.stringContaining(name) };
  expect(await lint(files)).toMatchObject([
    { ...common, line: 12 },
    { ...common, line: 6 },
  ]);
});
