import { Engine } from '../../engine/engine.ts';
import { parseClusterId } from '../../model/cluster.ts';
import { requireReadOnly } from '../../model/definition.ts';
import { MoonsieveError } from '../../model/errors.ts';
import { parseExactJson } from '../../model/exact-json.ts';
import { groupBy } from '../../model/groups.ts';
import { Draft } from '../../snapshot/draft.ts';
import type { SnapshotCounts } from '../../snapshot/format.ts';
import { type SnapshotReport, takeSnapshot } from '../../snapshot/take.ts';
import { resolveClusters } from '../../store/registry.ts';
import { openClusters } from '../clusters.ts';
import { limitsOf, type Run } from '../flags.ts';
import { withLink } from '../fleet.ts';
import { shortName } from '../output/results.ts';
import { notePrinted, plural, printLines, progress, warn } from '../output/terminal.ts';
import { readPolicies } from '../policies.ts';
import { readKey } from '../snapshot-key.ts';

function describe({ gardener, resources, extensions }: SnapshotCounts): string {
  return `${plural(gardener, 'record')}, ${plural(resources, 'object')} and ${plural(extensions, 'extension state')}`;
}

function describeExcluded(excluded: SnapshotReport['excluded']): string[] {
  return Array.from(
    groupBy(excluded, ({ kind, reason }) => `of kind ${kind}, since restore skips one that ${reason}`),
    ([why, objects]) => `Not counted: ${plural(objects.length, 'object')} ${why}`,
  );
}

export const run: Run = async (files, flags) => {
  const { out = '', force } = flags;
  if (files.length > 0 && !flags.cluster) throw new MoonsieveError('NoTarget', 'add --cluster, to say where to select');
  const definitions = files.length > 0 ? (await readPolicies(files, flags)).map(requireReadOnly) : [];
  const userKey = await readKey(flags);
  const draft = new Draft(out);
  // These come before the listeners of `openClusters`, which end the process.
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => draft.close());
  const [clusters, engine, now] = [
    openClusters(flags, parseExactJson),
    new Engine({ limits: limitsOf(flags) }),
    new Date(),
  ];
  try {
    const { counts, excluded } = await withLink(flags, async ({ db }) => {
      const [cluster] = await resolveClusters(db, flags.cluster ?? []);
      const selections = definitions.map((definition) => ({
        engine,
        api: clusters.connect(parseClusterId(cluster ?? ''), definition.impersonate),
        definition,
        now,
        onPrint: (text: string) => notePrinted(shortName(definition), text),
        onWarning: warn,
      }));
      const onProgress = (sofar: SnapshotCounts): void => progress(`Saving: ${describe(sofar)}`);
      return takeSnapshot({ db, draft, cluster, selections, userKey, force, onProgress });
    });
    printLines([`${out}: ${describe(counts)}`, ...describeExcluded(excluded)]);
    return 0;
  } finally {
    draft.close();
    clusters.close();
    await engine.close();
  }
};
