import { addCluster, listClusters, removeCluster } from '../../client/clusters.ts';
import { clusterId } from '../../model/cluster.ts';
import { MoonsieveError } from '../../model/errors.ts';
import type { Run } from '../flags.ts';
import { withLink } from '../fleet.ts';
import { formatLabels } from '../output/results.ts';
import { table } from '../output/table.ts';
import { note, printJson, printLines } from '../output/terminal.ts';

export const add: Run = (names, flags) =>
  withLink(flags, async (link) => {
    // `env=prod` among the names is a label that lacks its flag, and would register a cluster of that name.
    const stray = names.find((name) => name.includes('='));
    if (stray) throw new MoonsieveError('Invalid', `${stray} looks like a label: write --label ${stray}`);
    const pairs = (flags.label ?? []).flatMap((label) => label.split(/,(?=[^,]*=)/));
    const labels = Object.fromEntries(pairs.map((pair) => pair.split(/=(.*)/s, 2)));
    for (const name of names) {
      await addCluster(link, name, labels);
      printLines([`${name} registered`]);
    }
    return 0;
  });

export const list: Run = async (_args, flags) => {
  const clusters = await withLink(flags, listClusters);
  if (flags.output === 'json') printJson({ clusters });
  else if (clusters.length === 0) note('No cluster is registered.');
  else printLines(table(clusters.map((it) => ({ NAME: clusterId(it), LABELS: formatLabels(it.labels) }))));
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
