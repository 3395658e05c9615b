import { describe, expect, test } from 'vitest';
import { action, completed, startActions } from '../../support/actions.ts';
import { cluster, uniqueName } from '../../support/cluster.ts';

const encoded = (text: string) => Buffer.from(text).toString('base64');
const as = ({ spec }: { spec: object }, user: string, groups = '') =>
  action(spec, { 'acm.io/user-identity': encoded(user), 'acm.io/user-group': encoded(groups) });

describe('an Action that names a user', () => {
  test("has that user's rights and not the worker's, in reads as in writes", async () => {
    const allowed = { impersonateUsers: ['dev-*'], impersonateGroups: ['devs'] };
    const { run, named, template, put, proxy, namespace, read } = await startActions(allowed);
    const user = uniqueName('dev');
    await put('a', { old: '1' });
    const document = as(named('Update', { template: template() }), user, 'devs,system:authenticated');
    expect(await run(document)).toMatchObject({
      reason: 'Forbidden',
      conditions: [{ reason: 'UpdateResourceFailed' }],
    });
    expect((await read('a')).data).toEqual({ old: '1' });

    await cluster.grant(user, { resources: ['configmaps'], verbs: ['get', 'update'], namespace });
    expect(completed(await run(document))).toBe('True ActionDone');
    const seen = proxy
      .requests('/configmaps')
      .map(({ method, headers }) => [method, headers['impersonate-user'], headers['impersonate-group']]);
    // The first run's GET is refused, and so is sent twice.
    expect(seen).toEqual(['GET', 'GET', 'GET', 'GET', 'PUT'].map((method) => [method, user, 'devs']));
  });

  test('selects as that user too, and needs no right to read in order to delete by name', async () => {
    const { run, named, matching, put, namespace, names } = await startActions({ impersonateUsers: ['*'] });
    const user = uniqueName('dev');
    await Promise.all([
      put('a'),
      put('b'),
      cluster.grant(user, { resources: ['configmaps'], verbs: ['delete'], namespace }),
    ]);
    expect((await run(as(matching('Delete'), user))).reason).toBe('Forbidden');
    await run(as(named('Delete', {}, { deleteOptions: { propagationPolicy: 'Background' } }), user));
    expect(await names()).toEqual(['b']);
  });

  test.each([
    ['by default', {}, 'dev', '', '--impersonate-users'],
    ['for another user', { impersonateUsers: ['dev'] }, 'developer', '', '--impersonate-users'],
    [
      'for one of the groups',
      { impersonateUsers: ['dev'], impersonateGroups: ['devs'] },
      'dev',
      'devs,system:masters',
      '--impersonate-groups',
    ],
  ])('sends nothing when the operator does not allow it %s', async (_, options, user, groups, flag) => {
    const { run, create, proxy } = await startActions(options);
    const { reason, failureMessage } = await run(as(create(), user, groups));
    expect([reason, failureMessage, proxy.requests()]).toEqual(['Forbidden', expect.stringContaining(flag), []]);
  });
});
