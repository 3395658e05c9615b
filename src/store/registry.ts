import { clusterRef } from '../model/cluster.ts';
import { MoonsieveError } from '../model/errors.ts';
import type { Labels } from '../model/labels.ts';
import type { Database } from './database.ts';
import { type ClusterRecord, decode } from './records.ts';

/** The labels of every registered cluster, by id. */
export async function readRegistry(db: Database): Promise<Map<string, Labels>> {
  const [ids, texts] = await db.read<[string[], string[]]>(['HKEYS', db.keys.registry], ['HVALS', db.keys.registry]);
  return new Map(ids.map((id, index) => [id, decode<ClusterRecord>(texts[index])?.labels ?? {}]));
}

/** Undefined for a cluster that is not registered. */
export async function readLabels(db: Database, cluster: string): Promise<Labels | undefined> {
  const [text] = await db.read<[string | null]>(['HGET', db.keys.registry, cluster]);
  return decode<ClusterRecord>(text)?.labels;
}

/** Cluster ids for names. A bare name is a kubeconfig context, unless only a management cluster is registered under it. */
export async function resolveClusters(db: Database, names: readonly string[]): Promise<string[]> {
  if (names.length === 0) return [];
  const replies = await db.read<(number | string[])[]>(
    ...names.flatMap((name) => [
      ['HEXISTS', db.keys.registry, name],
      ['SMEMBERS', db.keys.namesakes(name)],
    ]),
  );
  return names.map((name, index) => {
    const namesakes = replies[2 * index + 1] as string[];
    if (replies[2 * index] === 1 || clusterRef(name).kind) return name;
    if (namesakes.length < 2) return namesakes[0] ?? name;
    throw new MoonsieveError('Ambiguous', `cluster ${name} could be any of: ${namesakes.sort().join(', ')}`);
  });
}
