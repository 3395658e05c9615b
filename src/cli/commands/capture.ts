import { Engine } from '../../engine/engine.ts';
import { Clusters } from '../../kube/clusters.ts';
import { parseClusterId } from '../../model/cluster.ts';
import { MoonsieveError } from '../../model/errors.ts';
import { type Captured, capture } from '../../tester/capture/capture.ts';
import { openTarget } from '../../tester/capture/target.ts';
import { clusterAccessOf, limitsOf, type Run } from '../flags.ts';
import { detailLines } from '../output/results.ts';
import { plural, printLines } from '../output/terminal.ts';

function advice({ result }: Captured): string {
  return result.errors.length > 0 || result.status === 'Failed'
    ? 'The policy fails on it, and so will the case until that is mended.'
    : 'The case expects what the policy says today. Check that this is right.';
}

export const run: Run = async ([path = '', ...paths], flags) => {
  const engine = new Engine({ limits: limitsOf(flags) });
  const clusters = new Clusters(clusterAccessOf(flags));
  try {
    engine.warm();
    const target = await openTarget(path, flags.kind);
    const cluster = flags.cluster?.[0] ?? (await clusters.contexts()).current;
    if (cluster === undefined) throw new MoonsieveError('NoTarget', 'no current kubeconfig context: add --cluster');
    const source = clusters.connect(parseClusterId(cluster), target.definition.impersonate);
    const captured = await capture(engine, { target, source, paths, name: flags.name });
    const others =
      captured.added > 0 ? `, with ${plural(captured.added, 'other object')} that the verdict depends on` : '';
    printLines([
      `wrote  ${captured.fixture}${others}`,
      `added  ${target.file}: ${captured.name}`,
      '',
      advice(captured),
      ...detailLines([captured.result]),
    ]);
    return 0;
  } finally {
    clusters.close();
    await engine.close();
  }
};
