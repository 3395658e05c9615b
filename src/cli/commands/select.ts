import { z } from 'zod';
import { mapConcurrently } from '../../async/concurrency.ts';
import type { Engine } from '../../engine/engine.ts';
import { clusterIdSchema, parseClusterId } from '../../model/cluster.ts';
import type { Definition } from '../../model/definition.ts';
import { MoonsieveError } from '../../model/errors.ts';
import { groupBy } from '../../model/group-by.ts';
import type { Result } from '../../model/result.ts';
import type { Source } from '../../model/source.ts';
import { describeTypes } from '../../model/type-match.ts';
import { formatExplanations } from '../../report/explanations.ts';
import { formatDefinitionName, formatResultTitle } from '../../report/results.ts';
import type { Explanation } from '../../tester/explain/explanation.ts';
import type { ExplainTarget } from '../../tester/object-lookup.ts';
import { CLUSTER_ACCESS_FLAGS, openClusters } from '../clusters.ts';
import { defineCommand, type FlagSet, type FlagValues } from '../command.ts';
import { FILE_FLAGS, KIND_FLAG, LUA_PATH_FLAG, NOW_FLAG, PARAM_FLAG, textSchema } from '../flags.ts';
import { LIMIT_FLAGS, readPolicies, refuseSharedStdin, withEngine } from '../policies.ts';
import { getExitCode, printResults, RESULT_OUTPUT_FLAG } from '../results.ts';
import { closeOnStopSignal } from '../signals.ts';
import { printJson, printLines, printScriptOutput, showProgress, warn } from '../terminal.ts';

/** A result from `--from` has this as the name of its cluster. */
const FILES_CLUSTER = 'files';
const CLUSTERS_AT_ONCE = 16;

const objectNameSchema = z
  .string()
  .regex(
    /^(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?\/)?[^/]+$/,
    'must be NAMESPACE/NAME, or NAME for an object without a namespace',
  )
  .transform((value): ExplainTarget => {
    const [name = '', namespace] = value.split('/').reverse();
    return { namespace, name };
  });

const FLAGS = {
  '--from <path>': {
    help: 'manifests, a kubectl dump, a folder, or - for stdin',
    type: z.array(textSchema),
    conflicts: 'cluster',
  },
  '--cluster <name>': {
    help: "a kubeconfig context; default: the policy's clusters, or the current context",
    type: z.array(clusterIdSchema),
  },
  ...FILE_FLAGS,
  '--explain <[namespace/]name>': { help: 'show why this object does or does not match', type: objectNameSchema },
  ...PARAM_FLAG,
  ...LUA_PATH_FLAG,
  ...KIND_FLAG,
  ...NOW_FLAG,
  '--kubernetes-version <version>': {
    help: 'of the cluster that --from stands for, for a Classifier',
    type: textSchema,
  },
  ...RESULT_OUTPUT_FLAG,
  ...CLUSTER_ACCESS_FLAGS,
  ...LIMIT_FLAGS,
} satisfies FlagSet;

type SelectFlags = FlagValues<typeof FLAGS>;

export const selectCommand = defineCommand({
  usage: 'select <file...>',
  summary: 'Run policies once, on files or on live clusters, without Redis',
  flags: FLAGS,
  examples: [
    'moonsieve select policy.yaml --from manifests/',
    'kubectl get pods -A -o json | moonsieve select policy.yaml --from -',
    'moonsieve select policies/ --cluster prod-1 --cluster prod-2 -o json',
    'moonsieve select crash-looping-pods --explain shop/web-1',
  ],
  async run([files], flags) {
    if (!flags.from && (flags.exclude || flags.allowEmpty)) {
      throw new MoonsieveError(
        'Invalid',
        `--${flags.exclude ? 'exclude' : 'allow-empty'} is about files, and needs --from`,
      );
    }
    refuseSharedStdin(files, flags.from);
    return withEngine(flags, async (engine) => {
      engine.warm();
      const { requireLocalRun } = await import('../../engine/action-preview.ts');
      const definitions = (await readPolicies(files, flags)).map(requireLocalRun);
      const { explain, now = new Date(), from } = flags;
      const runOnSources = <T>(evaluate: Evaluate<T>): Promise<T[]> =>
        from ? runOnFiles(definitions, from, flags, evaluate) : runOnClusters(definitions, flags, evaluate);
      if (explain) return reportExplanations(await runOnSources(createExplainer(engine, explain, now)), flags);
      return reportResults(await runOnSources(createEvaluator(engine, now)), flags);
    });
  },
});

/** Runs definitions on the objects of one cluster, and returns one answer for each definition. */
type Evaluate<T> = (cluster: string, definitions: Definition[], source: Source) => Promise<T[]>;

