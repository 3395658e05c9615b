import { getKind } from '../kinds/registry.ts';
import {
  type AppliedException,
  coversCluster,
  coversPolicy,
  formatExceptionName,
  hasExpired,
  type NamedException,
  toAppliedExceptions,
} from '../model/exception.ts';
import { hashParts, toCanonicalJson } from '../model/hash.ts';
import { compareText } from '../model/json.ts';
import type { Failure } from '../model/result.ts';
import type { Database } from './database.ts';
import { type DefinitionRecord, toUnreadableFailure } from './records.ts';
import type { DesiredTarget, Target } from './targets.ts';

// A run saves a hash of the Exceptions that it applied. Readers and workers compare that with the Exceptions that cover
// the target now. So an answer stops being current the moment that one is added, edited, removed or expires, whoever
// made the change and whatever run was under way.

/** Every stored Exception, as of one moment. */
export interface StoredExceptions {
  /** They are sorted by name, and include those that have expired. */
  readable: NamedException[];
  /** It says, by definition id, why each of the others cannot be read. Nobody knows what those cover. */
  unreadable: Map<string, Failure>;
}

export async function readExceptions(db: Database): Promise<StoredExceptions> {
  const [records] = await db.read(db.layout.exceptions.tryGetAll());
  const stored: StoredExceptions = { readable: [], unreadable: new Map() };
  for (const [id, { value, unreadable = '' }] of [...records].sort(([a], [b]) => compareText(a, b))) {
    if (value) stored.readable.push(value);
    else stored.unreadable.set(id, toUnreadableFailure(id, unreadable, 'Submit it again, or remove it'));
  }
  return stored;
}

/** Returns the stored Exceptions as they would be after a submit of `given`. */
export function overrideExceptions(stored: StoredExceptions, given: readonly NamedException[] = []): StoredExceptions {
  const names = new Set(given.map(formatExceptionName));
  return {
    readable: [...stored.readable.filter((it) => !names.has(formatExceptionName(it))), ...given],
    unreadable: new Map([...stored.unreadable].filter(([id]) => !names.has(id.slice(id.indexOf('/') + 1)))),
  };
}

/** Returns the warnings for an answer that may list objects which an unreadable Exception covers. */
export function warnOfUnreadableExceptions({ unreadable }: StoredExceptions): string[] {
  return Array.from(unreadable.values(), ({ message }) => `some matches may be excepted, because ${message}`);
}

/** The Exceptions that cover one target at one time. There is at least one. */
export interface Coverage {
  applied: AppliedException[];
  /** It covers only what decides the answer, so a new `reason` or a later `until` causes no run. */
  hash: string;
  /** The first of them expires at this time, in epoch milliseconds. It may be Infinity. */
  until: number;
}

/** Whether the definition's results follow the Exceptions. Those of an Action that runs once tell of that run, which later ones do not change. */
export function followsExceptions(record: DefinitionRecord): boolean {
  return getKind(record).queue === 'reconcile' || record.schedule !== undefined;
}

export type CoverageFinder = (record: DefinitionRecord, target: DesiredTarget) => Coverage | undefined;

/** Returns a function that finds what covers a target at `now`. It is cheap to call for every target of a fleet. */
export function createCoverageFinder({ readable }: StoredExceptions, now: number): CoverageFinder {
  const live = readable.filter(({ exception }) => !hasExpired(exception, now));
  const byRecord = new Map<DefinitionRecord, NamedException[]>();
  const byNames = new Map<string, Coverage>();
  return (record, { cluster, desired }) => {
    if (live.length === 0 || desired.removing || !followsExceptions(record)) return undefined;
    const naming = byRecord.get(record) ?? live.filter(({ exception }) => coversPolicy(exception, record));
    byRecord.set(record, naming);
    const covering = naming.filter(({ exception }) => coversCluster(exception, cluster));
    if (covering.length === 0) return undefined;
    const names = covering.map(formatExceptionName).join('\0');
    if (!byNames.has(names)) {
      const applied = toAppliedExceptions(covering);
      const until = Math.min(...covering.map(({ exception }) => exception.until ?? Number.POSITIVE_INFINITY));
      byNames.set(names, { applied, hash: hashParts([toCanonicalJson(applied)]), until });
    }
    return byNames.get(names);
  };
}

/** Whether the target's last run applied exactly the Exceptions that cover it now. */
export function hasAppliedCoverage({ state }: Pick<Target, 'state'>, coverage: Coverage | undefined): boolean {
  return state?.exceptions === coverage?.hash;
}
