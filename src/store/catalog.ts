import { LRUCache } from 'lru-cache';
import { parseWithoutGuard } from '../kinds/parse.ts';
import { deserializeDefinition } from '../kinds/serialize.ts';
import { getActionType } from '../model/action.ts';
import type { DefinitionIdentity } from '../model/definition.ts';
import { isException } from '../model/exception.ts';
import type { PolicyInfo } from '../model/policy-info.ts';
import { findReach, hasAggregate, type Reach } from '../model/reach.ts';
import type { Schedule } from '../model/schedule.ts';
import type { Writes } from '../model/writes.ts';
import type { Database } from './database.ts';
import { getPolicyInfo, listDefinitionIds, readDefinitions } from './definitions.ts';
import type { DefinitionRecord } from './records.ts';

// The catalog says what each stored definition is and where it can look. It reads no target, so its cost does not grow
// with the number of clusters.

export interface CatalogEntry extends DefinitionIdentity, PolicyInfo {
  /** Every method that takes a name takes this too. */
  id: string;
  /** What it is run as, whatever the kind of its document. */
  type: 'Selection' | Writes['type'];
  /** The namespaces in which it can find or change objects. An entry may contain `*`. It is absent if that may be any. */
  reach?: Reach;
  /** A script of it judges all the objects together, so an object that was not judged may change the verdict on any other. */
  hasAggregate: boolean;
  /** Only an Action has this. */
  actionType?: string;
  schedule?: Schedule;
}

type Extent = Pick<CatalogEntry, 'reach' | 'hasAggregate' | 'actionType'>;

/** A definition's hash covers all that decides these. */
const extentByHash = new LRUCache<string, Extent>({ max: 10_000 });

/** A selection that cannot be read may concern any namespace. */
function readExtent(record: DefinitionRecord, type: CatalogEntry['type']): Extent {
  const known = extentByHash.get(record.hash);
  if (known) return known;
  try {
    const definition = deserializeDefinition(record, parseWithoutGuard);
    const { spec, writes } = definition;
    const extent = {
      reach: findReach(definition),
      hasAggregate: hasAggregate(spec),
      actionType: writes?.type === 'Action' ? getActionType(writes.operation) : undefined,
    };
    extentByHash.set(record.hash, extent);
    return extent;
  } catch {
    return { reach: type === 'Selection' ? undefined : [], hasAggregate: true };
  }
}

/** Only its id is known of a record that cannot be read. Every kind that writes ends in the name of its type. */
function findType({ writes, kind }: DefinitionRecord): CatalogEntry['type'] {
  return writes ?? (['SyncSet', 'Action'] as const).find((type) => kind.endsWith(type)) ?? 'Selection';
}

/** Lists every stored definition but the Exceptions, sorted by id. */
export async function readCatalog(db: Database): Promise<CatalogEntry[]> {
  const records = await readDefinitions(db, await listDefinitionIds(db));
  return [...records]
    .filter(([, record]) => !isException(record))
    .map(([id, record]) => {
      const { kind, namespace, name, schedule } = record;
      const type = findType(record);
      return { id, kind, namespace, name, type, ...getPolicyInfo(record), ...readExtent(record, type), schedule };
    });
}
