import { defineCommand } from '../command.ts';
import { printLines } from '../terminal.ts';

export const initCommand = defineCommand({
  usage: 'init [folder]',
  summary: 'Write a policy, a test for it, and the set-up for an editor; no file is overwritten',
  flags: {},
  examples: ['moonsieve init policies/'],
  async run([folder = '.']) {
    const { scaffoldProject } = await import('../../tester/scaffold.ts');
    const { written, kept } = scaffoldProject(folder);
    printLines([
      ...written.map((file) => `wrote  ${file}`),
      ...kept.map((file) => `kept   ${file}`),
      '',
      `Run \`moonsieve test\`${folder === '.' ? '' : ` in ${folder}`}.`,
    ]);
    return 0;
  },
});
