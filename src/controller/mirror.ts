import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import type { ClusterApi } from '../kube/clusters.ts';
import type { ListQuery } from '../model/source.ts';
import { validate } from '../model/validate.ts';
import { ORPHAN_FINALIZER } from './orphaning.ts';
import { type Metadata, metadataSchema } from './resource.ts';

/** The metadata of every object of one kind, kept current by a watch. */
export interface Mirror {
  /** By UID. Absent until a list has completed, and after any failure: never empty in its place. */
  objects?: Map<string, Metadata>;
  /** The UIDs of those that were seen in an orphaning deletion, whose finalizer may be gone by now. */
  orphaned: Set<string>;
  /** The first list has completed or failed. */
  tried: boolean;
}

export interface Following {
  api: ClusterApi;
  signal: AbortSignal;
  retryMs: number;
  onChange: () => void;
  onError: (error: unknown) => void;
}

const itemSchema = z.object({ metadata: metadataSchema });
const pageSchema = z.object({ items: z.array(itemSchema).nullable() });

async function listAndWatch(mirror: Mirror, query: ListQuery, { api, signal, onChange }: Following): Promise<void> {
  const objects = new Map<string, Metadata>();
  let version = '';
  for await (const { json, restarted, resourceVersion = '' } of api.list(query, signal)) {
    if (restarted) objects.clear();
    const { items } = validate(pageSchema, JSON.parse(new TextDecoder().decode(json)));
    for (const { metadata } of items ?? []) objects.set(metadata.uid, metadata);
    version = resourceVersion;
  }
  Object.assign(mirror, { objects, tried: true });
  onChange();
  for await (const events of api.watch(query, version, signal)) {
    for (const { type, object } of events) {
      const { metadata } = validate(itemSchema, object);
      if (type === 'DELETED') objects.delete(metadata.uid);
      else objects.set(metadata.uid, metadata);
      if (type === 'DELETED') mirror.orphaned.delete(metadata.uid);
      else if (metadata.deletionTimestamp && metadata.finalizers.includes(ORPHAN_FINALIZER))
        mirror.orphaned.add(metadata.uid);
    }
    onChange();
  }
}

/** Follows a kind until `signal` aborts, through every failure. */
export function mirrorKind(type: Pick<ListQuery, 'group' | 'version' | 'kind'>, following: Following): Mirror {
  const { signal, retryMs, onChange, onError } = following;
  const mirror: Mirror = { tried: false, orphaned: new Set() };
  async function follow(): Promise<void> {
    while (!signal.aborted) {
      try {
        await listAndWatch(mirror, { ...type, metadataOnly: true }, following);
      } catch (error) {
        if (signal.aborted) return;
        Object.assign(mirror, { objects: undefined, tried: true });
        onError(error);
        onChange();
        await sleep(retryMs, undefined, { signal }).catch(() => {});
      }
    }
  }
  void follow();
  return mirror;
}
