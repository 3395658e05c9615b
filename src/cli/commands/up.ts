import { rmSync, writeFileSync } from 'node:fs';
import { devNull } from 'node:os';
import { join } from 'node:path';
import { z } from 'zod';
import { untilAborted } from '../../async/cancellation.ts';
import { formatFirstNames } from '../../report/text.ts';
import { toClusterAccess } from '../clusters.ts';
import { defineCommand, type FlagSet, type FlagValues } from '../command.ts';
import { textSchema } from '../flags.ts';
import { toLimits } from '../policies.ts';
import { waitForStopSignal } from '../signals.ts';
import { printLines } from '../terminal.ts';
import { type DataFolder, openDataFolder } from '../up/data-folder.ts';
import { type FleetInputs, INPUT_FLAGS, readInputs } from '../up/inputs.ts';
import { checkConsolePort, LOOPBACK } from '../up/ports.ts';
import { requireRedisServer, startRedisServer } from '../up/redis-server.ts';
import { replaceStoredFleet, waitForRemovals } from '../up/stored-fleet.ts';
import { createTerminalLog } from '../up/terminal-log.ts';

const portSchema = z
  .string()
  .transform((value) => value.replace(/^(?:127\.0\.0\.1|localhost):/, ''))
  .refine(
    (port) => /^\d+$/.test(port) && Number(port) <= 65_535,
    'is a port from 0 to 65535: up serves only this machine',
  )
  .transform(Number);

const FLAGS = {
  '--listen <port>': { help: 'of the console, on 127.0.0.1; 0 picks a free one', type: portSchema, default: '7380' },
  '--data <folder>': {
    help: 'keeps the results and their history (default: $XDG_STATE_HOME/moonsieve, or ~/.local/state/moonsieve)',
    type: textSchema,
  },
  ...INPUT_FLAGS,
} satisfies FlagSet;

type UpFlags = FlagValues<typeof FLAGS>;

export const upCommand = defineCommand({
  usage: 'up [file|policy|pack...]',
  summary: 'Keep policies running, by default `recommended`, and show them in a web console, until Ctrl-C',
  flags: FLAGS,
  examples: [
    'moonsieve up',
    "moonsieve up security exceptions.yaml --cluster 'prod-*'",
    'moonsieve up --from prod=dumps/prod --from staging=dumps/staging',
  ],
  async run([paths], flags) {
    const inputs = await readInputs(paths, flags);
    await requireRedisServer();
    // Until here a signal ends the process at once, which leaves nothing behind.
    const stopping = new AbortController();
    const stopSignal = waitForStopSignal().then((signal) => stopping.abort(signal));
    const cleanUps: (() => unknown)[] = [];
    try {
      await start(inputs, flags, stopping, (cleanUp) => cleanUps.push(cleanUp));
      await untilAborted(stopSignal, stopping.signal);
    } catch (error) {
      stopping.abort(error);
    }
    for (const cleanUp of cleanUps.toReversed()) await cleanUp();
    // Whatever came first says how the command ends, and later errors only follow from it.
    if (typeof stopping.signal.reason !== 'string') throw stopping.signal.reason;
    return 0;
  },
});

/** Starts Redis, the worker and the console, and gives `onStop` the way to end each. A part that dies aborts `stopping`. */
async function start(
  inputs: FleetInputs,
  flags: UpFlags,
  stopping: AbortController,
  onStop: (cleanUp: () => unknown) => void,
): Promise<void> {
  const { signal } = stopping;
  const data = await openDataFolder(flags.data);
  onStop(() => data.release());
  await checkConsolePort(flags.listen);

  const redis = await startRedisServer(data.redis);
  onStop(() => redis.stop());
  void redis.ended.then((error) => stopping.abort(error));
  const [{ connect }, { startWorker }, { startServer }] = await untilAborted(
    Promise.all([
      import('../../client/index.ts'),
      import('../../worker/index.ts'),
      import('../../server/index.ts'),
      redis.ready,
    ]),
    signal,
  );
  const client = connect({ redis: redis.url });
  onStop(() => client.close());
  const dropped = await untilAborted(replaceStoredFleet(client, inputs, data), signal);

  const logger = createTerminalLog(signal);
  const worker = await startWorker({
    redis: redis.url,
    ...toClusterAccess(flags),
    ...(inputs.origins.size === inputs.folders.size && { kubeconfig: devNull }),
    folders: new Map(
      Array.from(inputs.folders, ([name, folder]) => [
        name,
        { ...folder, memoryFile: join(data.redis, `files-${inputs.origins.get(name)}`) },
      ]),
    ),
    limits: toLimits(flags),
    // The next start runs everything again, so no job is worth waiting for.
    gracePeriodMs: 0,
    keepRemovedMs: 1,
    logger,
  });
  onStop(() => worker.close());
  void worker.refused.then((error) => stopping.abort(error));
  await waitForRemovals(client, dropped, signal);

  signal.throwIfAborted();
  const server = await startServer({ client, listen: { host: LOOPBACK, port: flags.listen }, logger });
  onStop(() => server.close());
  // A file that exists already would keep its mode.
  rmSync(data.urlFile, { force: true });
  writeFileSync(data.urlFile, `${redis.url}\n`, { mode: 0o600 });
  onStop(() => rmSync(data.urlFile, { force: true }));
  printLines(describeFleet(inputs, server.url, data));
}

const quoteForShell = (text: string): string => (/^[\w./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);

function describeFleet({ policies, origins }: FleetInputs, url: string, { urlFile }: DataFolder): string[] {
  const count = policies.filter(({ definition }) => !definition.exception).length;
  return [
    `Running ${count} ${count === 1 ? 'policy' : 'policies'} on ${formatFirstNames([...origins.keys()])}. It only reads.`,
    '',
    `  Console:   ${url}`,
    `  Commands:  export MOONSIEVE_REDIS="$(cat ${quoteForShell(urlFile)})"`,
    '             moonsieve status',
    '',
    'Press Ctrl-C to stop.',
  ];
}
