import { formatClusterId } from '../model/cluster.ts';
import { definitionId } from '../model/definition.ts';
import { findingKey, getWorkload, isProblem } from '../model/findings.ts';
import { findGap } from '../model/gaps.ts';
import { groupBy } from '../model/group-by.ts';
import { type ObjectRef, objectKey } from '../model/object.ts';
import type { FilePlace, Match } from '../model/result.ts';
import { listPlaces, type ReportedMatch, type ReportedResult } from './results.ts';

// A baseline is an earlier report, whose matches do not count for the gate. This file works out which of today's matches
// are those, although their lines and files may have changed and their Pods may have been replaced.

export type BaselineResult = Pick<ReportedResult, 'kind' | 'namespace' | 'name' | 'cluster' | 'status' | 'matches'>;

/** Returns the place of every manifest of an object in today's files, whether it matches or not. */
export type LocateManifests = (object: ObjectRef) => FilePlace[];

export interface BaselineComparison {
  /** Today's results, in which each match that the baseline excuses is marked `baselined`. */
  results: ReportedResult[];
  /** The number of the baseline's matches that a complete result shows to be gone. */
  fixed: number;
  /** The number of excused matches whose message or health is not the baseline's. They may have got worse. */
  changed: number;
  /** The number of the baseline's matches that are of a policy or a cluster which did not run today. */
  notRun: number;
}

function toTargetKey(result: BaselineResult): string {
  return `${definitionId(result)}\0${formatClusterId(result.cluster)}`;
}

type Manifest = Pick<Match, 'source' | 'message'>;

function splitPath({ source }: Manifest): string[] {
  return source?.file.split(/[\\/]/) ?? [];
}

/** Within one file, these tell manifests of one name apart. The most telling comes first. */
const DETAILS: ((manifest: Manifest) => string)[] = [
  ({ message, source }) => `${message}\0${source?.line}`,
  ({ message }) => `${message}`,
  () => '',
];

/**
 * Pairs the baseline's matches of one object with today's manifests of it, one to one. Paths are compared by their ends,
 * the longest first, because the checkout may be elsewhere. A file whose path has nothing in common was renamed.
 */
function pairManifests(
  known: readonly Match[],
  matches: readonly Match[],
  mended: readonly Manifest[],
): Map<Manifest, Match> {
  const pairs = new Map<Manifest, Match>();
  const unpaired = new Set(known);
  const pairBy = (candidates: readonly Manifest[], toKey: (manifest: Manifest) => string): void => {
    const waiting = groupBy(unpaired, toKey);
    for (const candidate of candidates) {
      const entry = pairs.has(candidate) ? undefined : waiting.get(toKey(candidate))?.shift();
      if (entry && unpaired.delete(entry)) pairs.set(candidate, entry);
    }
  };
  const longest = known.reduce((most, entry) => Math.max(most, splitPath(entry).length), 2);
  // An object with `generateName` has no name, so only the name of its file and its message tell it from a new one.
  const [shortest, details] = matches[0]?.name ? [0, DETAILS] : [1, DETAILS.slice(0, -1)];
  for (let length = longest; length >= shortest && unpaired.size > 0; length--) {
    const toPathEnd = (manifest: Manifest): string => (length > 0 ? splitPath(manifest).slice(-length).join('/') : '');
    for (const toDetail of details) pairBy(matches, (it) => `${toPathEnd(it)}\0${toDetail(it)}`);
    // A manifest that is still in its folder and file has been mended, so its entry must not excuse a namesake.
    if (length >= 2) pairBy(mended, toPathEnd);
  }
  return pairs;
}

/** Returns the manifests of the matches' object that do not match. */
function findMended(matches: readonly [Match, ...Match[]], locate: LocateManifests): Manifest[] {
  const toKey = (place: FilePlace | undefined): string => `${place?.file}\0${place?.line}`;
  const matching = new Set(matches.map(({ source }) => toKey(source)));
  return locate(matches[0]).flatMap((source) => (matching.has(toKey(source)) ? [] : { source }));
}

/** Returns a match for each manifest that this one stands for, since a fault that was copied to another file is new there. */
function splitCopies(match: ReportedMatch): Match[] {
  return match.copies ? listPlaces(match).map((source) => ({ ...match, source })) : [match];
}

/** A match is excused if all of its manifests are. Otherwise its `source` becomes the first of them that is new. */
function markMatch(match: ReportedMatch, manifests: readonly Match[], excused: ReadonlySet<Match>): ReportedMatch {
  const added = manifests.find((manifest) => !excused.has(manifest));
  if (!added) return { ...match, baselined: true };
  if (!match.copies) return match;
  return { ...match, source: added.source, copies: listPlaces(match).filter((place) => place !== added.source) };
}

function compareResult(
  result: ReportedResult,
  known: readonly Match[],
  locate: LocateManifests,
): { result: ReportedResult; fixed: number; changed: number } {
  const manifests = result.matches?.map(splitCopies) ?? [];
  const problems = manifests.flat().filter(isProblem);
  const knownObjects = groupBy(known, objectKey);
  const knownFindings = new Set(known.map(findingKey));
  const excused = new Set<Match>();
  const remaining = new Set<Match>();
  let changed = 0;
  for (const [key, namesakes] of groupBy(problems, objectKey)) {
    const entries = knownObjects.get(key);
    if (!entries) {
      // A rollout gives a workload's Pods and ReplicaSets new names.
      const [match] = namesakes;
      if (getWorkload(match) && knownFindings.has(findingKey(match))) excused.add(match);
      continue;
    }
    const pairs = pairManifests(entries, namesakes, findMended(namesakes, locate));
    for (const match of namesakes) {
      const entry = pairs.get(match);
      if (!entry) continue;
      if (entry.message !== match.message || entry.health !== match.health) changed++;
      remaining.add(entry);
      excused.add(match);
    }
  }

  const excepted = new Set(result.excepted?.map(objectKey));
  const findings = new Set([...problems, ...(result.excepted ?? [])].map(findingKey));
  const isFixed = (entry: Match): boolean =>
    !(
      remaining.has(entry) ||
      excepted.has(objectKey(entry)) ||
      (getWorkload(entry) && findings.has(findingKey(entry)))
    );
  const matches = result.matches?.map((match, index) => markMatch(match, manifests[index] ?? [match], excused));
  return { result: { ...result, matches }, fixed: findGap(result) ? 0 : known.filter(isFixed).length, changed };
}

/** Only a completed result of the baseline excuses anything. The matches that a failed one has kept are stale. */
export function compareWithBaseline(
  results: readonly ReportedResult[],
  baseline: readonly BaselineResult[],
  locate: LocateManifests,
): BaselineComparison {
  const completed = baseline.filter(({ status }) => status === 'Provisioned');
  const known = new Map(
    completed.map((it) => [toTargetKey(it), it.matches?.filter(isProblem).flatMap(splitCopies) ?? []]),
  );
  const compared = results.map((result) => compareResult(result, known.get(toTargetKey(result)) ?? [], locate));
  const ran = new Set(results.map(toTargetKey));
  return {
    results: compared.map(({ result }) => result),
    fixed: compared.reduce((sum, { fixed }) => sum + fixed, 0),
    changed: compared.reduce((sum, { changed }) => sum + changed, 0),
    notRun: [...known].reduce((sum, [key, { length }]) => sum + (ran.has(key) ? 0 : length), 0),
  };
}
