import { z } from 'zod';
import { MoonsieveError } from '../../model/errors.ts';
import { formatCheckReport } from '../../report/findings.ts';
import { defineCommand } from '../command.ts';
import { FILE_FLAGS, KIND_FLAG, NOW_FLAG, OUTPUT_FLAG, textSchema } from '../flags.ts';
import { LIMIT_FLAGS, refuseSharedStdin, withEngine } from '../policies.ts';
import { printJson, printLines, showProgress, warn } from '../terminal.ts';

export const checkCommand = defineCommand({
  usage: 'check [path...]',
  summary: 'Find syntax errors, unknown globals and nil crashes in policies',
  flags: {
    '--from <path>': { help: "objects to try them on; default: their tests' fixtures", type: z.array(textSchema) },
    ...FILE_FLAGS,
    ...KIND_FLAG,
    ...NOW_FLAG,
    ...OUTPUT_FLAG,
    ...LIMIT_FLAGS,
  },
  examples: ['moonsieve check', 'kubectl get pods -A -o json | moonsieve check policy.yaml --from -'],
  async run([given], flags) {
    const paths = given.length > 0 ? given : ['.'];
    const { from, exclude, allowEmpty, kind, now } = flags;
    refuseSharedStdin(paths, from);
    return withEngine(flags, async (engine) => {
      engine.warm();
      const { findCheckInputs } = await import('../../tester/check/inputs.ts');
      const { checkPolicies } = await import('../../tester/check/check.ts');
      const subjects = await findCheckInputs(paths, { from, exclude, allowEmpty, kind, now, onWarning: warn });
      if (subjects.policies.length + subjects.findings.length === 0) {
        throw new MoonsieveError('Invalid', `no policies in ${paths.join(', ')}`);
      }
      let done = 0;
      const onProgress = (): void => showProgress(`${++done} of ${subjects.trials.length} cases tried`);
      const report = await checkPolicies(engine, subjects, onProgress);
      if (flags.output === 'json') printJson(report);
      else printLines(formatCheckReport(report));
      return report.errors > 0 ? 1 : 0;
    });
  },
});
