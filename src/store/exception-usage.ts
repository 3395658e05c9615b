import { formatClusterId } from '../model/cluster.ts';
import { definitionId } from '../model/definition.ts';
import {
  coversCluster,
  coversPolicy,
  type ExceptionStatus,
  formatExceptionName,
  hasExpired,
  type NamedException,
} from '../model/exception.ts';
import { isRefusedByException } from '../model/exception-refusal.ts';
import { groupBy } from '../model/group-by.ts';
import { type Failure, isLeaving } from '../model/result.ts';
import { readNamedPolicies } from './covered-targets.ts';
import type { Database } from './database.ts';
import { parseDefinitionId } from './definitions.ts';
import { followsExceptions, readExceptions } from './exceptions.ts';
import type { DefinitionRecord } from './records.ts';
import { type ExceptionTally, readExceptionTallies } from './results.ts';
import { listTargetIds } from './targets.ts';

// This file works out what each Exception does for the fleet now, from summaries alone.

/** A stored definition that an Exception names, with all of its results. */
interface NamedPolicy {
  record: DefinitionRecord;
  tallies: ExceptionTally[];
}

const isCurrent = ({ summary }: ExceptionTally): boolean => summary.status === 'Provisioned' && !summary.overdue;

function countExcepted(tally: ExceptionTally, exception: string): number {
  if (isRefusedByException(tally.summary, exception)) return 1;
  return isCurrent(tally) ? (tally.byException.get(exception) ?? 0) : 0;
}

function assessUse(
  { exception }: NamedException,
  policies: readonly NamedPolicy[],
  covered: readonly ExceptionTally[],
  excepted: number,
): Pick<ExceptionStatus, 'state' | 'message'> {
  if (excepted > 0) return { state: 'InUse' };
  if (policies.length === 0) {
    return {
      state: 'Unused',
      message: `it covers nothing: no stored policy is called ${exception.policies.join(' or ')}`,
    };
  }
  const unknown = covered.filter((it) => !isCurrent(it) || it.summary.partial).length;
  if (unknown > 0) {
    return {
      state: 'Unknown',
      message: `${unknown} of the ${covered.length} results that it covers lack a whole, current answer`,
    };
  }
  if (policies.some(({ tallies }) => tallies.length === 0)) {
    return { state: 'Unknown', message: 'a policy that it names runs on no cluster' };
  }
  const why = covered.length > 0 ? 'no match is among its objects' : 'its policies run on none of its clusters';
  return { state: 'Unused', message: `it covers nothing: ${why}` };
}

function describeException(named: NamedException, stored: readonly NamedPolicy[], now: number): ExceptionStatus {
  const { namespace, name, exception } = named;
  const policies = stored.filter(({ record }) => coversPolicy(exception, record));
  const listCovered = (some: readonly NamedPolicy[]): ExceptionTally[] =>
    some.flatMap(({ tallies }) =>
      tallies.filter((it) => coversCluster(exception, formatClusterId(it.summary.cluster))),
    );
  const covered = listCovered(policies);
  const following = listCovered(policies.filter(({ record }) => followsExceptions(record)));
  const until = exception.until === undefined ? undefined : new Date(exception.until).toISOString();
  const isOver = hasExpired(exception, now);
  const counts = isOver ? [] : covered.map((it) => countExcepted(it, formatExceptionName(named)));
  const excepted = counts.reduce((sum, count) => sum + count, 0);
  return {
    ...(namespace && { namespace }),
    name,
    ...(isOver
      ? { state: 'Expired', message: `it expired at ${until}` }
      : assessUse(named, policies, covered, excepted)),
    reason: exception.reason,
    ...(until && { until }),
    definitions: policies.map(({ record }) => definitionId(record)),
    excepted,
    provisioning: following.filter(({ summary }) => summary.status === 'Provisioning').length,
  };
}

function describeUnreadable([id, { message }]: [string, Failure]): ExceptionStatus {
  const { namespace, name } = parseDefinitionId(id);
  const nothing = { definitions: [], excepted: 0, provisioning: 0 };
  return { ...(namespace && { namespace }), name, state: 'Unreadable', message, ...nothing };
}

/** Describes every stored Exception, or only the one with the definition id `only`. */
export async function readExceptionStatuses(db: Database, only?: string): Promise<ExceptionStatus[]> {
  const isWanted = (id: string): boolean => only === undefined || id === only;
  const { readable, unreadable } = await readExceptions(db);
  const wanted = readable.filter((it) => isWanted(definitionId({ ...it, kind: 'Exception' })));
  const records = await readNamedPolicies(
    db,
    wanted.map(({ exception }) => exception),
  );
  const tallies = await readExceptionTallies(db, await listTargetIds(db, [...records.keys()]));
  const active = tallies.filter(({ summary }) => !isLeaving(summary));
  const byDefinition = groupBy(active, ({ summary }) => definitionId(summary));
  const policies = Array.from(records, ([id, record]) => ({ record, tallies: byDefinition.get(id) ?? [] }));
  return [
    ...wanted.map((named) => describeException(named, policies, db.now())),
    ...[...unreadable].filter(([id]) => isWanted(id)).map(describeUnreadable),
  ];
}
