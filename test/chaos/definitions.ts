import { eventually } from '../support/eventually.ts';
import { stateIs } from '../support/fleet.ts';
import type { Random } from './random.ts';
import { CLUSTERS, PATIENCE_MS, type Rig } from './rig.ts';

/** Longer than any run, so that no interval can repair what a fault broke. */
const NEVER = '24h';
const KEEP_ALL =
  'function evaluate() local all = {} for i, it in ipairs(resources) do all[i] = {resource = it} end return {resources = all} end';

/** Selections that all have the same matches, by different paths, and Sync sets whose content keeps moving on. */
export async function createDefinitions(rig: Rig, random: Random) {
  const { client, plane, proxy, selection } = rig;
  const [everywhere, some] = [{ clusterSelector: 'fleet=chaos' }, { clusterSelector: 'tier=0' }];
  const script = { evaluate: stateIs('on') };
  const labelled = { labelFilters: [{ key: 'state', operation: 'Equal', value: 'on' }] };
  const selections = {
    polled: selection('polled', script, { ...everywhere, interval: '20s' }),
    watched: selection('watched', script, { ...everywhere, watch: true, interval: NEVER }),
    aggregated: selection('aggregated', labelled, {
      ...some,
      watch: true,
      interval: NEVER,
      aggregatedSelection: KEEP_ALL,
    }),
    visiting: selection('visiting', script, { ...some, watch: true, interval: NEVER }),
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

  let [version, visit, visiting] = [0, 0, false];
  /** What the lasting set holds. An item that has left it never comes back. */
  const wanted = () => ['kept', `item-${version}`, `item-${version + 1}`];
  const guests = () => (visiting ? [`guest-${visit}`] : []);
  const insist = (request: () => Promise<unknown>) => eventually(request, PATIENCE_MS);
  const submitSet = () => insist(() => client.submit(syncSet('lasting', wanted(), everywhere) as never));

  async function toggleVisitors() {
    visiting = !visiting;
    if (visiting) {
      visit++;
      await insist(() => client.submit([selections.visiting, syncSet('guests', guests(), some)] as never));
    } else for (const name of ['visiting', 'guests']) await insist(() => client.remove(name));
  }

  const wrongDeletes: string[] = [];
  proxy.on(({ method, path }) => {
    const stays = [...wanted(), ...guests(), 'bystander'];
    if (method === 'DELETE' && stays.some((name) => path.endsWith(`/${name}`))) wrongDeletes.push(path);
    return false;
  }, {});

  for (const [index, name] of CLUSTERS.entries()) {
    await plane.apply({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } });
    await plane.apply({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'bystander', namespace: name } });
    await insist(() => client.addCluster(name, { labels: { fleet: 'chaos', tier: `${index % 5}` } }));
  }
  await insist(() => client.submit([selections.polled, selections.watched, selections.aggregated] as never));
  await submitSet();

  return {
    selections,
    wanted,
    /** Requests to delete an object that was wanted when they were sent. */
    wrongDeletes,
    /** How many results each definition has once the visitors have left. */
    targets: {
      aggregated: CLUSTERS.length / 5,
      lasting: CLUSTERS.length,
      polled: CLUSTERS.length,
      watched: CLUSTERS.length,
    },
    edits: () => version + visit * 2,
    async change() {
      if (random.below(2) === 0) return toggleVisitors();
      version++;
      await submitSet();
    },
    dismissVisitors: async () => (visiting ? toggleVisitors() : undefined),
  };
}

export type Definitions = Awaited<ReturnType<typeof createDefinitions>>;
