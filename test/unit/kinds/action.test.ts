import { describe, expect, test } from 'vitest';
import { parseDefinition } from '../../../src/kinds/parse.ts';
import { convertCleanerToAction } from '../../../src/kinds/upstream/cleaner-action.ts';

const PODS = { resourceSelectors: [{ version: 'v1', kind: 'Pod', all: true }] };
const TRANSFORM = 'function transform() return {resource = obj} end';
const named = { resource: 'pod', namespace: 'shop', name: 'a' };
const object = (kind: string, fields: object = {}) => ({ apiVersion: 'v1', kind, metadata: { name: 'a' }, ...fields });
const action = (spec: object, metadata: object = {}) => ({
  apiVersion: 'moonsieve.dev/v1',
  kind: 'Action',
  metadata: { name: 'x', ...metadata },
  spec,
});
const managed = (spec: object) => ({
  ...action(spec, { namespace: 'prod' }),
  apiVersion: 'action.open-cluster-management.io/v1beta1',
  kind: 'ManagedClusterAction',
});

describe('an Action', () => {
  test.each([
    ['spec.actionType: "Drop" is not one of', { actionType: 'Drop', kube: named }],
    ['spec.kube: is required', { actionType: 'Delete' }],
    ['spec.kube: cannot be combined', { actionType: 'Delete', kube: named, ...PODS }],
    ['spec.kube.name: is required', { actionType: 'Delete', kube: { resource: 'pod' } }],
    ['spec.kube.name: cannot be empty', { actionType: 'Delete', kube: { ...named, name: '' } }],
    ['spec.kube.template: is required', { actionType: 'Create', kube: named }],
    ['spec.kube.name: differs', { actionType: 'Update', kube: { name: 'b', template: object('Pod') } }],
    [
      'spec.kube.template.metadata.name: is required',
      { actionType: 'Update', kube: { template: object('Pod', { metadata: { generateName: 'a' } }) } },
    ],
    ["erase the Secret's values", { actionType: 'Update', kube: { template: object('Secret') } }],
    ['spec.kube.patch: is required', { actionType: 'Patch', kube: named }],
    ['spec.kube.patch: must be a string', { actionType: 'Patch', kube: { ...named, patch: {} } }],
    ['spec.kube.patch: applies only to a Patch', { actionType: 'Delete', kube: { ...named, patch: '{}' } }],
    ['spec.transform: is required', { actionType: 'Update', ...PODS }],
    ['spec.transform: would not run', { actionType: 'Delete', ...PODS, transform: TRANSFORM }],
    ['spec.actionType: is Delete or Update', { actionType: 'Patch', ...PODS }],
    ['spec.aggregatedSelection: is blank', { actionType: 'Delete', ...PODS, aggregatedSelection: null }],
    ['would lose digits', { actionType: 'Create', kube: { template: object('Widget', { id: 2 ** 53 }) } }],
    ['spec.onError: unknown field', { actionType: 'Delete', ...PODS, onError: 'Skip' }],
    ['spec.interval: needs a schedule', { actionType: 'Delete', ...PODS, interval: '1m' }],
    [
      'maxCount: is not supported above 10000',
      { actionType: 'Delete', ...PODS, blastRadiusLimit: { maxCount: 10_001 } },
    ],
  ])('is refused with %s', (message, spec) => {
    expect(() => parseDefinition(action(spec))).toThrow(message);
  });

  test.each([
    action({ actionType: 'Create', kube: { template: object('Secret', { data: { a: 'hunter2' } }) } }),
    managed({
      actionType: 'Create',
      kube: { template: object('List', { items: [object('Secret', { data: { a: 'hunter2' } })] }) },
    }),
    managed({ actionType: 'Delete', kube: { ...named, template: object('Secret', { stringData: { a: 'hunter2' } }) } }),
    ...['secret', 'Secrets', 'secrets.', 'Secret.v1.', 'secrets.v1', 'secrets.core'].map((resource) =>
      action({ actionType: 'Patch', kube: { ...named, resource, patch: 'stringData: {a: hunter2}' } }),
    ),
  ])("with a Secret's values needs a key, and the refusal does not quote them: %#", (document) => {
    expect(parseDefinition(document).refusalWithoutKey?.message).toMatch(/^(?!.*hunter2).*holds a Secret's values/);
  });

  test.each([
    ['namespace', ''],
    ['name', null],
    ['labelFilters', []],
    ['selector', { matchLabels: null }],
    ['evaluate', ' \n'],
    ['evaluateCEL', null],
  ])('whose %s is %j is refused, and does not delete everything', (field, value) => {
    const resourceSelectors = [{ version: 'v1', kind: 'Pod', [field]: value }];
    expect(() => parseDefinition(action({ actionType: 'Delete', resourceSelectors }))).toThrow(`${field}: is blank`);
  });

  test('may select by a label whose value is empty', () => {
    const resourceSelectors = [{ version: 'v1', kind: 'Pod', selector: { matchLabels: { canary: '' } } }];
    const { spec } = parseDefinition(action({ actionType: 'Delete', resourceSelectors }));
    expect(spec.resourceSelectors[0]?.labels).toHaveLength(1);
  });

  test('has a hash that later releases must keep, and that its targets and defaults do not move', () => {
    const spec = { actionType: 'Delete', ...PODS };
    const same = {
      ...spec,
      clusters: ['a'],
      deleteOptions: {},
      blastRadiusLimit: { maxCount: 1000, maxPercentage: 100 },
    };
    expect(parseDefinition(action(same)).hash).toBe(parseDefinition(action(spec)).hash);
    const specs = [
      spec,
      { actionType: 'Update', ...PODS, transform: TRANSFORM },
      { actionType: 'Create', kube: { namespace: 'shop', template: object('Pod') } },
      { actionType: 'Delete', kube: named, deleteOptions: { gracePeriodSeconds: 0 } },
      { actionType: 'Patch', kube: { ...named, patch: '{}' } },
    ];
    expect(specs.map((it) => parseDefinition(action(it)).hash)).toMatchInlineSnapshot(`
      [
        "AEzEahm/4QxYuttq7ckPfjFGSndoO76ujoykBXohkwY=",
        "1DxO1QGXRsr9pUenj/o6uqx/VmqWwj76D36Xas/5Wyc=",
        "M8D1fh3s8OoGWaE8jRzmfKWozMWOrjbhA9UBgUdPbOk=",
        "xoK1osj7VdSbw9ul+xf9JwQPxPLNtrNjSqYo8FHAols=",
        "/TtBKgTQgJHexjS+5BLerhNgfzTPh/QxESqy0i3riUU=",
      ]
    `);
  });
});

describe('an identity', () => {
  const encoded = (text: string) => Buffer.from(text).toString('base64');
  const read = (user?: string, group?: string, labels?: object) => {
    const annotations = JSON.parse(JSON.stringify({ 'acm.io/user-identity': user, 'acm.io/user-group': group }));
    return parseDefinition(action({ actionType: 'Delete', kube: named }, { annotations, labels }));
  };

  test("keeps every group, under upstream's name for it, and is part of the hash", () => {
    const { writes, hash } = read(encoded('ana'), encoded('system:authenticated,icp:team:admin,devs'));
    expect(writes).toMatchObject({ identity: { user: 'ana', groups: ['devs', 'mcm::admin'] } });
    expect(hash).not.toBe(read().hash);
  });

  test.each([
    ['groups without a user', undefined, encoded('devs')],
    ['an empty user', '', undefined],
    ['a blank user', encoded(' '), undefined],
    ['a user with a line break', encoded('ana\n'), undefined],
    ['a user that is not base64', 'ana!', undefined],
    ['groups that are not base64', encoded('ana'), 'devs,ops'],
    ['an empty group', encoded('ana'), encoded('devs,')],
  ])("with %s is refused, and not replaced by the worker's", (_, user, group) => {
    expect(() => read(user, group)).toThrow('metadata.annotations.acm.io/user-');
  });

  test("cannot stand in for a tenant's", () => {
    const labels = { 'projectsveltos.io/serviceaccount-name': 'a', 'projectsveltos.io/serviceaccount-namespace': 'b' };
    expect(() => read(encoded('ana'), undefined, labels)).toThrow("a tenant's labels");
  });
});

describe('a Cleaner', () => {
  const cleaner = (spec: object) => ({
    apiVersion: 'apps.projectsveltos.io/v1alpha1',
    kind: 'Cleaner',
    metadata: { name: 'x' },
    spec: { schedule: '* * * * *', resourcePolicySet: PODS, ...spec },
  });

  test('writes only as an Action, which selects as the Cleaner does', () => {
    const document = cleaner({ deleteOptions: { gracePeriodSeconds: 5 }, blastRadiusLimit: { maxPercentage: 10 } });
    const [plain, acting] = [
      parseDefinition(document),
      parseDefinition(convertCleanerToAction(document, { once: true })),
    ];
    expect(plain.writes).toBeUndefined();
    expect(acting.spec).toEqual(plain.spec);
    expect(acting.writes).toEqual({
      type: 'Action',
      operation: { verb: 'DeleteMatches', deletion: { gracePeriodSeconds: 5 } },
      maxPercentage: 10,
    });
  });

  test.each([
    ['action', { action: 'Scan' }],
    ['action', { action: 'delete' }],
    ['transform', { action: 'Transform' }],
    ['transform', { transform: TRANSFORM }],
    ['rollback', { rollback: {} }],
    ['storeResourcePath', { storeResourcePath: '/pvc' }],
    ['occurrenceThreshold', { occurrenceThreshold: 2 }],
    ['blastRadius', { blastRadius: { maxCount: 1 } }],
  ])('as an Action is refused for its %s: %j', (field, spec) => {
    expect(() => parseDefinition(convertCleanerToAction(cleaner(spec), { once: true }))).toThrow(`spec.${field}: `);
  });

  const onSchedule = (spec: object) => parseDefinition(convertCleanerToAction(cleaner(spec), { scheduled: true }));

  test('keeps its schedule, its zone and its deadline as a scheduled Action', () => {
    const { schedule } = onSchedule({ schedule: 'CRON_TZ=Europe/Rome 0 3 * * 0', startingDeadlineSeconds: 60 });
    expect(schedule).toEqual({ cron: '0 3 * * 0', timeZone: 'Europe/Rome', startingDeadlineMs: 60_000 });
  });

  test.each([
    [0, undefined],
    [1, undefined],
    [2, 2],
    [3, 3],
  ])('with an occurrenceThreshold of %i waits for %s runs', (occurrenceThreshold, runs) => {
    expect(onSchedule({ occurrenceThreshold }).writes).toMatchObject({ occurrenceThreshold: runs });
  });

  test.each([
    ['schedule: is required', { schedule: undefined }],
    ['schedule: is required', { schedule: null }],
    ['schedule: ', { schedule: '' }],
    ['schedule: ', { schedule: '0 3 * *' }],
    ['occurrenceThreshold: is blank', { occurrenceThreshold: null }],
    ['occurrenceThreshold: ', { occurrenceThreshold: -1 }],
    ['rollback: is not supported', { rollback: {} }],
    ['storeResourcePath: is not supported', { storeResourcePath: '/pvc' }],
  ])('as a scheduled Action is refused with "%s": %j', (refusal, spec) => {
    expect(() => onSchedule(spec)).toThrow(`spec.${refusal}`);
  });

  test.each([
    [{ once: true }, { notifications: [{ name: 'a', type: 'Slack' }] }, ['worker --notify']],
    [{ scheduled: true }, { notifications: [{ name: 'a', type: 'Slack' }] }, ['worker --notify']],
    [{ scheduled: true }, { notifications: [] }, []],
    [{ scheduled: true }, { schedule: '* 0 * * *' }, ['write "0 0 * * *"']],
    [{ scheduled: true }, { schedule: 'TZ=UTC * 20 * * 1' }, ['write "TZ=UTC 0 20 * * 1"']],
    [{ scheduled: true }, { schedule: '*/5 0 * * *' }, []],
    [{ once: true }, { schedule: '* 0 * * *' }, []],
  ])('with %j and %j warns of %j', (options, spec, expected) => {
    const warnings: string[] = [];
    parseDefinition(convertCleanerToAction(cleaner(spec), { ...options, onWarning: (it) => warnings.push(it) }));
    expect(warnings).toEqual(expected.map((text) => expect.stringContaining(text)));
  });
});
