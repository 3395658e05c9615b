import { clusterIdSchema } from '../../model/cluster.ts';
import { requireReadOnly } from '../../model/definition.ts';
import { MoonsieveError } from '../../model/errors.ts';
import { groupBy } from '../../model/group-by.ts';
import { formatDefinitionName } from '../../report/results.ts';
import { formatCount } from '../../report/text.ts';
import type { SnapshotCounts } from '../../snapshot/format.ts';
import type { SnapshotReport } from '../../snapshot/take.ts';
import { CLUSTER_ACCESS_FLAGS, openClusters } from '../clusters.ts';
import { defineCommand } from '../command.ts';
import { KIND_FLAG, switchSchema, textSchema } from '../flags.ts';
import { REDIS_FLAGS } from '../fleet.ts';
import { readSnapshotKey, SNAPSHOT_KEY_FLAG } from '../keys.ts';
import { LIMIT_FLAGS, readPolicies, withEngine } from '../policies.ts';
import { closeOnStopSignal } from '../signals.ts';
import { printLines, printScriptOutput, showProgress, warn } from '../terminal.ts';

function describeCounts({ gardener: records, resources, extensions }: SnapshotCounts): string {
  return `${formatCount(records, 'record')}, ${formatCount(resources, 'object')} and ${formatCount(extensions, 'extension state')}`;
}

function describeExcluded(excluded: SnapshotReport['excluded']): string[] {
  return Array.from(
    groupBy(excluded, ({ kind, reason }) => `of kind ${kind}, since restore skips one that ${reason}`),
    ([why, objects]) => `Not counted: ${formatCount(objects.length, 'object')} ${why}`,
  );
}

export const snapshotCommand = defineCommand({
  usage: 'snapshot [file...]',
  summary: "Save the fleet's records to a file, with the objects that these selections match",
  flags: {
    '--out <file>': { help: 'the snapshot, which is replaced whole or not at all', type: textSchema, required: true },
    '--force': {
      help: 'also replace a file that is no snapshot, or whose objects or definitions would all be gone',
      type: switchSchema,
    },
    '--cluster <name>': {
      help: 'the cluster to select from',
      type: clusterIdSchema,
      errorIfRepeated: 'Give only one cluster.',
    },
    ...SNAPSHOT_KEY_FLAG,
    ...KIND_FLAG,
    ...REDIS_FLAGS,
    ...CLUSTER_ACCESS_FLAGS,
    ...LIMIT_FLAGS,
  },
  examples: [
    'moonsieve snapshot --out fleet.json',
    'moonsieve snapshot shop.yaml --cluster prod-1 --key-file snapshot.key --out shop.json',
  ],
  async run([files], flags) {
    const { redis, prefix, cluster, out, force } = flags;
    if (files.length > 0 && !cluster) throw new MoonsieveError('NoTarget', 'add --cluster, to say where to select');
    const { parseExactJson } = await import('../../model/exact-json.ts');
    const { takeSnapshot } = await import('../../snapshot/take.ts');
    const { SnapshotWriter } = await import('../../snapshot/writer.ts');
    const definitions = files.length > 0 ? (await readPolicies(files, flags)).map(requireReadOnly) : [];
    const userKey = await readSnapshotKey(flags);
    const clusters = await openClusters(flags, parseExactJson);
    const writer = new SnapshotWriter(out);
    closeOnStopSignal(writer, clusters);
    try {
      const { counts, excluded } = await withEngine(flags, (engine) =>
        takeSnapshot({
          store: { redis, prefix },
          writer,
          clusters,
          cluster,
          definitions,
          engine,
          userKey,
          force,
          onProgress: (soFar) => showProgress(`Saving: ${describeCounts(soFar)}`),
          onPrint: (definition, text) => printScriptOutput(formatDefinitionName(definition), text),
          onWarning: warn,
        }),
      );
      printLines([`${out}: ${describeCounts(counts)}`, ...describeExcluded(excluded)]);
      return 0;
    } finally {
      writer.close();
      clusters.close();
    }
  },
});
