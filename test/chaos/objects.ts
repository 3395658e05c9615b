import { createHistory, joinSorted } from './history.ts';
import type { Random } from './random.ts';
import { insist, type Rig } from './rig.ts';

export const OBJECTS_NAMESPACE = 'objects';
const STEADY = ['steady-0', 'steady-1', 'steady-2'];
const MAX_LIVE = 12;

/**
 * The ConfigMaps that the selections read. Each matches for one stretch of time, under a note that only grows, and no
 * name is used twice. So an event that goes back in time can be told from the feed alone.
 */
export async function createObjects({ plane }: Rig, random: Random) {
  /** The notes of those that match now. */
  const matching = new Map<string, number>();
  /** When the request that ended an object's match was first sent. */
  const stopped = new Map<string, number>();
  /** The names of those that no longer match, and are not yet deleted. */
  const spent: string[] = [];
  /** Every true answer so far: with each match's note, and by name alone. */
  const history = { notes: createHistory(''), names: createHistory('') };
  let changes = 0;

  const buildConfigMap = (name: string, labels?: object) => ({
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name, namespace: OBJECTS_NAMESPACE, labels },
  });
  const write = (name: string, state: string) =>
    insist(() => plane.apply({ ...buildConfigMap(name, { state }), data: { state, note: `${changes}` } }));
  const remove = (name: string) =>
    insist(() =>
      plane.delete(buildConfigMap(name)).catch((error) => /: 404 /.test(error.message) || Promise.reject(error)),
    );

  /** Sends the request that makes the cluster agree with `matching`. */
  function publish(request: () => Promise<unknown>) {
    const notes = joinSorted([...matching].map(([name, note]) => `${name}=${note}`));
    return history.notes.record(notes, () => history.names.record(joinSorted([...matching.keys()]), request));
  }

  function match(name: string) {
    matching.set(name, changes);
    return publish(() => write(name, 'on'));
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
    if (choice === 3) return publish(() => remove(name));
    spent.push(name);
    return publish(() => write(name, 'off'));
  }

  await plane.apply({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: OBJECTS_NAMESPACE } });
  for (const name of STEADY) await match(name);
  return { matching, spent, stopped, history, change, changes: () => changes };
}

export type Objects = Awaited<ReturnType<typeof createObjects>>;
