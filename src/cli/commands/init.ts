import { scaffold } from '../../tester/scaffold.ts';
import type { Run } from '../flags.ts';
import { printLines } from '../output/terminal.ts';

export const run: Run = async ([folder = '.']) => {
  const { written, kept } = scaffold(folder);
  printLines([
    ...written.map((file) => `wrote  ${file}`),
    ...kept.map((file) => `kept   ${file}`),
    '',
    `Run \`moonsieve test\`${folder === '.' ? '' : ` in ${folder}`}.`,
  ]);
  return 0;
};
