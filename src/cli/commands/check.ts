import { z } from 'zod';
import { clusterIdSchema, parseClusterId } from '../../model/cluster.ts';
import { MoonsieveError } from '../../model/errors.ts';
import { formatCheckReport } from '../../report/findings.ts';
import { CLUSTER_ACCESS_FLAGS, openClusters } from '../clusters.ts';
import { defineCommand } from '../command.ts';
import { FILE_FLAGS, KIND_FLAG, LUA_PATH_FLAG, NOW_FLAG, OUTPUT_FLAG, textSchema } from '../flags.ts';
import { LIMIT_FLAGS, refuseSharedStdin, withEngine } from '../policies.ts';
import { closeOnStopSignal } from '../signals.ts';
import { printJson, printLines, showProgress, warn } from '../terminal.ts';

export const checkCommand = defineCommand({
  usage: 'check [path...]',
  summary: 'Find syntax errors, unknown globals, misspelt kinds or fields and nil crashes in policies',
  flags: {
    '--from <path>': { help: "objects to try them on; default: their tests' fixtures", type: z.array(textSchema) },
    '--cluster <name>': {
      help: 'a kubeconfig context that must have the kinds and fields, CRDs included',
      type: clusterIdSchema,
    },
    ...FILE_FLAGS,
    ...LUA_PATH_FLAG,
    ...KIND_FLAG,
    ...NOW_FLAG,
    ...OUTPUT_FLAG,
    ...CLUSTER_ACCESS_FLAGS,
    ...LIMIT_FLAGS,
  },
  examples: [
    'moonsieve check',
    'moonsieve check policies/ --cluster prod-1',
    'kubectl get pods -A -o json | moonsieve check policy.yaml --from -',
  ],
  async run([given], flags) {
    const paths = given.length > 0 ? given : ['.'];
    const { from, exclude, allowEmpty, kind, luaPath, now } = flags;
    refuseSharedStdin(paths, from);
    return withEngine(flags, async (engine) => {
      engine.warm();
      const { findCheckInputs } = await import('../../tester/check/inputs.ts');
      const { checkPolicies } = await import('../../tester/check/check.ts');
      const subjects = await findCheckInputs(paths, { from, exclude, allowEmpty, kind, luaPath, now, onWarning: warn });
      if (subjects.policies.length + subjects.findings.length === 0) {
        throw new MoonsieveError('Invalid', `no policies in ${paths.join(', ')}`);
      }
      let done = 0;
      const onTrial = (): void => showProgress(`${++done} of ${subjects.trials.length} cases tried`);
      const clusters = flags.cluster === undefined ? undefined : await openClusters(flags);
      if (clusters) closeOnStopSignal(clusters);
      const cluster = clusters?.connect(parseClusterId(flags.cluster ?? ''));
      const report = await checkPolicies(engine, subjects, { cluster, onTrial }).finally(() => clusters?.close());
      if (flags.output === 'json') printJson(report);
      else printLines(formatCheckReport(report));
      return report.errors > 0 ? 1 : 0;
    });
  },
});
