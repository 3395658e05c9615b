import { groupBy } from '../model/groups.ts';

type Fields = Readonly<Partial<Record<string, unknown>>>;

/** A field that the pattern leaves out is not compared, and an empty string stands for an absent one. */
export function fits(pattern: object, item: object): boolean {
  return Object.entries(pattern).every(
    ([key, value]) => value === undefined || value === ((item as Fields)[key] ?? ''),
  );
}

/**
 * Gives each pattern an item of its own that it fits, and returns what is left of both. A loose pattern gives up an
 * item that a stricter one needs, so the order of the patterns does not matter.
 */
export function unpaired<P extends { name?: string }, T extends { name: string }>(
  patterns: readonly P[],
  items: readonly T[],
): { missing: P[]; extra: T[] } {
  const byName = groupBy(items, ({ name }) => name);
  const owners = new Map<T, P>();
  const place = (pattern: P, tried: Set<T>): boolean => {
    const named = pattern.name === undefined ? items : (byName.get(pattern.name) ?? []);
    const candidates = named.filter((item) => fits(pattern, item));
    const won =
      candidates.find((item) => !owners.has(item)) ??
      candidates.find((item) => !tried.has(item) && place(owners.get(item) as P, tried.add(item)));
    if (won) owners.set(won, pattern);
    return won !== undefined;
  };
  const missing = patterns.filter((pattern) => !place(pattern, new Set()));
  return { missing, extra: items.filter((item) => !owners.has(item)) };
}
