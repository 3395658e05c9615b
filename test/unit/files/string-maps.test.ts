import { expect, test } from 'vitest';
import { fillStringMaps } from '../../../src/files/string-maps.ts';

test.each([
  ['apps/v1', 'Deployment', '{"metadata":{"labels":null},"spec":{"selector":{"matchLabels":null}}}'],
  ['v1', 'Pod', '{"spec":{"dnsConfig":{"options":[null,{"name":"a","value":null}]}}}'],
  ['apps/v1', 'ControllerRevision', '{"data":{"spec":null}}'],
  ['example.com/v1', 'ConfigMap', '{"data":{"a":null}}'],
  ['apiextensions.k8s.io/v1', 'CustomResourceDefinition', '{"spec":{"properties":{"labels":{"default":null}}}}'],
])('a null outside a map of strings stays in %s %s', (apiVersion, kind, json) => {
  expect(fillStringMaps(JSON.parse(json), apiVersion, kind)).toEqual(JSON.parse(json));
  expect(fillStringMaps(Buffer.from(json), apiVersion, kind)).toEqual(Buffer.from(json));
});

test('JSON keeps the digits of its numbers, and the text of its strings', () => {
  const json = '{"data": {"é": "null}", "b": null}, "n": 9007199254740993}';
  expect(fillStringMaps(Buffer.from(json), 'v1', 'ConfigMap')).toEqual(Buffer.from(json.replace(': null', ': ""  ')));
});

test('a field that shares the map through an alias is left alone', () => {
  const shared = { a: null };
  expect(fillStringMaps({ metadata: { labels: shared }, spec: shared }, 'example.com/v1', 'Thing')).toEqual({
    metadata: { labels: { a: '' } },
    spec: { a: null },
  });
});
