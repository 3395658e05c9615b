import { expect, test } from 'vitest';
import { cluster } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { startSyncFleet } from '../../support/sync.ts';

const CRDS = { apiGroups: ['apiextensions.k8s.io'], resources: ['customresourcedefinitions'], verbs: ['get'] };

/** Syncs a ConfigMap and a Widget, as an account with rights on those two kinds alone. */
async function syncWidget() {
  const [account, { group, apiVersion, kind, crd }] = await Promise.all([
    cluster.serviceAccount(),
    cluster.defineKind('Widget'),
  ]);
  const verbs = ['get', 'create', 'patch', 'delete'];
  await account.grant({ apiGroups: ['', group], resources: ['configmaps', 'widgets'], verbs });
  const fleet = await startSyncFleet({ contexts: () => ({ prod: { token: account.token } }) });
  const { writer, sync, configMap, namespace } = fleet;
  await writer();
  const widget = { apiVersion, kind, metadata: { name: 'widget', namespace } };
  expect(await sync({ resources: [configMap('a'), widget] })).toMatchObject({ status: 'Provisioned' });
  const isUnserved = (path: string) =>
    cluster.request('GET', path).then(
      () => false,
      () => true,
    );
  return {
    account,
    crd,
    /** Takes the Widget out of the set, once its kind is no longer served. */
    prune: async () => {
      for (const path of [`${apiVersion}/widgets`, apiVersion, group]) {
        await eventually(() => isUnserved(`/apis/${path}`));
      }
      const result = await sync({ resources: [configMap('a')] });
      return { ...result, tracked: result.inventory?.map(({ name }) => name) };
    },
  };
}

test('an object whose CRD is gone stays tracked, with an error that names the missing right, until that is granted', async () => {
  const { account, crd, prune } = await syncWidget();
  await cluster.delete(crd);
  expect(await prune()).toMatchObject({
    reason: 'Forbidden',
    failureMessage: expect.stringContaining('grant get on customresourcedefinitions.apiextensions.k8s.io'),
    tracked: ['a', 'widget'],
  });
  await account.grant(CRDS);
  expect(await prune()).toMatchObject({ status: 'Provisioned', tracked: ['a'] });
});

test('an object whose CRD serves no version is not forgotten, with or without that right', async () => {
  const { account, crd, prune } = await syncWidget();
  await cluster.patch(crd, { spec: { versions: [{ ...crd.spec.versions[0], served: false }] } });
  expect(await prune()).toMatchObject({ reason: 'Forbidden', tracked: ['a', 'widget'] });
  await account.grant(CRDS);
  expect(await prune()).toMatchObject({ reason: 'KindNotServed', tracked: ['a', 'widget'] });
});
