import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { buildCrds } from '../../../src/controller/crds.ts';

test('the committed CRDs are those that the schemas give', async () => {
  const header = '# Generated from src/controller/crds.ts by `npx vitest run test/unit/controller/crds --update`.\n';
  const documents = buildCrds().map((crd) => stringify(crd, { aliasDuplicateObjects: false }));
  await expect(header + documents.join('---\n')).toMatchFileSnapshot('../../../deploy/base/crds.yaml');
});
