import { expect, test } from 'vitest';
import { parseDefinition } from '../../../src/kinds/parse.ts';
import { findReach } from '../../../src/model/reach.ts';

const pods = (namespace?: string) => ({ version: 'v1', kind: 'Pod', namespace });
const template = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'a', namespace: 'shop' } };

test.each([
  ['Selection', { resourceSelectors: [pods()] }, undefined],
  ['Selection', { resourceSelectors: [pods('shop'), pods()] }, undefined],
  ['Selection', { resourceSelectors: [pods('shop'), pods('db')] }, ['shop', 'db']],
  ['Selection', { resourceSelectors: [pods()], namespaces: ['team-*'] }, ['team-*']],
  ['Selection', { resourceSelectors: [pods('team-a'), pods('db')], namespaces: ['team-*'] }, ['team-a']],
  ['Selection', { resourceSelectors: [{ version: 'v1', kind: 'Node' }, pods('shop')] }, ['', 'shop']],
  ['Action', { actionType: 'Delete', resourceSelectors: [pods('shop')] }, ['shop']],
  ['Action', { actionType: 'Create', kube: { template } }, ['shop']],
  ['Action', { actionType: 'Delete', kube: { resource: 'nodes', name: 'a' } }, []],
  ['SyncSet', { resources: [template] }, []],
])('the reach of a %s with %j is %j', (kind, spec, reach) => {
  const document = JSON.parse(JSON.stringify({ apiVersion: 'moonsieve.dev/v1', kind, metadata: { name: 'x' }, spec }));
  expect(findReach(parseDefinition(document))).toEqual(reach);
});
