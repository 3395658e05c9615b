import { setTimeout as sleep } from 'node:timers/promises';
import { groupBy } from '../../src/model/group-by.ts';
import { buildCounter, COUNTERS, GROUP, ROUTES } from './actions.ts';
import type { Random } from './random.ts';
import { CLUSTERS, insist, type Rig } from './rig.ts';

// A clean-up is a scheduled Action that deletes the Counters which have been marked as expired for long enough. There is one
// from the client and one that is a custom resource, each with a namespace of its own name.

const MATCHED_FOR_MS = 10_000;

/** An object that is unmarked for less than three intervals, or 5 seconds, may not be seen so. */
const UNMARKED_MS = 6000;

/** What happens to an object after it has matched for a while. */
const FATES = ['stays', 'unmarked', 'marked again', 'replaced'] as const;

interface Candidate {
  namespace: string;
  name: string;
  /** When the request that began its present match was first sent. It is absent while the object does not match. */
  matchingSince?: number;
}

const toPath = ({ namespace, name }: Candidate) => `${COUNTERS}/namespaces/${namespace}/counters/${name}`;

const buildCleanUp = (name: string, cluster: string) => ({
  apiVersion: 'moonsieve.dev/v1',
  kind: 'Action',
  metadata: { name },
  spec: {
    clusters: [cluster],
    actionType: 'Delete',
    schedule: '@every 2s',
    matchedFor: `${MATCHED_FOR_MS}ms`,
    resourceSelectors: [
      {
        group: GROUP,
        version: 'v1',
        kind: 'Counter',
        namespace: name,
        evaluate: 'function evaluate() return {matching = obj.spec.expired} end',
      },
    ],
  },
});

export function createCleanUps({ client, plane, proxy, feed }: Rig, random: Random) {
  const cleanUps = ROUTES.map((route, index) => ({
    route,
    document: buildCleanUp(`clean-up-by-${route}`, CLUSTERS[index]!),
  }));
  const candidates = new Map<string, Candidate>();
  let living = 0;
  const deal = random.deck(FATES);
  /** The names of the objects that a result has listed as waiting, and of those that are being deleted. */
  const seenWaiting = new Set<string>();

  /** When each delete reached the proxy. The rule applies to no request. */
  const sentAt = new WeakMap<object, number>();
  proxy.on((request) => {
    const deleted = request.method === 'DELETE' && candidates.get(request.path);
    if (deleted) seenWaiting.add(deleted.name);
    sentAt.set(request, Date.now());
    return false;
  }, {});

  /** Returns false if the object has been deleted. */
  const sendUnlessGone = (send: () => Promise<unknown>) =>
    insist(() =>
      send().then(
        () => 'sent',
        (error) => (/: 404 /.test(error.message) ? 'gone' : Promise.reject(error)),
      ),
    ).then((answer) => answer === 'sent');

  const mark = ({ namespace, name }: Candidate, expired: boolean) =>
    sendUnlessGone(() => plane.patch(buildCounter({ name, namespace }), { spec: { expired } }));

  async function create(candidate: Candidate) {
    const { namespace, name } = candidate;
    candidate.matchingSince = Date.now();
    await insist(() => plane.apply({ ...buildCounter({ name, namespace }), spec: { expired: true } }));
  }

  async function live(candidate: Candidate, fate: (typeof FATES)[number], matchingMs: number) {
    await create(candidate);
    if (fate === 'stays') return;
    // Under faults a worker may take long to see the object, and until then it has no clock that could be wrong.
    while (!seenWaiting.has(candidate.name)) await sleep(200);
    await sleep(matchingMs);
    if (fate === 'replaced')
      return (await sendUnlessGone(() => plane.request('DELETE', toPath(candidate)))) && create(candidate);
    if (!(await mark(candidate, false))) return;
    candidate.matchingSince = undefined;
    if (fate === 'unmarked') return;
    await sleep(UNMARKED_MS);
    const since = Date.now();
    if (await mark(candidate, true)) candidate.matchingSince = since;
  }

  return {
    async start() {
      for (const { route, document } of cleanUps) {
        await plane.apply({ apiVersion: 'v1', kind: 'Namespace', metadata: document.metadata });
        await (route === 'client' ? client.submit(document as never) : plane.apply(document));
      }
    },

    addObject: async () => {
      const { name: namespace } = cleanUps[random.below(cleanUps.length)]!.document.metadata;
      const candidate = { namespace, name: `object-${candidates.size}` };
      candidates.set(toPath(candidate), candidate);
      living++;
      void live(candidate, deal(), random.below(MATCHED_FOR_MS / 2)).finally(() => living--);
    },

    noteWaiting: async () => {
      const results = await Promise.all(
        cleanUps.map(({ document }) => client.status(document.metadata.name).catch(() => [])),
      );
      for (const { name } of results.flat().flatMap(({ waiting = [] }) => waiting)) seenWaiting.add(name);
    },

    /** Every object that still matches is deleted in the end, by a run that ends. */
    async checkFinished() {
      if (living > 0) return [`${living} objects have not met their fate`];
      const { items } = await insist(() => plane.request('GET', `${COUNTERS}/counters`));
      const left = items.flatMap(({ metadata, spec }: any) =>
        spec.expired ? `${toPath(metadata)} has not been deleted` : [],
      );
      if (left.length > 0 || candidates.size === 0) return left;
      const runs = await Promise.all(cleanUps.map(({ document }) => client.history(document.metadata.name)));
      return runs
        .flat()
        .flatMap(({ id, outcome, items }) =>
          outcome === 'Unfinished' && items.length > 0 ? `the run ${id} has not ended` : [],
        );
    },

    /** Checks that each deleted object had matched for long enough, and that a run's event tells of it. */
    async audit() {
      const deletes = proxy.requests(
        ({ method, path, serverStatus = Infinity }) =>
          method === 'DELETE' && serverStatus < 300 && candidates.has(path),
      );
      const items = (await feed()).flatMap(({ run, action }) => (run && action?.items) || []);
      const told = groupBy(
        items.filter(({ outcome }) => outcome === 'Succeeded' || outcome === 'Unknown'),
        ({ name }) => name,
      );
      const waits: number[] = [];
      const complaints = deletes.flatMap((request) => {
        const { name, matchingSince } = candidates.get(request.path)!;
        if (matchingSince === undefined) return `${name} was deleted while it did not match`;
        const waitedMs = sentAt.get(request)! - matchingSince;
        waits.push(waitedMs);
        if (waitedMs < MATCHED_FOR_MS) return `${name} was deleted after it had matched for ${waitedMs} ms`;
        return told.has(name) ? [] : `${name} was deleted, and no event says so`;
      });
      for (const { document } of cleanUps) {
        const { name } = document.metadata;
        if (!deletes.some(({ path }) => path.includes(`/${name}/`))) complaints.push(`${name} deleted nothing`);
      }
      return {
        complaints,
        figures: { objects: candidates.size, deleted: deletes.length, shortestWaitMs: Math.min(...waits) },
      };
    },

    async forgetAll() {
      for (const { route, document } of cleanUps) {
        if (route === 'resource') await plane.delete(document);
        await client.remove(document.metadata.name, { forget: true, wait: true });
      }
    },
  };
}
