import { createHash } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { parseDefinition } from '../../../src/kinds/parse.ts';
import { hashAnswer } from '../../../src/model/hash.ts';

const sha256 = (text: string) => createHash('sha256').update(text).digest('base64');

const pods = { group: '', version: 'v1', kind: 'Pod' };
const hashOf = (selector: object, spec: object = {}, metadata: object = {}) =>
  parseDefinition({
    apiVersion: 'moonsieve.dev/v1',
    kind: 'Selection',
    metadata: { name: 'x', ...metadata },
    spec: { resourceSelectors: [{ ...pods, ...selector }], ...spec },
  }).hash;

const tenant = (name: string) => ({
  labels: { 'projectsveltos.io/serviceaccount-name': name, 'projectsveltos.io/serviceaccount-namespace': 'team' },
});

const match = { apiVersion: 'v1', kind: 'Pod', namespace: 'shop', name: 'web' };

// Users store these hashes. A release that changes one reports a change on every cluster.
describe('golden vectors', () => {
  test.each([
    [
      'opp7Q3+RhgoD8FUwJwayZA7wNVM3b/ZyrAd1EQx8kc0=',
      hashOf({}),
      '{"spec":{"resourceSelectors":[{"group":"","kind":"Pod","version":"v1"}]}}',
    ],
    [
      'plasE2RbBX7qOTvbqOaGoPIgagSyNSlHy6iHeWlLoGA=',
      hashOf(
        {
          namespace: 'shop',
          labelFilters: [{ key: 'env', operation: 'Different', value: 'dev' }],
          evaluate: 'é = 1\n',
        },
        { onError: 'Skip', collectResources: true, aggregatedSelection: 'b = 2' },
        tenant('ci'),
      ),
      '{"impersonate":"system:serviceaccount:projectsveltos:team--ci","spec":{"aggregatedSelection":"b = 2","collectResources":true,"onError":"Skip","resourceSelectors":[{"evaluate":"é = 1\\n","group":"","kind":"Pod","labels":[{"key":"env","operator":"NotIn","values":["dev"]}],"namespace":"shop","version":"v1"}]}}',
    ],
    ['Eym+1aZku/A1cjdU2QAjrfEDTUS5QsBwo3dBobdi01w=', hashAnswer({ matches: [] }), '{"matches":[]}'],
    [
      '43GjpL9ilJA/d0MJBixs6CaqNmyWmGSon6fzGKw3y+w=',
      hashAnswer({
        matches: [
          { ...match, uid: '1', message: 'm', health: 'Degraded', resource: { metadata: { uid: '1' }, n: 1e21 } },
        ],
        classification: { matching: true, labels: { b: '2', a: '1' } },
      }),
      '{"classification":{"labels":{"a":"1","b":"2"},"matching":true},"matches":[{"apiVersion":"v1","health":"Degraded","kind":"Pod","message":"m","name":"web","namespace":"shop","resource":{"metadata":{},"n":1e+21}}]}',
    ],
  ])('%s', (golden, actual, canonical) => {
    expect(actual).toBe(golden);
    expect(sha256(canonical)).toBe(golden);
  });
});

describe('hash', () => {
  test('every change that can change the answer gives a hash of its own', () => {
    const filter = (key: string, operation: string, value?: string) => ({ labelFilters: [{ key, operation, value }] });
    const hashes = [
      ...[
        {},
        { group: 'apps' },
        { version: 'v2' },
        { kind: 'Secret' },
        { namespace: 'a' },
        { name: 'a' },
        filter('a', 'Equal', 'b'),
        filter('a', 'Equal', 'c'),
        filter('b', 'Equal', 'b'),
        filter('a', 'Different', 'b'),
        filter('a', 'Has'),
        filter('a', 'DoesNotHave'),
        { selector: { matchExpressions: [{ key: 'a', operator: 'In', values: ['b', 'c'] }] } },
        { evaluate: 'a = 1' },
        { evaluate: 'a = 2' },
        { health: 'a = 1' },
        { evaluateCEL: [{ name: 'a', rule: 'true' }] },
        { includeDeletingResources: true },
        { optional: true },
      ].map((selector) => hashOf(selector)),
      ...[{ aggregatedSelection: 'a = 1' }, { onError: 'Skip' }, { collectResources: true }].map((it) =>
        hashOf({}, it),
      ),
      hashOf({}, {}, tenant('a')),
      hashOf({}, {}, tenant('b')),
    ];
    expect(new Set(hashes).size).toBe(hashes.length);
  });

  test('names, targets, schedule and defaults do not move it', () => {
    const plain = hashOf({});
    expect(hashOf({}, {}, { name: 'y', namespace: 'z', labels: { a: 'b' } })).toBe(plain);
    expect(hashOf({}, { clusters: ['a'], clusterSelector: 'a=b', interval: '1h', watch: true })).toBe(plain);
    expect(hashOf({ namespace: '', labelFilters: [], evaluate: '', optional: false }, { onError: 'Fail' })).toBe(plain);
    expect(parseDefinition({ kind: 'Pod', version: 'v1' }).hash).toBe(plain);
  });

  test('the order of keys and of filters does not move it', () => {
    const [a, b] = [
      { key: 'a', operation: 'Equal', value: '1' },
      { value: '2', operation: 'Equal', key: 'b' },
    ];
    expect(hashOf({ labelFilters: [a, b], namespace: 'n' })).toBe(hashOf({ namespace: 'n', labelFilters: [b, a] }));
  });
});

describe('resultHash', () => {
  const collected = (metadata: object, data = 'a') =>
    ({ matches: [{ ...match, resource: { metadata, data } }] }) as never;

  test('ignores uid, resourceVersion and managedFields', () => {
    expect(hashAnswer({ matches: [{ ...match, uid: '1' }] })).toBe(hashAnswer({ matches: [{ ...match, uid: '2' }] }));
    expect(hashAnswer(collected({ uid: '1', resourceVersion: '7', managedFields: [{}] }))).toBe(
      hashAnswer(collected({})),
    );
  });

  test('follows identity, message, health and collected content', () => {
    const variants = [{}, { name: 'db' }, { namespace: 'ci' }, { message: 'm' }, { health: 'Healthy' as const }];
    const hashes = [
      ...variants.map((it) => hashAnswer({ matches: [{ ...match, ...it }] })),
      hashAnswer(collected({}, 'a')),
      hashAnswer(collected({}, 'b')),
    ];
    expect(new Set(hashes).size).toBe(hashes.length);
  });
});
