import { addCluster, labelCluster, listClusters, removeCluster } from '../../client/clusters.ts';
import { formatClusterId } from '../../model/cluster.ts';
import { MoonsieveError } from '../../model/errors.ts';
import type { Relabelling } from '../../store/membership.ts';
import type { Run } from '../flags.ts';
import { withLink } from '../fleet.ts';
import { formatLabels } from '../output/results.ts';
import { indented, table } from '../output/table.ts';
import { note, printJson, printLines } from '../output/terminal.ts';

function describeRetargeting({ gained, lost, pruned }: Relabelling, dryRun = false): string[] {
  const [gains, loses, are] = dryRun ? ['would gain', 'would lose', 'would be'] : ['gains', 'loses', 'are'];
  return indented([
    ...lost.map((id) => `${loses} ${id}${pruned.includes(id) ? `, whose objects there ${are} pruned` : ''}`),
    ...gained.map((id) => `${gains} ${id}`),
  ]);
}

export const add: Run = (names, flags) =>
  withLink(flags, async (link) => {
    // `env=prod` among the names is a label that lacks its flag, and would register a cluster of that name.
    const stray = names.find((name) => name.includes('='));
    if (stray) throw new MoonsieveError('Invalid', `${stray} looks like a label: write --label ${stray}`);
    const pairs = (flags.label ?? []).flatMap((label) => label.split(/,(?=[^,]*=)/));
    const labels = Object.fromEntries(pairs.map((pair) => pair.split(/=(.*)/s, 2)));
    const { replace, dryRun } = flags;
    // One refusal must not leave the clusters before it changed.
    for (const name of names.slice(1)) await addCluster(link, name, { labels, replace, dryRun: true });
    for (const name of names) {
      const change = await addCluster(link, name, { labels, replace, dryRun });
      printLines([`${name} ${dryRun ? 'would be ' : ''}registered`, ...describeRetargeting(change, dryRun)]);
    }
    return 0;
  });

function parseLabelChange(change: string): [key: string, value: string | null] {
  const [key = '', value] = change.split(/=(.*)/s, 2);
  if (value !== undefined) return [key, value];
  if (key.endsWith('-')) return [key.slice(0, -1), null];
  throw new MoonsieveError('Invalid', `${JSON.stringify(change)} is neither KEY=VALUE nor KEY-`);
}

export const label: Run = ([name = '', ...changes], { dryRun, ...flags }) =>
  withLink(flags, async (link) => {
    const change = await labelCluster(link, name, {
      labels: Object.fromEntries(changes.map(parseLabelChange)),
      dryRun,
    });
    const labels = formatLabels(change.labels) || 'no labels';
    printLines([`${name} ${dryRun ? 'would have' : 'has'} ${labels}`, ...describeRetargeting(change, dryRun)]);
    return 0;
  });

export const list: Run = async (_args, flags) => {
  const clusters = await withLink(flags, listClusters);
  if (flags.output === 'json') printJson({ clusters });
  else if (clusters.length === 0) note('No cluster is registered.');
  else printLines(table(clusters.map((it) => ({ NAME: formatClusterId(it), LABELS: formatLabels(it.labels) }))));
  return 0;
};

export const remove: Run = (names, flags) =>
  withLink(flags, async (link) => {
    let code = 0;
    for (const name of names) {
      if (await removeCluster(link, name)) printLines([`${name} forgotten`]);
      else {
        note(`error: no cluster is called ${name}: moonsieve cluster list shows them`);
        code = 2;
      }
    }
    return code;
  });
