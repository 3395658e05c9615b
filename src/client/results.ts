import { z } from 'zod';
import { MoonsieveError } from '../model/errors.ts';
import { isException } from '../model/exception.ts';
import { objectKey, sortByObject } from '../model/object.ts';
import { type Result, toPublicResult, toPublicSummary } from '../model/public-result.ts';
import { type Match, type ResultSummary, summarizeResult } from '../model/result.ts';
import type { Database } from '../store/database.ts';
import { findDefinition, listDefinitionIds, parseDefinitionId } from '../store/definitions.ts';
import { listTargetsOn } from '../store/inspection.ts';
import type { TargetId } from '../store/layout.ts';
import { resolveClusters } from '../store/registry.ts';
import { readMatchRange, readResults, readSummaries } from '../store/results.ts';
import { listTargetIds } from '../store/targets.ts';

// These functions read stored results for the client's `status`, `summaries` and `matches`.

/** Some of the matches of one definition on one cluster. */
export interface MatchesPage {
  /** The result that these matches are from. Check its `status`, `stale`, `partial` and `overdue` before you act on them. */
  summary: ResultSummary;
  /** They are sorted by group, kind, namespace and name, and are absent if the result has no answer yet. */
  matches?: Match[];
  /** Pass it as `cursor` for the next page. It is absent on the last one. */
  next?: string;
}

// A cursor is the `objectKey` of a page's last match, so it stays valid while matches come and go.
const encodeCursor = (key: string): string => Buffer.from(key, 'utf16le').toString('base64url');

export const cursorSchema = z
  .string()
  .transform((cursor) => Buffer.from(cursor, 'base64url').toString('utf16le'))
  .refine((key) => key.split('\0').length >= 4, 'is not a cursor: use the `next` of a page');

export async function readPublicResults(db: Database, ids: readonly TargetId[]): Promise<Result[]> {
  return (await readResults(db, ids)).map(toPublicResult);
}

export async function readPublicSummaries(db: Database, ids: readonly TargetId[]): Promise<ResultSummary[]> {
  return (await readSummaries(db, ids)).map(toPublicSummary);
}

/** An Exception is often named after its policy. It has no results, so it gives way to a definition that may. */
async function findPolicyFirst(db: Database, name: string): Promise<string | undefined> {
  const ids = await listDefinitionIds(db);
  const policies = ids.filter((id) => !isException(parseDefinitionId(id)));
  return (await findDefinition(db, name, policies)) ?? findDefinition(db, name, ids);
}

/** Returns the id of the definition called `name`, if there is one, or without a name those of every definition. */
export async function findDefinitionIds(db: Database, name: string | undefined): Promise<string[]> {
  return name === undefined ? listDefinitionIds(db) : [(await findPolicyFirst(db, name)) ?? []].flat();
}

/** Returns the targets of the definitions called `names`, or without names of every definition. `clusters` narrows them. */
export async function findTargets(
  db: Database,
  names: readonly string[] | undefined,
  clusters?: readonly string[],
): Promise<TargetId[]> {
  if (!names) return clusters ? listTargetsOn(db, clusters) : listTargetIds(db, await listDefinitionIds(db));
  const found = await Promise.all(names.map((name) => findPolicyFirst(db, name)));
  const ids = [...new Set(found)].filter((id) => id !== undefined);
  if (!clusters) return listTargetIds(db, ids);
  if (ids.length === 0) throw new MoonsieveError('NotFound', `no definition is called ${names.join(' or ')}`);
  return listTargetsOn(db, clusters, ids);
}

/** `after` is a decoded cursor. Throws NotFound if the definition does not run on the cluster. */
export async function readMatchesPage(
  db: Database,
  name: string,
  clusterName: string,
  after: string,
  limit: number,
): Promise<MatchesPage> {
  const [definition, [cluster = clusterName]] = await Promise.all([
    findPolicyFirst(db, name),
    resolveClusters(db, [clusterName]),
  ]);
  const id = definition ? { definition, cluster } : undefined;
  const range = id && (await readMatchRange(db, id, after, limit));
  if (!range) throw new MoonsieveError('NotFound', `no definition called ${name} runs on ${clusterName}`);
  const { summary, matches, lastKey } = range;
  if (summary.matchCount !== undefined) return { summary, matches, ...(lastKey && { next: encodeCursor(lastKey) }) };

  // A definition that writes stores no matches. Once it is Provisioned, they are worked out from its whole result.
  const [whole] = summary.status === 'Provisioned' ? await readResults(db, [id]) : [];
  const all = whole && toPublicResult(whole).matches;
  if (!all) return { summary: whole ? summarizeResult(whole) : summary };
  const remaining = sortByObject(all).filter((match) => objectKey(match) > after);
  const last = remaining.length > limit ? remaining[limit - 1] : undefined;
  return {
    summary: toPublicSummary(summarizeResult(whole)),
    matches: remaining.slice(0, limit),
    ...(last && { next: encodeCursor(objectKey(last)) }),
  };
}
