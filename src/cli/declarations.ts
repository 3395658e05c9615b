import { Option } from 'commander';
import type { Run } from './flags.ts';
import {
  clusterOptions,
  fieldValidationOption,
  fileOptions,
  keyFileOption,
  kindOption,
  limitOptions,
  oneCluster,
  output,
  redisOptions,
  repeated,
  scriptBytesOption,
  secretKeyFileOption,
  setting,
  timeoutOption,
} from './options.ts';

export interface Declaration {
  /** The name and the arguments. */
  usage: string;
  summary: string;
  options: Option[];
  examples: string[];
  load: () => Promise<Run>;
}

export const localCommands = (): Declaration[] => [
  {
    usage: 'select <file...>',
    summary: 'Run policies once, on files or on live clusters, without Redis',
    options: [
      repeated('--from <path>', 'manifests, a kubectl dump, a folder, or - for stdin').conflicts('cluster'),
      repeated('--cluster <name>', "a kubeconfig context; default: the policy's clusters, or the current context"),
      ...fileOptions(),
      new Option('--explain <[namespace/]name>', 'show why this object does or does not match'),
      kindOption(),
      new Option('--now <time>', "fix the scripts' clock, in RFC 3339"),
      new Option('--kubernetes-version <version>', 'of the cluster that --from stands for, for a Classifier'),
      output(),
      ...clusterOptions(),
      ...limitOptions(),
    ],
    examples: [
      'moonsieve select policy.yaml --from manifests/',
      'kubectl get pods -A -o json | moonsieve select policy.yaml --from -',
      'moonsieve select policies/ --cluster prod-1 --cluster prod-2 -o json',
      'moonsieve select crash-looping-pods --explain shop/web-1',
    ],
    load: async () => (await import('./commands/select.ts')).run,
  },
  {
    usage: 'test [path...]',
    summary: "Run policy tests: *.test.yaml, and Argo CD's, k8s-cleaner's and Sveltos' own layouts",
    options: [
      new Option('--filter <text>', 'run only the cases whose name or path contains this'),
      new Option('--watch', 'run again whenever a test, policy or fixture changes'),
      new Option('--coverage', 'show which Lua lines no case ran'),
      new Option('--lcov <file>', 'also write the coverage to this file'),
      new Option('--min-coverage <percent>', 'fail if less of the Lua lines ran'),
      output('junit'),
      ...limitOptions(),
    ],
    examples: [
      'moonsieve test',
      'moonsieve test policies/ --filter pending --watch',
      'moonsieve test resource_customizations/ -o junit > report.xml',
    ],
    load: async () => (await import('./commands/test.ts')).run,
  },
  {
    usage: 'check [path...]',
    summary: 'Find syntax errors, unknown globals and nil crashes in policies',
    options: [
      repeated('--from <path>', "objects to try them on; default: their tests' fixtures"),
      ...fileOptions(),
      kindOption(),
      new Option('--now <time>', "fix the scripts' clock, in RFC 3339"),
      output(),
      ...limitOptions(),
    ],
    examples: ['moonsieve check', 'kubectl get pods -A -o json | moonsieve check policy.yaml --from -'],
    load: async () => (await import('./commands/check.ts')).run,
  },
  {
    usage: 'init [folder]',
    summary: 'Write a policy, a test for it, and the set-up for an editor; no file is overwritten',
    options: [],
    examples: ['moonsieve init policies/'],
    load: async () => (await import('./commands/init.ts')).run,
  },
  {
    usage: 'capture <file> <object...>',
    summary: "Turn live objects, each [NAMESPACE/]NAME, into a fixture and a case of a policy's test file",
    options: [
      new Option('--cluster <name>', 'a kubeconfig context; default: the current one').argParser((name) => [name]),
      new Option('--name <text>', 'of the case'),
      kindOption(),
      ...clusterOptions(),
      ...limitOptions(),
    ],
    examples: [
      'moonsieve capture claims.test.yaml db/orders-1 --cluster prod-1',
      "moonsieve capture unused-config.yaml shop/web shop/web-config --name 'a mounted ConfigMap is in use'",
    ],
    load: async () => (await import('./commands/capture.ts')).run,
  },
];

