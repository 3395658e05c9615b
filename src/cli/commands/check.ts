import { Engine } from '../../engine/engine.ts';
import { MoonsieveError } from '../../model/errors.ts';
import { check } from '../../tester/check/report.ts';
import { findSubjects } from '../../tester/check/subjects.ts';
import { limitsOf, type Run } from '../flags.ts';
import { checkLines } from '../output/findings.ts';
import { printJson, printLines, progress, warn } from '../output/terminal.ts';
import { refuseSharedStdin } from '../policies.ts';

export const run: Run = async (args, flags) => {
  const paths = args.length > 0 ? args : ['.'];
  const { from, exclude, allowEmpty, kind, now } = flags;
  refuseSharedStdin(paths, flags);
  const engine = new Engine({ limits: limitsOf(flags) });
  try {
    engine.warm();
    const subjects = await findSubjects(paths, { from, exclude, allowEmpty, kind, now, onWarning: warn });
    if (subjects.policies.length + subjects.findings.length === 0) {
      throw new MoonsieveError('Invalid', `no policies in ${paths.join(', ')}`);
    }
    let done = 0;
    const report = await check(engine, subjects, () => progress(`${++done} of ${subjects.trials.length} cases tried`));
    if (flags.output === 'json') printJson(report);
    else printLines(checkLines(report));
    return report.errors > 0 ? 1 : 0;
  } finally {
    await engine.close();
  }
};
