import type { ClusterApi } from '../../kube/clusters.ts';
import type { KubeObject } from '../../model/object.ts';
import type { Selector } from '../../model/selection.ts';
import type { ListQuery, Source } from '../../model/source.ts';

/** The lists that a run made, each with the resourceVersion from which to watch it. */
export type Lists = Map<ListQuery, string>;

const PROBE_MS = 1000;

/** Throws if the cluster refuses the watch. One that it accepts may say nothing, so this takes a moment. */
async function probeWatch(api: ClusterApi, query: ListQuery, resourceVersion: string): Promise<void> {
  const signal = AbortSignal.timeout(PROBE_MS);
  try {
    for await (const _ of api.watch(query, resourceVersion, signal)) return;
  } catch (error) {
    if (!signal.aborted) throw error;
  }
}

/** The cluster as a source that notes its lists. With `probe`, a list that cannot be watched fails. */
export function recording(api: ClusterApi, lists: Lists, probe: boolean): Source {
  return {
    serverVersion: (signal) => api.serverVersion(signal),
    async *list(query, signal) {
      for await (const page of api.list(query, signal)) {
        const { resourceVersion = '' } = page;
        if (probe && !lists.has(query)) await probeWatch(api, query, resourceVersion);
        lists.set(query, resourceVersion);
        yield page;
      }
    },
  };
}

const isSameType = (a: ListQuery, b: ListQuery): boolean =>
  a.group === b.group && a.kind === b.kind && a.version === b.version;

/** The list that served a selector. There is none for an optional kind that the cluster lacks. */
export function listOf(lists: Lists, selector: Selector): ListQuery | undefined {
  return [...lists.keys()].find((list) => isSameType(list, selector) && list.namespace === selector.namespace);
}

/** A source in which `list` holds only `objects`, and every other kind is empty. */
export function only(api: ClusterApi, list: ListQuery, objects: readonly KubeObject[]): Source {
  const json = Buffer.from(JSON.stringify({ items: objects }));
  return {
    serverVersion: (signal) => api.serverVersion(signal),
    async *list(query) {
      const [first] = objects;
      if (first && isSameType(query, list)) yield { apiVersion: first.apiVersion, kind: first.kind, json };
    },
  };
}
