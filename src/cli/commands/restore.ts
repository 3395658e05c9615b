import { parseClusterId } from '../../model/cluster.ts';
import { MoonsieveError } from '../../model/errors.ts';
import { parseExactJson } from '../../model/exact-json.ts';
import { SnapshotFile } from '../../snapshot/reader.ts';
import { restore } from '../../snapshot/restore.ts';
import type { RestoredItem } from '../../snapshot/restoring.ts';
import { verifySnapshot } from '../../snapshot/survey.ts';
import { resolveClusters } from '../../store/registry.ts';
import { openClusters } from '../clusters.ts';
import type { Flags, Run } from '../flags.ts';
import { withLink } from '../fleet.ts';
import { table } from '../output/table.ts';
import { note, plural, printLines, progress, warn } from '../output/terminal.ts';
import { readKey } from '../snapshot-key.ts';

function namespacesOf({ mapNamespace = [], cluster }: Flags): Map<string, string> {
  const map = new Map(mapNamespace);
  if (map.size > 0 && !cluster) throw new MoonsieveError('Invalid', '--map-namespace is for objects: add --cluster');
  if (map.size < mapNamespace.length)
    throw new MoonsieveError('Invalid', '--map-namespace: a namespace is mapped twice');
  return map;
}

/** Counts what is restored, and prints at once each failure and each write of a dry run, so that it holds none of them. */
function createReport(dryRun: boolean): { add: (restored: RestoredItem) => void; finish: () => number } {
  const rows = new Map<string, { WHAT: string; OUTCOME: string; COUNT: number; NOTE?: string }>();
  let [done, failed] = [0, 0];
  return {
    add({ what, name, outcome, message }) {
      if (outcome === 'Failed') {
        failed++;
        note(`error: ${what} ${name}: ${message}`);
      } else if (dryRun && (outcome === 'Created' || outcome === 'Updated')) {
        printLines([
          `Would ${outcome === 'Created' ? 'create' : 'update'} ${what} ${name}${message ? `: ${message}` : ''}`,
        ]);
      }
      const row = { WHAT: what, OUTCOME: outcome, COUNT: 0, NOTE: outcome === 'Skipped' ? message : undefined };
      const key = JSON.stringify(row);
      rows.set(key, { ...row, COUNT: (rows.get(key)?.COUNT ?? 0) + 1 });
      progress(`Restoring: ${++done} done, now at ${what} ${name}`);
    },
    finish() {
      printLines([...table([...rows.values()]), ...(dryRun ? ['This was a dry run, and nothing was written.'] : [])]);
      return failed > 0 ? 1 : 0;
    },
  };
}

export const run: Run = async ([path = ''], flags) => {
  const { update, fieldValidation, dryRun = false } = flags;
  const namespaces = namespacesOf(flags);
  const userKey = await readKey(flags);
  const file = new SnapshotFile(path);
  const report = createReport(dryRun);
  try {
    const onProgress = (share: number): void => progress(`Verifying: ${Math.floor(share * 100)}%`);
    const found = verifySnapshot(file, { userKey, withObjects: Boolean(flags.cluster), onProgress });
    if (!flags.cluster && found.restorable.size > 0) {
      warn(`only the records are restored: add --cluster for the ${plural(found.restorable.size, 'object')}`);
    }
    const clusters = openClusters(flags, parseExactJson);
    await withLink(flags, async ({ db }) => {
      const [cluster] = await resolveClusters(db, flags.cluster ?? []);
      await restore({
        db,
        update,
        dryRun,
        fieldValidation,
        file,
        survey: found,
        destination: cluster === undefined ? undefined : { cluster, api: clusters.connect(parseClusterId(cluster)) },
        mapNamespace: (namespace) => namespaces.get(namespace) ?? namespace,
        onRestored: report.add,
        onWarning: warn,
      });
    }).finally(() => clusters.close());
    return report.finish();
  } finally {
    file.close();
  }
};
