import { CommanderError } from 'commander';
import { MoonsieveError } from '../model/errors.ts';
import { flushStdout } from './output/stdout.ts';
import { printError } from './output/terminal.ts';
import { createProgram } from './program.ts';

async function runCommand(argv: string[]): Promise<number> {
  let code = 0;
  try {
    await createProgram((exitCode) => {
      code = exitCode;
    }).parseAsync(argv);
    return code;
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 2;
    throw error;
  }
}

/** Gives the exit code: 0 if all went well, 1 if something ran and failed, 2 if the command could not be carried out. */
export async function main(argv: string[]): Promise<number> {
  // Losing the warnings must not lose the answer.
  process.stderr.on('error', () => {});
  try {
    const code = await runCommand(argv);
    await flushStdout();
    return code;
  } catch (error) {
    if (!(error instanceof MoonsieveError)) {
      printError(`this is a bug in moonsieve\n${error instanceof Error ? error.stack : String(error)}`);
      return 2;
    }
    printError(error.message);
    return error.reason === 'Timeout' ? 1 : 2;
  }
}
