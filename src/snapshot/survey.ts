import { findDefinedKinds, formatGroupKind, isCrd } from '../model/crds.ts';
import { definitionId } from '../model/definition.ts';
import { MoonsieveError } from '../model/errors.ts';
import { compareText } from '../model/json.ts';
import { type KubeObject, objectKey } from '../model/object.ts';
import { toDefinitionRecord } from '../store/import.ts';
import type { Saved } from '../store/saved.ts';
import { DEPENDS_ON, getAnnotation } from '../sync/annotations.ts';
import { getKindRank, planApplyOrder } from '../sync/order.ts';
import type { Header } from './format.ts';
import { exclusionOf } from './fresh.ts';
import type { SnapshotFile, Span } from './reader.ts';
import { keyOf, unseal } from './sealing.ts';

/** What a verified file holds, and where. Of an ordinary object it has only the name, so it stays small. */
export interface Survey {
  header: Header;
  key?: Buffer;
  /** The `objectKey` of each object, except those that are never restored. */
  restorable: Set<string>;
  /** In the order in which to restore them. The objects of one span do not depend on each other. */
  resources: Span[];
  extensions: Span[];
  /** That an Action ran is restored before anything that could run it. */
  records: Span[];
  /** The `objectKey` of each PersistentVolume, and of each object that an extension refers to. */
  notable: Set<string>;
  /** The kinds that its CRDs define, by `formatGroupKind`. */
  definedKinds: Set<string>;
  /** The clusters that its records are about, each with the `slotOf` those records. */
  clusters: Map<string, Set<string>>;
}

/** A cluster has at most one record for each slot, a result and its inventory counting as one. */
export function slotOf({ type, data }: Exclude<Saved, { type: 'definition' }>): string {
  return 'definition' in data ? `${type === 'action' ? type : 'result'} ${data.definition}` : type;
}

function within<K, V>(map: Map<K, V>, key: K, empty: V): V {
  if (!map.has(key)) map.set(key, empty);
  return map.get(key) as V;
}

/** Kind by kind, and then those that name what they depend on, one at a time. */
function inOrder(byKind: Map<string, Span[]>, dependents: Map<KubeObject, Span[]>): Span[] {
  const rank = (groupKind: string): number => getKindRank(groupKind.split('.')[0] ?? '');
  const kinds = [...byKind].sort(([a], [b]) => rank(a) - rank(b) || compareText(a, b));
  const { stages } = planApplyOrder([...dependents.keys()]);
  return [
    ...kinds.flatMap(([, spans]) => spans),
    ...stages.flat().flatMap(({ object }) => dependents.get(object) ?? []),
  ];
}

export interface Surveying {
  userKey?: Buffer;
  /** Without this, a file with Secrets needs no key. */
  withObjects: boolean;
  onProgress: (share: number) => void;
}

/** Verifies the whole file: its version, its checksum, the key, and every entry. */
export function verifySnapshot(file: SnapshotFile, { userKey, withObjects, onProgress }: Surveying): Survey {
  const found: Omit<Survey, 'resources' | 'records'> = {
    header: { metadata: { creationTimestamp: '' } },
    restorable: new Set(),
    extensions: [],
    notable: new Set(),
    definedKinds: new Set(),
    clusters: new Map(),
  };
  const [byKind, dependents] = [new Map<string, Span[]>(), new Map<KubeObject, Span[]>()];
  const [actions, others]: [Span[], Span[]] = [[], []];
  let definition: string | undefined;
  file.verify(
    {
      header(header) {
        found.header = header;
        if (!header.encryption || !userKey) return;
        found.key = keyOf(userKey, header.encryption);
        if (!found.key) throw new MoonsieveError('Invalid', 'the key is not the one that it was encrypted with');
      },
      resources(entry) {
        const opens = withObjects || found.key;
        const object = opens ? unseal(entry, found.key) : entry.data;
        if (!exclusionOf(object)) found.restorable.add(objectKey(entry));
        if (!opens) return undefined;
        const { apiVersion, kind, namespace, name } = entry;
        if (kind === 'PersistentVolume') found.notable.add(objectKey(entry));
        for (const defined of findDefinedKinds([object]).keys()) found.definedKinds.add(defined);
        const needs = kind === 'Namespace' || isCrd(entry) ? undefined : getAnnotation(object, DEPENDS_ON);
        if (!needs) return within(byKind, formatGroupKind(entry), []);
        const metadata = { name, ...(namespace && { namespace }), annotations: { [DEPENDS_ON]: needs } };
        return within(dependents, { apiVersion, kind, metadata }, []);
      },
      extensions({ namespace, resources = [] }) {
        for (const { resourceRef } of resources) {
          found.notable.add(objectKey(resourceRef)).add(objectKey({ ...resourceRef, namespace }));
        }
        return found.extensions;
      },
      gardener(record) {
        if (record.type === 'definition') {
          definition = definitionId(toDefinitionRecord(record.data));
          return others;
        }
        within(found.clusters, record.data.cluster, new Set()).add(slotOf(record));
        if (record.type === 'action') return actions;
        if (record.type === 'cluster' || record.data.definition === definition) return others;
        throw new MoonsieveError('Invalid', `this ${record.type} does not follow its definition`);
      },
    },
    onProgress,
  );
  return { ...found, resources: inOrder(byKind, dependents), records: [...actions, ...others] };
}
