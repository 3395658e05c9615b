import { z } from 'zod';
import { guardRegistration } from '../guard/targets.ts';
import { type ClusterRef, clusterIdSchema, parseClusterId } from '../model/cluster.ts';
import { MoonsieveError } from '../model/errors.ts';
import { compareText } from '../model/json.ts';
import { labelKeySchema, labelsSchema, labelValueSchema } from '../model/label-schemas.ts';
import { type Labels } from '../model/labels.ts';
import { validate } from '../model/validate.ts';
import { forgetCluster, type LabelChange, type Relabelling, relabelCluster } from '../store/membership.ts';
import { describeUnreadableCluster, readRegistry, resolveClusters } from '../store/registry.ts';
import type { FleetConnection } from './connection.ts';

// These are the client's calls that register clusters, label them and remove them.

export interface RegisteredCluster extends ClusterRef {
  labels: Labels;
  /** Its record cannot be read, so `labels` is empty and nothing runs on it. */
  failureMessage?: string;
}

export interface AddOptions {
  labels?: Labels;
  /** Allows the call to drop labels that the cluster has, and to take a Sync set off it. */
  replace?: boolean;
  dryRun?: boolean;
}

export interface LabelOptions {
  /** They are merged into the cluster's labels. A null removes one. */
  labels: Readonly<Record<string, string | null>>;
  dryRun?: boolean;
}

/** No definition's name holds a slash, so a cluster's changes never wait for a definition's. */
const toOrderKeys = (cluster: string): string[] => [`cluster/${cluster}`];

async function relabel(fleet: FleetConnection, cluster: string, change: LabelChange): Promise<Relabelling> {
  const changed = await relabelCluster(fleet.db, cluster, change);
  if (!changed)
    throw new MoonsieveError('UnknownCluster', `no cluster is called ${cluster}: moonsieve cluster add registers one`);
  const { due, ...relabelling } = changed;
  if (due) await fleet.wakeClusters([cluster]);
  return relabelling;
}

export function addCluster(
  fleet: FleetConnection,
  name: string,
  { labels = {}, replace, dryRun }: AddOptions = {},
): Promise<Relabelling> {
  const cluster = validate(clusterIdSchema, name, undefined, ['name']);
  const checked = validate(labelsSchema, labels, undefined, ['labels']);
  const check: LabelChange['check'] = (before, { pruned }) => guardRegistration(cluster, before, checked, pruned);
  return fleet.applyInOrder(toOrderKeys(cluster), () =>
    relabel(fleet, cluster, { relabel: () => checked, check: replace ? undefined : check, dryRun }),
  );
}

export function labelCluster(
  fleet: FleetConnection,
  name: string,
  { labels, dryRun }: LabelOptions,
): Promise<Relabelling> {
  const given = validate(clusterIdSchema, name, undefined, ['name']);
  const changes = validate(z.record(labelKeySchema, labelValueSchema.nullable()), labels, undefined, ['labels']);
  const merge = (before: Labels | undefined): Labels | undefined =>
    before &&
    (Object.fromEntries(Object.entries({ ...before, ...changes }).filter(([, value]) => value !== null)) as Labels);
  return fleet.applyInOrder(toOrderKeys(given), async () => {
    const [cluster = given] = await resolveClusters(fleet.db, [given]);
    return relabel(fleet, cluster, { relabel: merge, dryRun });
  });
}

export async function listClusters({ db }: FleetConnection): Promise<RegisteredCluster[]> {
  const registry = [...(await readRegistry(db))].sort(([a], [b]) => compareText(a, b));
  return registry.map(([id, labels]) => ({
    ...parseClusterId(id),
    labels: labels ?? {},
    ...(!labels && { failureMessage: describeUnreadableCluster(id).message }),
  }));
}

export function removeCluster(fleet: FleetConnection, name: string): Promise<boolean> {
  const given = validate(clusterIdSchema, name, undefined, ['name']);
  return fleet.applyInOrder(toOrderKeys(given), async () => {
    const [cluster = given] = await resolveClusters(fleet.db, [given]);
    return forgetCluster(fleet.db, cluster);
  });
}
