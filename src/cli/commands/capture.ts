import { Clusters } from '../../kube/clusters.ts';
import { clusterRef } from '../../model/cluster.ts';
import { MoonsieveError } from '../../model/errors.ts';
import { Engine } from '../../policy/engine.ts';
import { type Captured, capture } from '../../tester/capture/capture.ts';
import { openTarget } from '../../tester/capture/target.ts';
import { clusterAccessOf, limitsOf, type Run } from '../flags.ts';
import { faultLines, matchRow } from '../output/results.ts';
import { indented, table } from '../output/table.ts';
import { printLines } from '../output/terminal.ts';

function expectationLines({ result }: Captured): string[] {
  const faults = faultLines(result);
  if (faults.length > 0)
    return ['The policy fails on it, and so will the case until that is mended:', ...indented(faults)];
  const rows = table((result.matches ?? []).map(matchRow));
  const today = 'It expects what the policy says today. Check that this is right:';
  return rows.length > 0 ? [today, ...indented(rows)] : [`${today} no match.`];
}

export const run: Run = async ([path = '', ...paths], flags) => {
  const engine = new Engine({ limits: limitsOf(flags) });
  const clusters = new Clusters(clusterAccessOf(flags));
  try {
    engine.warm();
    const target = await openTarget(path, flags.kind);
    const cluster = flags.cluster?.[0] ?? (await clusters.contexts()).current;
    if (cluster === undefined) throw new MoonsieveError('NoTarget', 'no current kubeconfig context: add --cluster');
    const source = clusters.connect(clusterRef(cluster), target.definition.impersonate);
    const captured = await capture(engine, { target, source, paths, name: flags.name });
    printLines([
      `wrote  ${captured.fixture}`,
      `added  ${target.file}: ${captured.name}`,
      '',
      ...expectationLines(captured),
    ]);
    return 0;
  } finally {
    clusters.close();
    await engine.close();
  }
};
