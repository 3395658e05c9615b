import { clusterIdSchema, parseClusterId } from '../../model/cluster.ts';
import { MoonsieveError } from '../../model/errors.ts';
import { formatResultDetails } from '../../report/result-details.ts';
import { formatCount } from '../../report/text.ts';
import type { CapturedCase } from '../../tester/capture/capture.ts';
import { CLUSTER_ACCESS_FLAGS, openClusters } from '../clusters.ts';
import { defineCommand } from '../command.ts';
import { KIND_FLAG, LUA_PATH_FLAG, PARAM_FLAG, textSchema } from '../flags.ts';
import { LIMIT_FLAGS, withEngine } from '../policies.ts';
import { closeOnStopSignal } from '../signals.ts';
import { printLines } from '../terminal.ts';

function formatCapture({ fixture, added, name, result }: CapturedCase, testFile: string): string[] {
  const others = added > 0 ? `, with ${formatCount(added, 'other object')} that the verdict depends on` : '';
  const advice =
    result.errors.length > 0 || result.status === 'Failed'
      ? 'The policy fails on it, and so will the case until that is mended.'
      : 'The case expects what the policy says today. Check that this is right.';
  return [`wrote  ${fixture}${others}`, `added  ${testFile}: ${name}`, '', advice, ...formatResultDetails([result])];
}

export const captureCommand = defineCommand({
  usage: 'capture <file> <object...>',
  summary: "Turn live objects, each [NAMESPACE/]NAME, into a fixture and a case of a policy's test file",
  flags: {
    '--cluster <name>': { help: 'a kubeconfig context; default: the current one', type: clusterIdSchema },
    '--name <text>': { help: 'of the case', type: textSchema },
    ...PARAM_FLAG,
    ...LUA_PATH_FLAG,
    ...KIND_FLAG,
    ...CLUSTER_ACCESS_FLAGS,
    ...LIMIT_FLAGS,
  },
  examples: [
    'moonsieve capture claims.test.yaml db/orders-1 --cluster prod-1',
    "moonsieve capture unused-config.yaml shop/web shop/web-config --name 'a mounted ConfigMap is in use'",
  ],
  run: ([file, paths], flags) =>
    withEngine(flags, async (engine) => {
      engine.warm();
      const { captureCase } = await import('../../tester/capture/capture.ts');
      const { openCaptureTestFile } = await import('../../tester/capture/test-file-editor.ts');
      const clusters = await openClusters(flags);
      closeOnStopSignal(clusters);
      try {
        const target = await openCaptureTestFile(file, flags);
        const cluster = flags.cluster ?? (await clusters.listContexts()).current;
        if (cluster === undefined) throw new MoonsieveError('NoTarget', 'no current kubeconfig context: add --cluster');
        const source = clusters.connect(parseClusterId(cluster), target.definition.impersonate);
        printLines(
          formatCapture(
            await captureCase(engine, { testFile: target, cluster, source, paths, name: flags.name }),
            target.file,
          ),
        );
        return 0;
      } finally {
        clusters.close();
      }
    }),
});
