import { stateIs } from '../support/fleet.ts';
import { createHistory, joinSorted } from './history.ts';
import { OBJECTS_NAMESPACE } from './objects.ts';
import type { Random } from './random.ts';
import { CLUSTERS, insist, type Rig } from './rig.ts';

/** Longer than any run, so that no interval can repair what a fault broke. */
const NEVER = '24h';
/** The selections that are not watched, with their intervals. */
export const INTERVALS_MS: Record<string, number> = { polled: 20_000, frequent: 5000 };
const TIERS = 5;
/** The clusters of the Selection and the SyncSet that are custom resources. */
export const DECLARED_CLUSTERS = CLUSTERS.filter((_, index) => index % TIERS === 1);
const KEEP_ALL =
  'function evaluate() local all = {} for i, it in ipairs(resources) do all[i] = {resource = it} end return {resources = all} end';

const selection = (name: string, filters: object, spec: object) => ({
  apiVersion: 'moonsieve.dev/v1',
  kind: 'Selection',
  metadata: { name },
  spec: {
    resourceSelectors: [{ version: 'v1', kind: 'ConfigMap', namespace: OBJECTS_NAMESPACE, ...filters }],
    ...spec,
  },
});

/** Selections that all have the same matches, by different paths, and Sync sets whose content keeps moving on. */
export async function createDefinitions(rig: Rig, random: Random) {
  const { client, plane, proxy } = rig;
  const [everywhere, some] = [{ clusterSelector: 'fleet=chaos' }, { clusterSelector: 'tier=0' }];
  const declared = { clusterSelector: 'tier=1' };
  const script = { evaluate: stateIs('on') };
  const labelled = { labelFilters: [{ key: 'state', operation: 'Equal', value: 'on' }] };
  const selections = {
    polled: selection('polled', script, { ...everywhere, interval: `${INTERVALS_MS.polled}ms` }),
    frequent: selection('frequent', script, { clusterSelector: 'tier=2', interval: `${INTERVALS_MS.frequent}ms` }),
    watched: selection('watched', script, { ...everywhere, watch: true, interval: NEVER }),
    aggregated: selection('aggregated', labelled, {
      ...some,
      watch: true,
      interval: NEVER,
      aggregatedSelection: KEEP_ALL,
    }),
    visiting: selection('visiting', script, { ...some, watch: true, interval: NEVER }),
    declared: selection('declared', script, { ...declared, watch: true, interval: NEVER }),
  };

  const syncSet = (name: string, names: string[], targets: object) => ({
    apiVersion: 'moonsieve.dev/v1',
    kind: 'SyncSet',
    metadata: { name, annotations: { 'projectsveltos.io/template': 'true' } },
    spec: {
      ...targets,
      interval: NEVER,
      resourceApplyMode: 'Sync',
      resources: names.map((name) => ({
        apiVersion: 'v1',
        kind: 'ConfigMap',
        metadata: { name, namespace: '{{ .Cluster.metadata.name }}' },
        data: { content: names.join() },
      })),
    },
  });

  let [version, declaredVersion, visit, visiting] = [0, 0, 0, false];
  /** What the lasting set holds. An item that has left it never comes back. */
  const wanted = () => ['kept', `item-${version}`, `item-${version + 1}`];
  const guests = () => (visiting ? [`guest-${visit}`] : []);
  /** The same for the set that is a custom resource. */
  const declaredWanted = () => ['fixed', `entry-${declaredVersion}`, `entry-${declaredVersion + 1}`];
  const declaredSet = () => syncSet('declared-set', declaredWanted(), declared);
  const lastingHistory = createHistory('');
  const submitSet = () =>
    lastingHistory.record(joinSorted(wanted()), () =>
      insist(() => client.submit(syncSet('lasting', wanted(), everywhere) as never)),
    );

  async function toggleVisitors() {
    visiting = !visiting;
    if (visiting) {
      visit++;
      await insist(() => client.submit([selections.visiting, syncSet('guests', guests(), some)] as never));
    } else for (const name of ['visiting', 'guests']) await insist(() => client.remove(name));
  }

  const wrongDeletes: string[] = [];
  proxy.on(({ method, path }) => {
    const stays = [...wanted(), ...declaredWanted(), ...guests(), 'bystander'];
    if (method === 'DELETE' && stays.some((name) => path.endsWith(`/${name}`))) wrongDeletes.push(path);
    return false;
  }, {});

  for (const [index, name] of CLUSTERS.entries()) {
    await plane.apply({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } });
    await plane.apply({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'bystander', namespace: name } });
    await insist(() => client.addCluster(name, { labels: { fleet: 'chaos', tier: `${index % TIERS}` } }));
  }
  const { polled, frequent, watched, aggregated } = selections;
  await insist(() => client.submit([polled, frequent, watched, aggregated] as never));
  for (const resource of [selections.declared, declaredSet()]) await insist(() => plane.apply(resource));
  await submitSet();

  return {
    selections,
    wanted,
    declaredWanted,
    /** What the lasting set has listed so far. */
    lastingHistory,
    resources: () => ({ selection: selections.declared, syncSet: declaredSet() }),
    /** Requests to delete an object that was wanted when they were sent. */
    wrongDeletes,
    /** How many results each definition has once the visitors have left. */
    targets: {
      aggregated: CLUSTERS.length / TIERS,
      declared: DECLARED_CLUSTERS.length,
      'declared-set': DECLARED_CLUSTERS.length,
      frequent: CLUSTERS.length / TIERS,
      lasting: CLUSTERS.length,
      polled: CLUSTERS.length,
      watched: CLUSTERS.length,
    },
    edits: () => version + declaredVersion + visit * 2,
    change: async () => {
      if (random.below(2) === 0) return toggleVisitors();
      version++;
      await submitSet();
    },
    changeResource: async () => {
      declaredVersion++;
      await insist(() => plane.apply(declaredSet()));
    },
    dismissVisitors: async () => (visiting ? toggleVisitors() : undefined),
  };
}

export type Definitions = Awaited<ReturnType<typeof createDefinitions>>;
