import { eventually } from '../support/eventually.ts';
import type { Random } from './random.ts';
import { PATIENCE_MS, type Rig } from './rig.ts';

const STEADY = ['steady-0', 'steady-1', 'steady-2'];
const MAX_LIVE = 12;

/**
 * The ConfigMaps that the selections read. Each matches for one stretch of time, under a note that only grows, and no
 * name is used twice. So an event that goes back in time can be told from the feed alone.
 */
export async function createObjects({ put, drop }: Rig, random: Random) {
  /** The notes of those that match now. */
  const matching = new Map<string, number>();
  /** When the request that ended an object's match was first sent. */
  const stopped = new Map<string, number>();
  /** The names of those that no longer match, and are not yet deleted. */
  const spent: string[] = [];
  let changes = 0;

  const write = (name: string, state: string) =>
    eventually(() => put(name, { state, note: `${changes}` }, { state }), PATIENCE_MS);
  const remove = (name: string) =>
    eventually(() => drop(name).catch((error) => /: 404 /.test(error.message) || Promise.reject(error)), PATIENCE_MS);

  async function match(name: string) {
    await write(name, 'on');
    matching.set(name, changes);
  }

  async function change() {
    changes++;
    const passing = [...matching.keys()].filter((name) => !STEADY.includes(name));
    const [choice, name] = [random.below(5), passing[random.below(1000) % passing.length]];
    if (spent.length > 3) return remove(spent.shift() as string);
    if (!name || (choice < 2 && passing.length < MAX_LIVE)) return match(`object-${changes}`);
    if (choice <= 2) return match(name);
    stopped.set(name, Date.now());
    matching.delete(name);
    if (choice === 3) return remove(name);
    spent.push(name);
    return write(name, 'off');
  }

  for (const name of STEADY) await match(name);
  return { matching, spent, stopped, change, changes: () => changes };
}

export type Objects = Awaited<ReturnType<typeof createObjects>>;