function createEvaluator(engine: Engine, now: Date): Evaluate<Result> {
  let objects = 0;
  return async (cluster, definitions, source) => {
    const names = definitions.map(formatDefinitionName);
    const evaluations = await engine.evaluate(definitions, parseClusterId(cluster), source, {
      now,
      onProgress(count) {
        objects += count;
        showProgress(`${objects} objects read`);
      },
      onPrint: (index, text) => printScriptOutput(names[index] ?? '', text),
    });
    return evaluations.map((evaluation) => evaluation.toResult());
  };
}

function createExplainer(engine: Engine, target: ExplainTarget, now: Date): Evaluate<Explanation> {
  return async (cluster, definitions, source) => {
    const { explain } = await import('../../tester/explain/explanation.ts');
    return mapConcurrently(definitions, 1, (definition) => {
      const onPrint = (text: string): void => printScriptOutput(formatDefinitionName(definition), text);
      return explain({ engine, definition, source, target, now, onPrint }, parseClusterId(cluster));
    });
  };
}

async function runOnFiles<T>(
  definitions: Definition[],
  paths: string[],
  { exclude, allowEmpty, kubernetesVersion: serverVersion }: SelectFlags,
  evaluate: Evaluate<T>,
): Promise<T[]> {
  const { openFiles } = await import('../../files/source.ts');
  const source = await openFiles(paths, { exclude, allowEmpty, serverVersion });
  const absent = source.findAbsentTypes(definitions.map(({ spec }) => spec));
  if (absent.length > 0) warn(`the files hold no ${describeTypes(absent)}`);
  return evaluate(FILES_CLUSTER, definitions, source);
}

/** Returns the clusters of `--cluster`, or else those that the definition names, or else the current context. */
function chooseClusters(definition: Definition, flags: SelectFlags, currentContext: string | undefined): string[] {
  const named = flags.cluster ?? definition.clusters ?? [];
  if (named.length > 0) return [...new Set(named)];
  if (!currentContext) throw new MoonsieveError('NoTarget', 'no current kubeconfig context: add --cluster or --from');
  if (definition.clusterSelector) {
    warn(`${formatDefinitionName(definition)}: select has no registry for clusterSelector, and uses ${currentContext}`);
  }
  return [currentContext];
}

/** Returns the answers in the order of the definitions, and for each of those in the order of its clusters. */
async function runOnClusters<T>(definitions: Definition[], flags: SelectFlags, evaluate: Evaluate<T>): Promise<T[]> {
  const clusters = await openClusters(flags);
  closeOnStopSignal(clusters);
  try {
    const { current } = await clusters.listContexts();
    const targets = definitions.flatMap((definition) =>
      chooseClusters(definition, flags, current).map((cluster) => ({ definition, cluster })),
    );
    const answers = new Map<(typeof targets)[number], T | undefined>();
    // Definitions that read one cluster as the same user are run together, so that they share their lists.
    const batches = groupBy(targets, ({ definition, cluster }) => `${cluster}\0${definition.impersonate ?? ''}`);
    await mapConcurrently([...batches.values()], CLUSTERS_AT_ONCE, async (batch) => {
      const [{ cluster, definition }] = batch;
      showProgress(`Reading ${cluster}`);
      const source = clusters.connect(parseClusterId(cluster), definition.impersonate);
      const found = await evaluate(
        cluster,
        batch.map((target) => target.definition),
        source,
      );
      for (const [index, target] of batch.entries()) answers.set(target, found[index]);
    });
    return targets.flatMap((target) => answers.get(target) ?? []);
  } finally {
    clusters.close();
  }
}

/** Policies that read the same files share most of their warnings, so each goes to stderr once, and not into the table. */
function reportResults(results: readonly Result[], { from, output }: SelectFlags): number {
  const warnings = results.flatMap((result) => (result.warnings ?? []).map((warning) => ({ result, warning })));
  for (const [warning, group] of groupBy(warnings, (it) => it.warning)) {
    if (from) warn(warning);
    else for (const { result } of group) warn(`${formatResultTitle(result)}: ${warning}`);
  }
  const shown = output === 'table' ? results.map((result) => ({ ...result, warnings: undefined })) : results;
  printResults(shown, output, 'details');
  return getExitCode(results);
}

/** Returns the exit code, which is 1 if something failed or if the object was found nowhere. */
function reportExplanations(explanations: readonly Explanation[], { output }: SelectFlags): number {
  if (output === 'json') printJson({ explanations });
  else printLines(formatExplanations(explanations));
  const objects = explanations.flatMap((it) => it.objects ?? []);
  const failed = explanations.some(({ reason }) => reason) || objects.some((it) => it.error ?? it.aggregate?.error);
  return failed || objects.length === 0 ? 1 : 0;
}
