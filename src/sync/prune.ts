import { type ForeignObject, isContainer } from '../guard/prune.ts';
import { CRD } from '../model/crds.ts';
import { hasReason, MoonsieveError } from '../model/errors.ts';
import { rowToObjectRef } from '../model/inventory.ts';
import type { KubeObject } from '../model/object.ts';
import { ADOPTED, OWNER } from './annotations.ts';
import { type Entry, getUidAndGeneration } from './journal.ts';
import { dependentsOf, type Node, planApplyOrder } from './order.ts';
import { forEach, type Pass, retryOnConflict, toPreconditions } from './pass.ts';
import { type Fate, fateOf, fatesOf } from './prune-plan.ts';

const GONE = { actuation: 'Succeeded', reconcile: 'Succeeded', dropped: true } as const;
const SKIPPED = { actuation: 'Skipped', reconcile: 'Skipped' } as const;
const FORGOTTEN = { action: 'Forget', dropped: true } as const;

/** The live object of a row, in any version, or undefined if it is seen to be gone. */
async function find({ api, options: { signal } }: Pass, row: Entry): Promise<KubeObject | undefined> {
  const unserved = (error: unknown): false => {
    if (hasReason(error, 'KindNotServed')) return false;
    throw error;
  };
  const live = await api.get(rowToObjectRef(row), signal).catch(unserved);
  if (live !== false) return live;
  const resource = await api.resolve({ group: row.group, kind: row.kind }, signal).catch(unserved);
  if (resource) return api.get({ ...rowToObjectRef(row), apiVersion: resource.apiVersion }, signal);
  // A CRD that serves no version still has its objects.
  if (!(await api.get({ ...CRD, name: `${row.resource}.${row.group}` }, signal))) return undefined;
  throw new MoonsieveError(
    'KindNotServed',
    'its CRD serves no version, so it cannot be read: serve one, or delete the CRD',
  );
}

/** Writes on the condition that the object is as it was judged. After a change it is judged again, and left for the next pass if that differs. */
function conditionally(
  pass: Pass,
  node: Node,
  judge: (live: KubeObject) => Fate,
  write: (live: KubeObject) => Promise<void>,
): Promise<void> {
  const { journal } = pass;
  return retryOnConflict(async (again) => {
    const live = again ? await find(pass, journal.entry(node.key)) : node.object;
    if (!live) journal.note(node.key, GONE);
    else if (judge(live).action === judge(node.object).action) await write(live);
    else journal.note(node.key, { message: 'it changed while it was being pruned' });
  }).catch((error: unknown) => {
    if (!hasReason(error, 'NotFound')) throw error;
    journal.note(node.key, GONE);
  });
}

async function release(
  { api, set, journal, options }: Pass,
  { key, ref }: Node,
  live: KubeObject,
  fate: Fate,
): Promise<void> {
  const metadata = { ...toPreconditions(live), annotations: { [OWNER]: null, [ADOPTED]: null } };
  await api.patch(ref, 'merge', { metadata }, options);
  const actuation = set.mode === 'Sync' ? 'Skipped' : 'Succeeded';
  journal.note(key, { action: 'Release', actuation, dropped: true, message: fate.message });
}

async function remove(pass: Pass, { key, ref }: Node, live: KubeObject): Promise<void> {
  const { api, journal, options } = pass;
  const terminating = Boolean(live.metadata?.deletionTimestamp);
  if (!terminating) await api.delete(ref, { ...options, ...toPreconditions(live) });
  journal.note(key, { actuation: 'Succeeded', ...getUidAndGeneration(live) });
  const left = terminating ? live : options.dryRun ? undefined : await find(pass, journal.entry(key));
  if (!left || options.dryRun || left.metadata?.uid !== live.metadata?.uid) return journal.note(key, GONE);
  const finalizers = left.metadata?.finalizers;
  journal.note(key, {
    message: `it is still being deleted${finalizers ? `, with the finalizers ${JSON.stringify(finalizers)}` : ''}`,
  });
}

/** The rows are saved first, so that of two inventories that let go of an object at once, at least one sees that it is the last. */
async function listShared(pass: Pass): Promise<string[]> {
  if (!pass.listShared) return [];
  await pass.journal.flush();
  return pass.listShared();
}

/** Deals with the tracked objects that have left the set. Returns false, having written nothing, if one cannot be read. */
export async function prune(pass: Pass, keys: string[]): Promise<boolean> {
  const { set, journal } = pass;
  const found: KubeObject[] = [];
  const foreign = new Map<string, ForeignObject[] | undefined>();
  async function read(key: string): Promise<void> {
    const entry = journal.entry(key);
    if (entry.unwritten) return journal.note(key, { ...SKIPPED, ...FORGOTTEN, message: 'it was never applied' });
    const live = await find(pass, entry);
    if (!live) return journal.note(key, GONE);
    found.push(live);
    if (!isContainer(live) || live.metadata?.deletionTimestamp) return;
    // The search is costly, so it is made only when nothing else keeps the object.
    if (fateOf(set, new Set(), entry, live).action === 'Delete') foreign.set(key, await pass.findForeign?.(live));
  }
  await forEach(pass, keys, read, (key, error) => journal.fail(key, error));
  if (keys.some((key) => journal.entry(key).reason)) return false;

  const leaving = new Set(keys);
  const staying = [...journal.entries].filter(([key]) => !leaving.has(key)).map(([, { uid }]) => uid);
  const applied = new Set([...staying, ...(found.length > 0 ? await listShared(pass) : [])]);
  const own = ({ key }: Node, live: KubeObject): Fate =>
    fateOf(set, applied, journal.entry(key), live, foreign.get(key));
  const { stages } = planApplyOrder(found);
  const fates = fatesOf(stages.flat(), (node) => own(node, node.object));
  const fate = (node: Node): Fate => fates.get(node) as Fate;
  const settled = ({ key }: Node): boolean => journal.entry(key).dropped === true;
  let hasWritten = false;

  async function act(nodes: Node[], write: (node: Node, live: KubeObject) => Promise<void>): Promise<void> {
    if (nodes.length === 0) return;
    // The stored rows must say that their objects are being pruned before the first of them is.
    await (hasWritten ? journal.checkpoint(nodes.length) : journal.flush());
    hasWritten = true;
    const work = (node: Node): Promise<void> =>
      conditionally(
        pass,
        node,
        (live) => own(node, live),
        (live) => write(node, live),
      );
    await forEach(pass, nodes, work, ({ key }, error) => journal.fail(key, error));
  }

  // A Namespace is given up before the object that it was spared for, or a crash in between would leave it unprotected.
  for (const stage of stages) {
    const releasing = stage.filter((node) => fate(node).action === 'Release');
    await act(releasing, (node, live) => release(pass, node, live, fate(node)));
    if (!releasing.every(settled)) return true;
  }
  for (const [{ key }, { action, message, refused }] of fates) {
    if (action === 'Forget') journal.note(key, { ...SKIPPED, ...FORGOTTEN, message });
    if (action === 'Hold') journal.note(key, { ...SKIPPED, message, reason: refused ? 'Protected' : undefined });
  }

  const dependents = dependentsOf(stages.flat());
  const passed = new Set<Node>();
  // Only earlier stages count, so that a cycle among live annotations cannot block forever.
  const blocks = (node: Node): boolean => passed.has(node) && !settled(node);
  for (const stage of stages.toReversed()) {
    const due = stage.filter((node) => fate(node).action === 'Delete' && !dependents(node).some(blocks));
    await act(due, (node, live) => remove(pass, node, live));
    for (const node of stage) passed.add(node);
  }
  return true;
}
