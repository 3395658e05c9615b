import { type Health, type Match, manifestKey } from '../model/result.ts';

// This is apart from findings.ts because a sandbox process uses it too, and must not load the hashing code.

const BEST_TO_WORST: (Health | undefined)[] = [
  undefined,
  'Healthy',
  'Suspended',
  'Progressing',
  'Missing',
  'Degraded',
  'Unknown',
];

/** Returns one match for each object, by `manifestKey`. The first one is kept, unless a later one reports worse health. */
export function mergeMatches(matches: readonly Match[]): Map<string, Match> {
  const merged = new Map<string, Match>();
  for (const match of matches) {
    const key = manifestKey(match);
    const known = merged.get(key);
    if (!known || BEST_TO_WORST.indexOf(match.health) > BEST_TO_WORST.indexOf(known.health)) merged.set(key, match);
  }
  return merged;
}
