import { z } from 'zod';
import { clusterIdSchema } from '../../model/cluster.ts';
import { MoonsieveError } from '../../model/errors.ts';
import { formatCount, formatTable } from '../../report/text.ts';
import type { RestoredItem } from '../../snapshot/restore-context.ts';
import { CLUSTER_ACCESS_FLAGS, openClusters } from '../clusters.ts';
import { defineCommand, type FlagSet, type FlagValues } from '../command.ts';
import { FIELD_VALIDATION_FLAG, NAMESPACE_PATTERN, switchSchema } from '../flags.ts';
import { REDIS_FLAGS } from '../fleet.ts';
import { readSnapshotKey, SNAPSHOT_KEY_FLAG } from '../keys.ts';
import { closeOnStopSignal } from '../signals.ts';
import { printLines, printNote, showProgress, warn } from '../terminal.ts';

const namespacePairSchema = z
  .string()
  .regex(new RegExp(`^${NAMESPACE_PATTERN}=${NAMESPACE_PATTERN}$`), 'is OLD=NEW, each the name of a namespace')
  .transform((value) => value.split('=') as [string, string]);

const FLAGS = {
  '--cluster <name>': {
    help: "the cluster that takes the objects, and the old cluster's place in the records",
    type: clusterIdSchema,
    errorIfRepeated: 'Give only one cluster.',
  },
  ...SNAPSHOT_KEY_FLAG,
  '--map-namespace <old=new>': {
    help: 'restore the objects of one namespace to another',
    type: z.array(namespacePairSchema),
  },
  '--update': { help: 'also change what exists', type: switchSchema },
  ...FIELD_VALIDATION_FLAG,
  '--dry-run': { help: 'write nothing: print what would be written, as checked by the server', type: switchSchema },
  ...REDIS_FLAGS,
  ...CLUSTER_ACCESS_FLAGS,
} satisfies FlagSet;

export const restoreCommand = defineCommand({
  usage: 'restore <snapshot>',
  summary: "Put a snapshot's records into Redis, and its objects into a cluster; nothing is deleted",
  flags: FLAGS,
  examples: [
    'moonsieve restore fleet.json --redis redis://new-redis:6379',
    'moonsieve restore shop.json --cluster prod-2 --key-file snapshot.key --dry-run',
  ],
  async run([path], flags) {
    const { redis, prefix, cluster, update, fieldValidation, dryRun = false } = flags;
    const namespaces = toNamespaceMap(flags);
    const { parseExactJson } = await import('../../model/exact-json.ts');
    const { SnapshotReader } = await import('../../snapshot/reader.ts');
    const { restoreSnapshot } = await import('../../snapshot/restore.ts');
    const { verifySnapshot } = await import('../../snapshot/verify.ts');
    const userKey = await readSnapshotKey(flags);
    const reader = new SnapshotReader(path);
    const report = createRestoreReport(dryRun);
    try {
      const onProgress = (share: number): void => showProgress(`Verifying: ${Math.floor(share * 100)}%`);
      const index = verifySnapshot(reader, { userKey, withObjects: Boolean(cluster), onProgress });
      if (!cluster && index.restorable.size > 0) {
        warn(`only the records are restored: add --cluster for the ${formatCount(index.restorable.size, 'object')}`);
      }
      const clusters = await openClusters(flags, parseExactJson);
      closeOnStopSignal(clusters);
      await restoreSnapshot({
        store: { redis, prefix },
        reader,
        index,
        clusters,
        cluster,
        update,
        dryRun,
        fieldValidation,
        mapNamespace: (namespace) => namespaces.get(namespace) ?? namespace,
        onRestored: report.add,
        onWarning: warn,
      }).finally(() => clusters.close());
      return report.finish();
    } finally {
      reader.close();
    }
  },
});

function toNamespaceMap({ mapNamespace = [], cluster }: FlagValues<typeof FLAGS>): Map<string, string> {
  const map = new Map(mapNamespace);
  if (map.size > 0 && !cluster) throw new MoonsieveError('Invalid', '--map-namespace is for objects: add --cluster');
  if (map.size < mapNamespace.length)
    throw new MoonsieveError('Invalid', '--map-namespace: a namespace is mapped twice');
  return map;
}

/**
 * Counts what is restored. It prints each failure, and each write of a dry run, at once, so that it keeps none of them in
 * memory. `finish` prints the counts and returns the exit code.
 */
function createRestoreReport(dryRun: boolean): { add: (restored: RestoredItem) => void; finish: () => number } {
  const rows = new Map<string, { WHAT: string; OUTCOME: string; COUNT: number; NOTE?: string }>();
  let [done, failed] = [0, 0];
  return {
    add({ what, name, outcome, message }) {
      if (outcome === 'Failed') {
        failed++;
        printNote(`error: ${what} ${name}: ${message}`);
      } else if (dryRun && (outcome === 'Created' || outcome === 'Updated')) {
        printLines([
          `Would ${outcome === 'Created' ? 'create' : 'update'} ${what} ${name}${message ? `: ${message}` : ''}`,
        ]);
      }
      const row = { WHAT: what, OUTCOME: outcome, COUNT: 0, NOTE: outcome === 'Skipped' ? message : undefined };
      const key = JSON.stringify(row);
      rows.set(key, { ...row, COUNT: (rows.get(key)?.COUNT ?? 0) + 1 });
      showProgress(`Restoring: ${++done} done, now at ${what} ${name}`);
    },
    finish() {
      printLines([
        ...formatTable([...rows.values()]),
        ...(dryRun ? ['This was a dry run, and nothing was written.'] : []),
      ]);
      return failed > 0 ? 1 : 0;
    },
  };
}
