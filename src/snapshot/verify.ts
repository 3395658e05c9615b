import { findDefinedKinds, formatGroupKind, isCrd } from '../model/crds.ts';
import { definitionId } from '../model/definition.ts';
import { MoonsieveError } from '../model/errors.ts';
import { compareText } from '../model/json.ts';
import { type KubeObject, objectKey } from '../model/object.ts';
import { toDefinitionRecord } from '../store/import.ts';
import type { Saved } from '../store/saved.ts';
import { DEPENDS_ON_ANNOTATION, getAnnotation } from '../sync/annotations.ts';
import { getKindRank, planApplyOrder } from '../sync/order.ts';
import { decryptResource, deriveFileKey } from './encryption.ts';
import type { SnapshotHeader } from './format.ts';
import type { EntrySpan, SnapshotReader } from './reader.ts';
import { findExclusionReason } from './sanitize.ts';

// A restore begins here, before it writes anything. One pass checks the whole snapshot, and notes where each entry is
// and in which order the entries must be restored.

/** What a verified snapshot holds, and where in the file. It has only the names of objects, so it stays small. */
export interface SnapshotIndex {
  header: SnapshotHeader;
  /** It decrypts the file's Secrets, and is absent if the user gave no key or the file has none. */
  key?: Buffer;
  /** It has the `objectKey` of each object, except those that are never restored. */
  restorable: Set<string>;
  /** The spans are in the order in which to restore them. The objects of one span do not depend on each other. */
  resources: EntrySpan[];
  extensions: EntrySpan[];
  /** The records that Actions have run come first, so that they are restored before anything that could run one again. */
  records: EntrySpan[];
  /**
   * It has the `objectKey` of each PersistentVolume, and of each object that an extension refers to. Other objects
   * name these, so they are restored even if they have a controller.
   */
  referenced: Set<string>;
  /** It has the kinds that the snapshot's CRDs define, as `formatGroupKind` spells them. */
  definedKinds: Set<string>;
  /** For each cluster that the records are about, it has the `toRecordKey` of those records. */
  clusters: Map<string, Set<string>>;
}

/** Returns a key that is unique among one cluster's records, except that a result and its inventory share one. */
export function toRecordKey({ type, data }: Exclude<Saved, { type: 'definition' }>): string {
  return 'definition' in data ? `${type === 'inventory' ? 'result' : type} ${data.definition}` : type;
}

function getOrAdd<K, V>(map: Map<K, V>, key: K, empty: V): V {
  if (!map.has(key)) map.set(key, empty);
  return map.get(key) as V;
}

/** Orders the objects kind by kind. Those with a depends-on annotation come last, one at a time, after what they need. */
function sortForRestore(byKind: Map<string, EntrySpan[]>, dependents: Map<KubeObject, EntrySpan[]>): EntrySpan[] {
  const rank = (groupKind: string): number => getKindRank(groupKind.split('.')[0] ?? '');
  const kinds = [...byKind].sort(([a], [b]) => rank(a) - rank(b) || compareText(a, b));
  const { stages } = planApplyOrder([...dependents.keys()]);
  return [
    ...kinds.flatMap(([, spans]) => spans),
    ...stages.flat().flatMap(({ object }) => dependents.get(object) ?? []),
  ];
}

export interface VerifyOptions {
  userKey?: Buffer;
  /** Whether the objects are to be restored too. If they are not, a file with Secrets needs no key. */
  withObjects: boolean;
  onProgress: (share: number) => void;
}

/** Verifies the whole file: its version, its checksum, the key, and every entry. */
export function verifySnapshot(
  reader: SnapshotReader,
  { userKey, withObjects, onProgress }: VerifyOptions,
): SnapshotIndex {
  const found: Omit<SnapshotIndex, 'resources' | 'records'> = {
    header: { metadata: { creationTimestamp: '' } },
    restorable: new Set(),
    extensions: [],
    referenced: new Set(),
    definedKinds: new Set(),
    clusters: new Map(),
  };
  const [byKind, dependents] = [new Map<string, EntrySpan[]>(), new Map<KubeObject, EntrySpan[]>()];
  const [actions, others]: [EntrySpan[], EntrySpan[]] = [[], []];
  let definition: string | undefined;
  reader.verify(
    {
      header(header) {
        found.header = header;
        if (!header.encryption || !userKey) return;
        found.key = deriveFileKey(userKey, header.encryption);
        if (!found.key) throw new MoonsieveError('Invalid', 'the key is not the one that it was encrypted with');
      },
      resources(entry) {
        const shouldDecrypt = withObjects || found.key;
        const object = shouldDecrypt ? decryptResource(entry, found.key) : entry.data;
        if (!findExclusionReason(object)) found.restorable.add(objectKey(entry));
        if (!shouldDecrypt) return undefined;
        const { apiVersion, kind, namespace, name } = entry;
        if (kind === 'PersistentVolume') found.referenced.add(objectKey(entry));
        for (const defined of findDefinedKinds([object]).keys()) found.definedKinds.add(defined);
        const dependsOn =
          kind === 'Namespace' || isCrd(entry) ? undefined : getAnnotation(object, DEPENDS_ON_ANNOTATION);
        if (!dependsOn) return getOrAdd(byKind, formatGroupKind(entry), []);
        const metadata = { name, ...(namespace && { namespace }), annotations: { [DEPENDS_ON_ANNOTATION]: dependsOn } };
        return getOrAdd(dependents, { apiVersion, kind, metadata }, []);
      },
      extensions({ namespace, resources = [] }) {
        for (const { resourceRef } of resources) {
          found.referenced.add(objectKey(resourceRef)).add(objectKey({ ...resourceRef, namespace }));
        }
        return found.extensions;
      },
      gardener(record) {
        if (record.type === 'definition') {
          definition = definitionId(toDefinitionRecord(record.data));
          return others;
        }
        getOrAdd(found.clusters, record.data.cluster, new Set()).add(toRecordKey(record));
        if (record.type === 'action' || record.type === 'history') return actions;
        if (record.type === 'cluster' || record.data.definition === definition) return others;
        throw new MoonsieveError('Invalid', `this ${record.type} does not follow its definition`);
      },
    },
    onProgress,
  );
  return { ...found, resources: sortForRestore(byKind, dependents), records: [...actions, ...others] };
}