export const fleetCommands = (): Declaration[] => [
  {
    usage: 'worker',
    summary: 'Run jobs from Redis until SIGTERM',
    options: [
      setting('--concurrency <n>', 'clusters to run at once (default: 8)'),
      setting('--allow-writes', 'run definitions that write; without it the worker only reads clusters'),
      setting(
        '--source-namespaces <a,b>',
        'of the management cluster, that SyncSets may take content from (default: none)',
      ),
      setting('--impersonate-users <a,b>', 'that Actions may act as; a final * matches any rest (default: none)'),
      setting('--impersonate-groups <a,b>', 'the same for their groups'),
      secretKeyFileOption(),
      setting('--write-concurrency <n>', 'clusters to write to at once (default: 4)'),
      setting('--processes <n>', 'sandbox processes'),
      setting('--listen <[host:]port>', 'serve /metrics, /healthz and /readyz; the default host is 127.0.0.1'),
      setting('--grace-period <duration>', 'for running jobs to finish after SIGTERM (default: 20s)'),
      setting('--lock-duration <duration>', "until a silent worker's jobs go to another (default: 10s)"),
      setting('--keep-events <n>', 'length of the change feed (default: 100000)'),
      setting('--keep-events-mb <n>', 'size of the change feed (default: 64)'),
      setting('--result-mb <n>', "JSON of one result's messages and collected objects (default: 32)"),
      setting('--keep-removed <duration>', 'until a Removed result is forgotten (default: 1h)'),
      setting('--log-level <level>', 'default: info').choices(['debug', 'info', 'warn', 'error']),
      ...redisOptions(),
      ...clusterOptions(),
      ...limitOptions(),
    ],
    examples: ['moonsieve worker --redis redis://127.0.0.1:6379 --kubeconfig fleet.yaml --listen 9464'],
    load: async () => (await import('./commands/worker.ts')).run,
  },
  {
    usage: 'controller',
    summary: "Run a cluster's Selection, SyncSet and Action resources, until SIGTERM",
    options: [
      setting('--namespace <name>', 'where it keeps a Lease for each Sync set (default: default)'),
      setting('--listen <[host:]port>', 'serve /healthz and /readyz; the default host is 127.0.0.1'),
      ...redisOptions(),
      ...clusterOptions().filter((option) => option.name() !== 'trust-secret-kubeconfigs'),
    ],
    examples: ['moonsieve controller --redis redis://127.0.0.1:6379 --management-context hub'],
    load: async () => (await import('./commands/controller.ts')).run,
  },
  {
    usage: 'submit <file...>',
    summary: 'Store definitions, for workers to run now and on their interval',
    options: [
      repeated('--cluster <name>', 'a cluster to add to their targets'),
      new Option('--wait', 'return when each has succeeded or first failed on every target'),
      new Option('--as-action', 'carry out each Cleaner: delete or transform what it matches'),
      new Option('--once', "with --as-action: run it now and only once, whatever the Cleaner's schedule"),
      new Option('--scheduled').conflicts('once').hideHelp(),
      fieldValidationOption(),
      secretKeyFileOption(),
      new Option('--dry-run', 'store and write nothing: print what would be written, as checked by the server'),
      timeoutOption(),
      kindOption(),
      scriptBytesOption(),
      output(),
      ...redisOptions(),
    ],
    examples: ['moonsieve submit policy.yaml --redis redis://127.0.0.1:6379 --cluster prod-1 --wait'],
    load: async () => (await import('./commands/submit.ts')).run,
  },
  {
    usage: 'diff <file...>',
    summary: 'Show which objects would enter or leave the match if this were submitted',
    options: [
      repeated('--cluster <name>', 'a cluster to add to their targets'),
      timeoutOption(),
      kindOption(),
      scriptBytesOption(),
      output(),
      ...redisOptions(),
    ],
    examples: ['moonsieve diff policy.yaml'],
    load: async () => (await import('./commands/diff.ts')).run,
  },
  {
    usage: 'status [name]',
    summary: 'Show the fleet, or the matches of one definition',
    options: [output(), ...redisOptions()],
    examples: ['moonsieve status', 'moonsieve status EventSource/big-claims -o json'],
    load: async () => (await import('./commands/status.ts')).run,
  },
  {
    usage: 'remove <name>',
    summary: 'Remove a definition, or take it off some clusters',
    options: [
      repeated('--cluster <name>', 'take it off this cluster only'),
      new Option('--forget', 'also erase the record that an Action ran, so that a submit runs it again'),
      new Option('--orphan', 'forget what it wrote to the clusters, and delete nothing'),
      new Option('--wait', 'return when every result is Removed, or has failed'),
      timeoutOption(),
      output(),
      ...redisOptions(),
    ],
    examples: ['moonsieve remove big-claims --wait'],
    load: async () => (await import('./commands/remove.ts')).run,
  },
  {
    usage: 'events',
    summary: 'Print the change feed',
    options: [
      new Option('--since <cursor>', 'start after this event (default: all that is retained)'),
      new Option('--follow', 'wait for new events'),
      output(),
      ...redisOptions(),
    ],
    examples: ['moonsieve events --follow -o json'],
    load: async () => (await import('./commands/events.ts')).run,
  },
  {
    usage: 'snapshot [file...]',
    summary: "Save the fleet's records to a file, with the objects that these selections match",
    options: [
      new Option('--out <file>', 'the snapshot, which is replaced whole or not at all').makeOptionMandatory(),
      new Option(
        '--force',
        'also replace a file that is no snapshot, or whose objects or definitions would all be gone',
      ),
      oneCluster('the cluster to select from'),
      keyFileOption(),
      kindOption(),
      ...redisOptions(),
      ...clusterOptions(),
      ...limitOptions(),
    ],
    examples: [
      'moonsieve snapshot --out fleet.json',
      'moonsieve snapshot shop.yaml --cluster prod-1 --key-file snapshot.key --out shop.json',
    ],
    load: async () => (await import('./commands/snapshot.ts')).run,
  },
  {
    usage: 'restore <snapshot>',
    summary: "Put a snapshot's records into Redis, and its objects into a cluster; nothing is deleted",
    options: [
      oneCluster("the cluster that takes the objects, and the old cluster's place in the records"),
      keyFileOption(),
      repeated('--map-namespace <old=new>', 'restore the objects of one namespace to another'),
      new Option('--update', 'also change what exists'),
      fieldValidationOption(),
      new Option('--dry-run', 'write nothing: print what would be written, as checked by the server'),
      ...redisOptions(),
      ...clusterOptions(),
    ],
    examples: [
      'moonsieve restore fleet.json --redis redis://new-redis:6379',
      'moonsieve restore shop.json --cluster prod-2 --key-file snapshot.key --dry-run',
    ],
    load: async () => (await import('./commands/restore.ts')).run,
  },
];

