import { checkActionAge } from '../guard/targets.ts';
import { formatClusterId } from '../model/cluster.ts';
import type { Failure } from '../model/result.ts';
import { type ClusterInfo, definitionName, definitionOf, documentOf } from './resource.ts';
import { clusterInfoOf, type Observation } from './status.ts';
import { type Handler, REMOVED, refusalOf, type Visit } from './visit.ts';

const AGAIN = 'It is not submitted again: see what it did, and then delete it and create it anew if it is to run';

const UNHEARD: Failure = {
  reason: 'OutcomeUnknown',
  message: `it was started, but Redis has no run of it. Either no cluster matched, or the run was lost. Only a Create runs on a cluster that matches later. ${AGAIN}`,
};

const EDITED: Failure = {
  reason: 'Conflict',
  message: `the edit is ignored, and the version before it has run or still may: clusterInfo says which. ${AGAIN}`,
};

function lost(info: ClusterInfo): ClusterInfo {
  if (info.status === 'Provisioned' || info.status === 'Failed') return info;
  const failureMessage = `Redis no longer has this run, which may have taken effect. ${AGAIN}`;
  return { ...info, status: 'Failed', reason: 'OutcomeUnknown', failureMessage };
}

/** What Redis no longer knows stays as the status last had it. */
async function observe({ client, resource }: Visit, startedGeneration: number): Promise<Observation> {
  const results = await client.status(definitionName(resource));
  const live = clusterInfoOf(results);
  const known = new Set(live.map(({ cluster }) => formatClusterId(cluster)));
  const earlier = resource.status.clusterInfo?.filter(({ cluster }) => !known.has(formatClusterId(cluster))) ?? [];
  const clusters = [...live, ...earlier.map(lost)];
  const edited = resource.metadata.generation !== startedGeneration;
  return { clusters, startedGeneration, refusal: edited ? EDITED : clusters.length === 0 ? UNHEARD : undefined };
}

async function start(visit: Visit): Promise<Observation> {
  const { client, resource, report } = visit;
  const { generation } = resource.metadata;
  // The mark is for good, so whatever can be known to stop the submit is found out first, a Redis that is down too.
  const unfit = await refusalOf(() => definitionOf(resource));
  if (unfit) return { clusters: [], refusal: unfit };
  // An edit shows that someone has looked at the resource since it was created.
  const ageMs = generation === 1 ? Date.now() - Date.parse(resource.metadata.creationTimestamp ?? '') : 0;
  const lapse = checkActionAge(resource, ageMs, 'delete it and create it anew to run it');
  if (lapse) return { clusters: [], refusal: lapse };
  await client.status(definitionName(resource));
  await report({ clusters: [], startedGeneration: generation, starting: true });
  const refusal = await refusalOf(() => client.submit(documentOf(resource)));
  return refusal ? { clusters: [], refusal } : observe(visit, generation);
}

/** An Action is submitted at most once in the life of its resource, whatever becomes of Redis or of this process. */
export const action: Handler = {
  apply(visit) {
    const { startedGeneration } = visit.resource.status;
    return startedGeneration === undefined ? start(visit) : observe(visit, startedGeneration);
  },

  async remove({ client, resource, memory }) {
    const { startedGeneration } = resource.status;
    if (startedGeneration === undefined) return undefined;
    const name = definitionName(resource);
    const clusters = clusterInfoOf(await (memory.sent === REMOVED ? client.status(name) : client.remove(name)));
    memory.sent = REMOVED;
    if (clusters.length > 0) return { clusters, startedGeneration };
    // The record keeps the Action from running twice if its CRD is deleted and everything is applied again.
    if (!memory.orphaning) await client.remove(name, { forget: true });
    return undefined;
  },
};
