import { expect, test } from 'vitest';
import { formatLibrary, formatPolicy, type PolicyEntry } from '../../../src/report/policies.ts';

const policy: PolicyEntry = {
  name: 'old-pods',
  category: 'health',
  packs: ['health', 'recommended'],
  description: 'A Pod of v1.2 is\ntoo old. It was forgotten.\n\nIt cannot see why.\n',
  remediation: `Delete it${' and wait'.repeat(14)}.`,
  parameters: { after: '30d', ignored: [] },
  parameterDescriptions: { after: 'A Pod is old from this age on.', ignored: '' },
  kinds: ['Pod'],
  lookupKinds: ['apps/Deployment'],
  file: 'old-pods.yaml',
};

test('a row of the library has the first sentence of the description', () => {
  expect(formatLibrary([policy], [{ name: 'health', description: 'Ill. Or dead.', policies: ['old-pods'] }])).toEqual([
    'NAME      SEVERITY  CATEGORY  PACKS               DESCRIPTION',
    'old-pods  medium    health    health,recommended  A Pod of v1.2 is too old.',
    '',
    'PACK    POLICIES  DESCRIPTION',
    'health  1         Ill.',
  ]);
});

test('one policy is described in full, in lines that fit a page', () => {
  expect(formatPolicy(policy).join('\n')).toBe(`Name:      old-pods
Severity:  medium
Category:  health
Packs:     health, recommended
File:      old-pods.yaml

Description:
  A Pod of v1.2 is too old. It was forgotten.

  It cannot see why.

Remediation:
  Delete it${' and wait'.repeat(12)}
  and wait and wait.

Parameters, with their defaults:
  after="30d"
    A Pod is old from this age on.
  ignored=[]

Selects:
  Pod

Also reads:
  apps/Deployment`);
});