const relabelDryRunOption = (): Option =>
  new Option('--dry-run', 'change nothing: print which definitions the cluster would gain and lose');

export const clusterCommands = (): Declaration[] => [
  {
    usage: 'add <name...>',
    summary: 'Register clusters',
    options: [
      repeated('-l, --label <key=value>', 'for clusterSelector to match'),
      new Option('--replace', "replace a registered cluster's labels, even if it loses labels or Sync sets by that"),
      relabelDryRunOption(),
      ...redisOptions(),
    ],
    examples: [
      'moonsieve cluster add prod-1 --label env=prod --label region=eu',
      'moonsieve cluster add SveltosCluster:fleet/prod-2',
    ],
    load: async () => (await import('./commands/cluster.ts')).add,
  },
  {
    usage: 'label <name> <change...>',
    summary: 'Set labels of a cluster with KEY=VALUE, or remove them with KEY-, and keep its others',
    options: [relabelDryRunOption(), ...redisOptions()],
    examples: ['moonsieve cluster label prod-1 region=eu canary- --dry-run'],
    load: async () => (await import('./commands/cluster.ts')).label,
  },
  {
    usage: 'list',
    summary: 'Show the registered clusters',
    options: [output(), ...redisOptions()],
    examples: ['moonsieve cluster list -o json'],
    load: async () => (await import('./commands/cluster.ts')).list,
  },
  {
    usage: 'remove <name...>',
    summary: 'Forget clusters and their results; nothing on them is deleted',
    options: redisOptions(),
    examples: ['moonsieve cluster remove prod-1'],
    load: async () => (await import('./commands/cluster.ts')).remove,
  },
];
