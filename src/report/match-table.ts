import { DEPENDENT_KINDS, getWorkload } from '../model/findings.ts';
import { groupBy } from '../model/group-by.ts';
import { compareText } from '../model/json.ts';
import type { Match, Owner, Result } from '../model/result.ts';
import { toMatchRow } from './results.ts';
import { formatAge, formatCount, formatTable, type TableRow } from './text.ts';

// This is the table of one result's matches. The Pods, ReplicaSets and Jobs of one workload share a row for each thing
// that is said of them, and the column MATCHED says which objects that row stands for.

/** One row. `own` is the match of the object that the row names, which is absent if only its dependents match. */
interface MatchGroup {
  subject: Owner;
  own?: Match;
  dependents: Match[];
}

function toKey(namespace: string | undefined, { kind, name }: Owner): string {
  return `${kind}\0${namespace ?? ''}\0${name}`;
}

function groupUnderOwners(matches: readonly Match[]): MatchGroup[] {
  const dependents = matches.filter(getWorkload);
  if (dependents.length === 0) return matches.map((own) => ({ subject: own, own, dependents: [] }));
  // A Pod may name a Job as its owner, which in turn is shown under its CronJob.
  const owners = new Map(dependents.map((match) => [toKey(match.namespace, match), match.owner]));
  const findSubject = (match: Match): Owner => {
    const owner = getWorkload(match);
    return owner ? (owners.get(toKey(match.namespace, owner)) ?? owner) : match;
  };
  // An object's own match comes before those of its dependents.
  const ordered = [...matches.filter((match) => !getWorkload(match)), ...dependents];
  const bySubject = [...groupBy(ordered, (match) => toKey(match.namespace, findSubject(match)))];
  return bySubject
    .sort(([a], [b]) => compareText(a, b))
    .flatMap(([, related]) => [...groupBy(related, ({ health, message }) => `${health}\0${message ?? ''}`).values()])
    .flatMap((alike) => {
      const subject = findSubject(alike[0]);
      // Files may hold several manifests of one name, and each keeps its row.
      const [own, ...namesakes] = alike.filter((match) => !getWorkload(match));
      return [
        { subject, own, dependents: alike.filter(getWorkload) },
        ...namesakes.map((match) => ({ subject, own: match, dependents: [] })),
      ];
    });
}

/** Returns a phrase such as `itself, 50 Pods` for the matches of one row. A dependent that has a row to itself keeps its name. */
export function describeMembers(matches: readonly Match[]): string {
  const dependents = matches.filter(getWorkload);
  const [first] = dependents;
  if (first && matches.length === 1) return `${first.kind} ${first.name}`;
  const counts = [...DEPENDENT_KINDS.keys()].flatMap((kind) => {
    const { length } = dependents.filter((match) => match.kind === kind);
    return length > 0 ? formatCount(length, kind) : [];
  });
  return [...(dependents.length < matches.length ? ['itself'] : []), ...counts].join(', ');
}

function toGroupRow(group: MatchGroup, showsMembers: boolean, now: Date | undefined): TableRow {
  const members = group.own ? [group.own, ...group.dependents] : group.dependents;
  const { kind, name } = group.subject;
  const { KIND, NAMESPACE, NAME, HEALTH, FILE, MESSAGE } = toMatchRow({ ...(members[0] as Match), kind, name });
  const [since] = members.flatMap((match) => (match.since ? Date.parse(match.since) : [])).sort((a, b) => a - b);
  const MATCHED = showsMembers ? describeMembers(members) : undefined;
  const SINCE = now && since !== undefined ? formatAge(now.getTime() - since) : undefined;
  return { KIND, NAMESPACE, NAME, MATCHED, HEALTH, FILE, SINCE, MESSAGE };
}

/** `now` is the time on the clock that gave each `since`. Without it, no age is shown. */
export function formatMatchTable({ kind }: Pick<Result, 'kind'>, matches: readonly Match[], now?: Date): string[] {
  // An Action writes to the matches themselves, so its preview names each of them, and never their owner.
  const groups = groupUnderOwners(kind === 'Action' ? matches.map((it) => ({ ...it, owner: undefined })) : matches);
  const showsMembers = groups.some(({ dependents }) => dependents.length > 0);
  return formatTable(groups.map((group) => toGroupRow(group, showsMembers, now)));
}
