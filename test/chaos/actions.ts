import { mapConcurrently } from '../../src/async/concurrency.ts';
import { transforming } from '../support/actions.ts';
import type { Manifest } from '../support/cluster.ts';
import type { Seen } from '../support/proxy.ts';
import type { Random } from './random.ts';
import { CLUSTERS, insist, type Rig } from './rig.ts';

// Each Action has one cluster, and a namespace of its own name. It writes to Counters there, in a way that would leave a
// trace if it happened twice.

export const GROUP = 'chaos.test';
export const COUNTERS = `/apis/${GROUP}/v1`;

export const EFFECTS = ['create', 'append', 'count', 'delete'] as const;
export const ROUTES = ['client', 'resource'] as const;
type Effect = (typeof EFFECTS)[number];
type Route = (typeof ROUTES)[number];

export interface Counter {
  metadata: { name: string; namespace: string; uid: string };
  spec: { count: number; marks: string[] };
}

export interface SubmittedAction {
  name: string;
  effect: Effect;
  route: Route;
  document: Manifest;
  /** The UID of the object that took the name of the one that the Action deleted. */
  replacement?: string;
}

/** The names of the Counters that exist before an Action is submitted. */
const PREPARED: Record<Effect, string[]> = { create: [], append: ['a'], count: ['a', 'b', 'c'], delete: ['a'] };

export const buildCounter = <Metadata>(metadata: Metadata) => ({
  apiVersion: `${GROUP}/v1`,
  kind: 'Counter',
  metadata,
  spec: { count: 0, marks: ['first'] },
});

const SPECS: Record<Effect, (namespace: string) => object> = {
  create: (namespace) => ({
    actionType: 'Create',
    kube: { namespace, template: buildCounter({ generateName: 'made-' }) },
  }),
  append: (namespace) => ({
    actionType: 'Patch',
    kube: {
      resource: `counters.${GROUP}`,
      namespace,
      name: 'a',
      patchType: 'json',
      patch: JSON.stringify([{ op: 'add', path: '/spec/marks/-', value: 'appended' }]),
    },
  }),
  count: (namespace) => ({
    actionType: 'Update',
    resourceSelectors: [{ group: GROUP, version: 'v1', kind: 'Counter', namespace, all: true }],
    transform: transforming('obj.spec.count = obj.spec.count + 1'),
  }),
  delete: (namespace) => ({
    actionType: 'Delete',
    kube: { resource: `counters.${GROUP}`, namespace, name: 'a' },
    // A deletion in the foreground would never finish, since the cluster has no garbage collector.
    deleteOptions: { propagationPolicy: 'Background' },
  }),
};

/** Returns the name of the Action that sent a request, if one did. */
export const findSender = ({ path }: Seen) =>
  path.startsWith(`${COUNTERS}/namespaces/`) ? path.split('/')[5] : undefined;

export const isActionWrite = (request: Seen) => request.method !== 'GET' && findSender(request) !== undefined;

export async function createActions({ client, plane }: Rig, random: Random) {
  await plane.defineKind('Counter', { group: GROUP });
  const submitted: SubmittedAction[] = [];
  const deal = { client: random.deck(EFFECTS), resource: random.deck(EFFECTS) };
  let [drawn, resubmits] = [0, 0];

  const listCounters = async (): Promise<Counter[]> =>
    (await insist(() => plane.request('GET', `${COUNTERS}/counters`))).items;

  async function submitNew(route: Route) {
    const effect = deal[route]();
    const name = `${effect}-by-${route}-${drawn++}`;
    const spec = { clusters: [CLUSTERS[random.below(CLUSTERS.length)]], ...SPECS[effect](name) };
    const document = { apiVersion: 'moonsieve.dev/v1', kind: 'Action', metadata: { name }, spec };
    await insist(() => plane.apply({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } }));
    for (const counter of PREPARED[effect]) {
      await insist(() => plane.apply(buildCounter({ name: counter, namespace: name })));
    }
    submitted.push({ name, effect, route, document });
    await insist(() => (route === 'client' ? client.submit(document as never) : plane.apply(document)));
  }

  return {
    submitted,
    listCounters,
    submitNew,
    resubmits: () => resubmits,

    /** Submits one of the client's latest Actions again, whether or not it has run. Half of the time it is removed first. */
    submitAgain: async () => {
      const recent = submitted.filter(({ route }) => route === 'client').slice(-10);
      const action = recent[random.below(1000) % recent.length];
      if (!action) return;
      if (random.below(2) === 0) await insist(() => client.remove(action.name));
      await insist(() => client.submit(action.document as never));
      resubmits++;
    },

    /** Creates each deleted object again, once, so that a second delete has something to hit. */
    replaceDeleted: async () => {
      const waiting = submitted.filter(({ effect, replacement }) => effect === 'delete' && !replacement);
      if (waiting.length === 0) return;
      const occupied = new Set((await listCounters()).map(({ metadata }) => metadata.namespace));
      for (const action of waiting.filter(({ name }) => !occupied.has(name))) {
        const { metadata } = await insist(() => plane.apply(buildCounter({ name: 'a', namespace: action.name })));
        action.replacement = metadata.uid;
      }
    },

    /** Removes every Action and its record, so that the store can shrink to its size before the run. */
    forgetAll: () =>
      mapConcurrently(submitted, 8, ({ name, route, document }) =>
        route === 'client' ? client.remove(name, { forget: true }) : plane.delete(document),
      ),
  };
}

export type Actions = Awaited<ReturnType<typeof createActions>>;
