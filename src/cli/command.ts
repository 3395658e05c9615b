import { type Command, InvalidArgumentError, Option } from 'commander';
import { z } from 'zod';
import { MoonsieveError } from '../model/errors.ts';

// Each file in commands/ calls `defineCommand` with its usage and its flags. From that one declaration this file makes
// the command's help, the validation of its flags, and the types of the values that its `run` is given.

export interface Flag {
  help: string;
  /** It checks and converts the value. A `z.array` makes the flag repeatable, and a `z.enum` gives it choices. */
  type: z.ZodType;
  /** The flag can also be set by its environment variable, which for `--log-level` is `MOONSIEVE_LOG_LEVEL`. */
  env?: true;
  required?: true;
  /** The value that the flag has when it is not given, as a user would type it. */
  default?: string;
  /** The flag cannot be combined with this other one, which is named as `run` sees it. */
  conflicts?: string;
  /** Giving the flag twice is an error with this message. Without it, the last value counts. */
  errorIfRepeated?: string;
  /** The help lists the flag under this heading. `groupFlags` sets it. */
  heading?: string;
  hidden?: true;
}

/** Each key is a flag as the help spells it, such as `--dry-run` or `-o, --output <format>`. The help keeps their order. */
export type FlagSet = Record<string, Flag>;

type LongName<Key> = Key extends `${string}--${infer Rest}`
  ? Rest extends `${infer Name} ${string}`
    ? Name
    : Rest
  : never;

type CamelCase<Name extends string> = Name extends `${infer Word}-${infer Rest}`
  ? `${Word}${Capitalize<CamelCase<Rest>>}`
  : Name;

/** The converted value of each flag, under its name in camel case: `--dry-run` is `dryRun`. */
export type FlagValues<Flags extends FlagSet> = {
  [Key in keyof Flags as CamelCase<LongName<Key>>]:
    | z.output<Flags[Key]['type']>
    | (Flags[Key] extends { required: true } | { default: string } ? never : undefined);
};

/** `<file>` is a string, `[file]` may be absent, and `<file...>` and `[file...]` are lists. */
type ArgumentValue<Word> = Word extends `${string}...${string}`
  ? string[]
  : Word extends `<${string}>`
    ? string
    : string | undefined;

/** One value for each word of a usage, after the first. */
type ArgumentValues<Usage> = Usage extends `${string} ${infer Rest}`
  ? [ArgumentValue<Rest extends `${infer Word} ${string}` ? Word : Rest>, ...ArgumentValues<Rest>]
  : [];

interface CommandDeclaration<Usage extends string, Flags extends FlagSet> {
  /** The command's name and then its arguments, such as `capture <file> <object...>`. */
  usage: Usage;
  summary: string;
  flags: Flags;
  examples: string[];
  /**
   * Returns the exit code. The help loads every command's file, so at its top it imports only from cli/,
   * report/, model/ and async/. Anything else is loaded with `await import()` once `run` needs it.
   */
  run(args: ArgumentValues<Usage>, flags: FlagValues<Flags>): Promise<number>;
}

/** Adds a command to the program, or to a command that has subcommands. */
export type AddCommand = (parent: Command, onExitCode: (code: number) => void) => void;

/** Returns the same flags, listed in the help under their own heading. */
export function groupFlags<Flags extends FlagSet>(heading: string, flags: Flags): Flags {
  return Object.fromEntries(Object.entries(flags).map(([key, flag]) => [key, { ...flag, heading }])) as Flags;
}

function createOption(key: string, flag: Flag): Option {
  const isRepeatable = flag.type instanceof z.ZodArray;
  const option = new Option(key, isRepeatable ? `${flag.help} (repeatable)` : flag.help);
  if (isRepeatable) option.argParser<string[] | undefined>((value, earlier = []) => [...earlier, value]);
  if (flag.type instanceof z.ZodEnum) option.choices(flag.type.options.map(String));
  if (flag.env) option.env(`MOONSIEVE_${option.name().toUpperCase().replaceAll('-', '_')}`);
  if (flag.default !== undefined) option.default(flag.default);
  if (flag.conflicts) option.conflicts(flag.conflicts);
  if (flag.heading) option.helpGroup(flag.heading);
  if (flag.errorIfRepeated) {
    option.argParser<string | undefined>((value, earlier) => {
      if (earlier !== undefined) throw new InvalidArgumentError(flag.errorIfRepeated ?? '');
      return value;
    });
  }
  return option.makeOptionMandatory(flag.required ?? false).hideHelp(flag.hidden ?? false);
}

/** An environment variable is read here, because Commander takes any value of a switch's variable, even `false`, as on. */
function readOption(command: Command, option: Option): unknown {
  const name = option.attributeName();
  const isFromEnv = command.getOptionValueSource(name) === 'env';
  return option.envVar && isFromEnv ? process.env[option.envVar] || undefined : command.getOptionValue(name);
}

/** Throws Invalid, with a line for each fault. */
function parseFlags(command: Command, flags: FlagSet): Record<string, unknown> {
  const values: Record<string, unknown> = {};
  const faults: string[] = [];
  for (const option of command.options) {
    const { type, required } = flags[option.flags] as Flag;
    const given = readOption(command, option);
    if (given === undefined && !required) continue;
    const { data, error } = type.safeParse(given);
    values[option.attributeName()] = data;
    faults.push(...(error?.issues ?? []).map(({ message }) => `${option.long}: ${message}`));
  }
  if (faults.length > 0) throw new MoonsieveError('Invalid', faults.join('\n'));
  return values;
}

export function defineCommand<Usage extends string, Flags extends FlagSet>(
  declaration: CommandDeclaration<Usage, Flags>,
): AddCommand {
  const { usage, summary, flags, examples } = declaration;
  return (parent, onExitCode) => {
    const command = parent.command(usage).description(summary);
    for (const [key, flag] of Object.entries(flags)) command.addOption(createOption(key, flag));
    command.addHelpText('after', `\nExamples:\n${examples.map((example) => `  ${example}`).join('\n')}`);
    command.action(async () => {
      const args = command.processedArgs as ArgumentValues<Usage>;
      onExitCode(await declaration.run(args, parseFlags(command, flags) as FlagValues<Flags>));
    });
  };
}
