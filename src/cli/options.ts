import { InvalidArgumentError, Option } from 'commander';
import { DEFAULT_LIMITS } from '../model/limits.ts';

// The flags that several commands share. flags.ts checks and converts their values.

/** A flag that the variable `MOONSIEVE_<FLAG>` also sets. */
export function setting(flags: string, description: string): Option {
  const option = new Option(flags, description);
  return option.env(`MOONSIEVE_${option.name().toUpperCase().replaceAll('-', '_')}`);
}

export function repeated(flags: string, description: string): Option {
  return new Option(flags, `${description} (repeatable)`).argParser<string[] | undefined>((value, all = []) => [
    ...all,
    value,
  ]);
}

export function output(...formats: string[]): Option {
  return new Option('-o, --output <format>', 'what to print').choices(['table', 'json', ...formats]).default('table');
}

const group = (heading: string, options: Option[]): Option[] => options.map((option) => option.helpGroup(heading));

export const redisOptions = (): Option[] =>
  group('Redis:', [
    setting('--redis <url>', 'redis://[user:password@]host:6379, rediss:// or redis+cluster://').makeOptionMandatory(),
    setting('--prefix <prefix>', 'of every key (default: {moonsieve})'),
  ]);

export const clusterOptions = (): Option[] =>
  group('Cluster access:', [
    setting('--kubeconfig <file>', 'default: $KUBECONFIG, ~/.kube/config, or the credentials of the Pod'),
    setting('--management-context <name>', 'the context whose Secrets hold the kubeconfigs of managed clusters'),
    setting('--trust-secret-kubeconfigs', 'let a kubeconfig from a Secret run plugins and read local files'),
    setting('--request-timeout <duration>', 'for each request to a cluster'),
    setting('--credential-timeout <duration>', 'for a credential plugin'),
  ]);

export const scriptBytesOption = (): Option =>
  setting('--script-bytes <n>', `size of a script (default: ${DEFAULT_LIMITS.scriptBytes})`);

export const limitOptions = (): Option[] =>
  group('Limits of a policy:', [
    setting(
      '--object-time <duration>',
      `processor time on one object (default: ${DEFAULT_LIMITS.objectTimeMs / 1000}s)`,
    ),
    setting(
      '--aggregate-time <duration>',
      `processor time on all objects at once (default: ${DEFAULT_LIMITS.aggregateTimeMs / 1000}s)`,
    ),
    setting('--aggregate-input-mb <n>', `size of those objects (default: ${DEFAULT_LIMITS.aggregateInputMb})`),
    setting('--memory-mb <n>', `memory of a script (default: ${DEFAULT_LIMITS.memoryMb})`),
    scriptBytesOption(),
    setting('--max-matches <n>', `matches on one cluster (default: ${DEFAULT_LIMITS.matches})`),
  ]);

export const fileOptions = (): Option[] => [
  repeated('--exclude <glob>', "files and folders of --from to leave out, such as 'test/**' or '*.draft.yaml'"),
  new Option('--allow-empty', 'accept a --from that holds no objects'),
];

export const kindOption = (): Option =>
  new Option('--kind <type>', 'what a .lua file selects, such as v1/Pod or apps/v1/Deployment');

export const timeoutOption = (): Option =>
  new Option('--timeout <duration>', 'how long to wait for workers (default: 5m)');

export const oneCluster = (description: string): Option =>
  new Option('--cluster <name>', description).argParser<string[] | undefined>((name, earlier) => {
    if (earlier) throw new InvalidArgumentError('Give only one cluster.');
    return [name];
  });

export const keyFileOption = (): Option =>
  new Option('--key-file <file>', 'holds the key for Secret values; default: the key in $MOONSIEVE_SNAPSHOT_KEY');

export const secretKeyFileOption = (): Option =>
  setting('--secret-key-file <file>', "holds the key that encrypts a definition with a Secret's values in Redis");

export const fieldValidationOption = (): Option =>
  new Option(
    '--field-validation <mode>',
    'strict (the default) refuses a write with an unknown field, and warn drops the field',
  ).choices(['strict', 'warn']);
