import type { HistoryEntry } from '../../src/client/index.ts';
import type { WorkerOptions } from '../../src/worker/index.ts';
import { startActions, transforming } from './actions.ts';
import { eventually } from './eventually.ts';
import { stateIs } from './fleet.ts';

/** A schedule that no test lives to see. */
export const FAR_OFF = '@every 500h';

/** It counts in `data.writes` how often it has run on an object. */
export const COUNTING = transforming('obj.data.writes = tostring(tonumber(obj.data.writes or "0") + 1)');

export const OLD = { state: 'old' };

/** The runs that wrote to the object called `name`, oldest first. */
export const findWritingRuns = (runs: HistoryEntry[], name: string) =>
  runs.filter(({ items }) => items.some((it) => it.name === name && it.outcome === 'Succeeded')).reverse();

/** A fleet for a scheduled Action `x` on the ConfigMaps whose `data.state` is `old`. */
export async function startSchedules(
  options: Partial<WorkerOptions> | false = {},
  fleetOptions?: Parameters<typeof startActions>[1],
) {
  const fleet = await startActions(options, fleetOptions);
  const { client, matching } = fleet;
  const scheduled = (actionType: string, spec: object) =>
    matching(actionType, { schedule: '@every 1s', ...spec }, { evaluate: stateIs('old') });
  const history = () => client.history('x');
  return {
    ...fleet,
    history,
    deleting: (spec: object = {}) => scheduled('Delete', spec),
    counting: (spec: object = {}) => scheduled('Update', { transform: COUNTING, ...spec }),

    /** Makes the stored submit older, before any worker has seen it. */
    backdateSubmit: async (ms: number) => {
      const [raw, key] = [fleet.openRedis(), '{moonsieve}:store:target:Action/x:prod'];
      const desired = JSON.parse((await raw.hget(key, 'wanted')) ?? '');
      await raw.hset(key, 'wanted', JSON.stringify({ ...desired, generation: desired.generation - ms * 1000 }));
    },

    /** Waits until `count` runs that began after this call have ended, and returns the history. */
    awaitRuns: async (count = 1) => {
      const now = (await client.now()).toISOString();
      return eventually(async () => {
        const runs = await history();
        const ended = runs.filter(({ time, outcome }) => time > now && outcome !== 'Unfinished');
        if (ended.length < count) throw new Error(`${ended.length} of ${count} runs have ended`);
        return runs;
      });
    },

    /** Waits until a run has written to the object, and returns the first that did. */
    awaitWrite: (name: string) =>
      eventually(async () => {
        const [first] = findWritingRuns(await history(), name);
        if (!first) throw new Error(`no run has written to ${name}`);
        return first;
      }),
  };
}
