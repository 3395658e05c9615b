import { distance } from 'fastest-levenshtein';

// Finds the name that someone probably meant, for the "did you mean" of `check`.

/** In a shorter name, two changed letters more likely make another word. */
const MIN_LENGTH_FOR_TWO_TYPOS = 7;

/** Says whether one typo turns `a` into `b`: a letter added, dropped or changed, or two letters swapped. */
function isOneTypoApart(a: string, b: string): boolean {
  let at = 0;
  while (at < a.length && a[at] === b[at]) at++;
  const rests = [[1, 0], [0, 1], [1, 1], ...(a[at] === b[at + 1] && a[at + 1] === b[at] ? [[2, 2]] : [])];
  return rests.some(([inA = 0, inB = 0]) => a.slice(at + inA) === b.slice(at + inB));
}

/** Returns the candidate that differs only in case, or else by one typo, or else by two. */
export function findSimilarName(name: string, candidates: readonly string[]): string | undefined {
  const given = name.toLowerCase();
  const find = (isSimilar: (other: string) => boolean): string | undefined =>
    candidates.find((other) => isSimilar(other.toLowerCase()));
  return (
    find((other) => other === given) ??
    find((other) => Math.max(given.length, other.length) > 2 && isOneTypoApart(given, other)) ??
    find((other) => Math.min(given.length, other.length) >= MIN_LENGTH_FOR_TWO_TYPOS && distance(given, other) <= 2)
  );
}
