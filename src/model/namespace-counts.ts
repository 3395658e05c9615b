import { listExceptionNames } from './exception.ts';
import { findingKey, getWorkload, isProblem } from './findings.ts';
import { type MatchPage, splitIntoPages } from './match-pages.ts';
import type { Answer } from './result.ts';

// An answer is counted by namespace when it is saved, so that whoever wants totals of findings reads no matches.

/** What one answer holds in one namespace. */
export interface NamespaceCounts {
  /** It is empty for cluster-scoped objects. */
  namespace: string;
  matches: number;
  /** This many of `matches` are Healthy, and so are part of no finding. */
  healthy: number;
  /** A workload and its Pods are one finding. */
  findings: number;
  excepted: number;
  /** How many of `excepted` each Exception covers. It is absent if there are none. */
  byException?: [name: string, count: number][];
}

interface Tally {
  objects: number;
  healthy: number;
  /** The `findingKey` of each workload that has a matching Pod, ReplicaSet or Job. */
  workloadKeys: Set<string>;
  /** That of each other match, page by page. No two of these are equal. */
  ownKeys: string[][];
  byException: Map<string, number>;
}

function ensureTally(tallies: Map<string, Tally>, namespace: string): Tally {
  const tally = tallies.get(namespace) ?? {
    objects: 0,
    healthy: 0,
    workloadKeys: new Set(),
    ownKeys: [[]],
    byException: new Map(),
  };
  tallies.set(namespace, tally);
  return tally;
}

function addCount(counts: Map<string, number>, name: string, count: number): void {
  counts.set(name, (counts.get(name) ?? 0) + count);
}

const talliesByPage = new WeakMap<MatchPage, Map<string, Tally>>();

function tallyPage(page: MatchPage): Map<string, Tally> {
  const tallies = new Map<string, Tally>();
  for (const match of page) {
    const tally = ensureTally(tallies, match.namespace ?? '');
    tally.objects++;
    if (!isProblem(match)) tally.healthy++;
    else if (getWorkload(match)) tally.workloadKeys.add(findingKey(match));
    else tally.ownKeys[0]?.push(findingKey(match));
    for (const name of listExceptionNames(match)) addCount(tally.byException, name, 1);
  }
  talliesByPage.set(page, tallies);
  return tallies;
}

/** It goes page by page, so that a watch looks again only at the matches of the page that has changed. */
function tallyMatches(matches: Answer['matches']): Map<string, Tally> {
  const totals = new Map<string, Tally>();
  for (const page of splitIntoPages(matches)) {
    for (const [namespace, tally] of talliesByPage.get(page) ?? tallyPage(page)) {
      const total = ensureTally(totals, namespace);
      total.objects += tally.objects;
      total.healthy += tally.healthy;
      total.ownKeys.push(...tally.ownKeys);
      for (const key of tally.workloadKeys) total.workloadKeys.add(key);
      for (const [name, count] of tally.byException) addCount(total.byException, name, count);
    }
  }
  return totals;
}

function countFindings({ workloadKeys, ownKeys }: Tally): number {
  const countApart = (keys: string[]): number =>
    (workloadKeys.size > 0 ? keys.filter((key) => !workloadKeys.has(key)) : keys).length;
  return ownKeys.reduce((sum, keys) => sum + countApart(keys), workloadKeys.size);
}

/** Returns an entry for each namespace that has a match or an excepted object, sorted by name. */
export function countByNamespace({ matches = [], excepted = [] }: Partial<Answer>): NamespaceCounts[] {
  const [matched, covered] = [tallyMatches(matches), tallyMatches(excepted)];
  return [...new Set([...matched.keys(), ...covered.keys()])].sort().map((namespace) => {
    const [own, apart] = [matched.get(namespace), covered.get(namespace)];
    return {
      namespace,
      matches: own?.objects ?? 0,
      healthy: own?.healthy ?? 0,
      findings: own ? countFindings(own) : 0,
      excepted: apart?.objects ?? 0,
      ...(apart && { byException: [...apart.byException] }),
    };
  });
}
