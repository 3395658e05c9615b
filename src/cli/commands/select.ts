import { z } from 'zod';
import { mapConcurrently } from '../../async/concurrency.ts';
import type { Engine } from '../../engine/engine.ts';
import { formatClusterId, parseClusterId } from '../../model/cluster.ts';
import { type Definition, definitionId } from '../../model/definition.ts';
import { applyExceptions } from '../../model/exception.ts';
import { groupBy } from '../../model/group-by.ts';
import type { Result } from '../../model/result.ts';
import type { Source } from '../../model/source.ts';
import { formatExplanations } from '../../report/explanations.ts';
import { formatDefinitionName, formatResultTitle } from '../../report/results.ts';
import type { Explanation } from '../../tester/explain/explanation.ts';
import type { ExplainTarget } from '../../tester/object-lookup.ts';
import { CLUSTER_ACCESS_FLAGS } from '../clusters.ts';
import { defineCommand, type FlagSet, type FlagValues } from '../command.ts';
import { splitExceptions, warnOfExpiredExceptions, warnOfUnusedExceptions } from '../exceptions.ts';
import { KIND_FLAG, LUA_PATH_FLAG, NOW_FLAG, PARAM_FLAG } from '../flags.ts';
import { LIMIT_FLAGS, readPolicies, refuseSharedStdin, withEngine } from '../policies.ts';
import { getExitCode, printResults, RESULT_OUTPUT_FLAG } from '../results.ts';
import {
  type ChosenClusters,
  CLUSTERS_AT_ONCE,
  checkSourceFlags,
  createProgressCounter,
  FILES_CLUSTER,
  openSourceFiles,
  printFileWarnings,
  SOURCE_FLAGS,
  withChosenClusters,
} from '../sources.ts';
import { printJson, printLines, printScriptOutput, showProgress, warn } from '../terminal.ts';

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
  ...SOURCE_FLAGS,
  '--explain <[namespace/]name>': { help: 'show why this object does or does not match', type: objectNameSchema },
  ...PARAM_FLAG,
  ...LUA_PATH_FLAG,
  ...KIND_FLAG,
  ...NOW_FLAG,
  ...RESULT_OUTPUT_FLAG,
  ...CLUSTER_ACCESS_FLAGS,
  ...LIMIT_FLAGS,
} satisfies FlagSet;

type SelectFlags = FlagValues<typeof FLAGS>;

export const selectCommand = defineCommand({
  usage: 'select <file...>',
  summary: 'Run policies or packs once, on files or on live clusters, without Redis',
  flags: FLAGS,
  examples: [
    'moonsieve select policy.yaml --from manifests/',
    'kubectl get pods -A -o json | moonsieve select policy.yaml --from -',
    'moonsieve select policies/ --cluster prod-1 --cluster prod-2 -o json',
    "moonsieve select recommended exceptions.yaml --cluster 'prod-*'",
    'moonsieve select crash-looping-pods --explain shop/web-1',
  ],
  async run([paths], flags) {
    checkSourceFlags(flags);
    refuseSharedStdin(paths, flags.from);
    return withEngine(flags, async (engine) => {
      engine.warm();
      const { requireLocalRun } = await import('../../engine/action-preview.ts');
      const { policies, exceptions } = splitExceptions((await readPolicies(paths, flags)).map(requireLocalRun));
      const { explain, now = new Date(), from } = flags;
      warnOfExpiredExceptions(exceptions, now);
      const files = from && (await openSourceFiles(from, flags));
      const runOnSources = <T>(evaluate: Evaluate<T>): Promise<T[]> => {
        const withExceptions = addExceptions(evaluate, exceptions, now);
        return files ? withExceptions(FILES_CLUSTER, policies, files) : runOnClusters(policies, flags, withExceptions);
      };
      if (explain) {
        if (files) printFileWarnings(files, policies);
        return reportExplanations(await runOnSources(createExplainer(engine, explain, now)), flags);
      }
      const results = await runOnSources(createEvaluator(engine, now));
      if (files) printFileWarnings(files, policies, results);
      else printClusterWarnings(results);
      warnOfUnusedExceptions(exceptions, policies, results, now);
      return reportResults(results, policies, flags);
    });
  },
});

/** Runs definitions on the objects of one cluster, and returns one answer for each definition. */
type Evaluate<T> = (cluster: string, definitions: Definition[], source: Source) => Promise<T[]>;

function addExceptions<T>(evaluate: Evaluate<T>, exceptions: readonly Definition[], now: Date): Evaluate<T> {
  return (cluster, definitions, source) => {
    const applied = definitions.map((definition) => applyExceptions(definition, exceptions, cluster, now.getTime()));
    return evaluate(cluster, applied, source);
  };
}

function createEvaluator(engine: Engine, now: Date): Evaluate<Result> {
  const onProgress = createProgressCounter();
  return async (cluster, definitions, source) => {
    const names = definitions.map(formatDefinitionName);
    const evaluations = await engine.evaluate(definitions, parseClusterId(cluster), source, {
      now,
      onProgress,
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

/** Returns the clusters that the flags name, or else those that the definition names, or else the current context. */
function chooseClusters(definition: Definition, chosen: ChosenClusters): string[] {
  const named = chosen.named ?? definition.clusters ?? [];
  if (named.length > 0) return [...new Set(named)];
  const currentContext = chosen.requireCurrent();
  if (definition.clusterSelector) {
    warn(`${formatDefinitionName(definition)}: select has no registry for clusterSelector, and uses ${currentContext}`);
  }
  return [currentContext];
}

/** Returns the answers in the order of the definitions, and for each of those in the order of its clusters. */
function runOnClusters<T>(definitions: Definition[], flags: SelectFlags, evaluate: Evaluate<T>): Promise<T[]> {
  return withChosenClusters(flags, async (chosen) => {
    const targets = definitions.flatMap((definition) =>
      chooseClusters(definition, chosen).map((cluster) => ({ definition, cluster })),
    );
    const answers = new Map<(typeof targets)[number], T | undefined>();
    // Definitions that read one cluster as the same user are run together, so that they share their lists.
    const batches = groupBy(targets, ({ definition, cluster }) => `${cluster}\0${definition.impersonate ?? ''}`);
    await mapConcurrently([...batches.values()], CLUSTERS_AT_ONCE, async (batch) => {
      const [{ cluster, definition }] = batch;
      showProgress(`Reading ${cluster}`);
      const source = chosen.clusters.connect(parseClusterId(cluster), definition.impersonate);
      const found = await evaluate(
        cluster,
        batch.map((target) => target.definition),
        source,
      );
      for (const [index, target] of batch.entries()) answers.set(target, found[index]);
    });
    return targets.flatMap((target) => answers.get(target) ?? []);
  });
}

/** Policies that read the same objects share most of their warnings, so each is said once for a cluster. */
function printClusterWarnings(results: readonly Result[]): void {
  const warnings = results.flatMap((result) => (result.warnings ?? []).map((warning) => ({ result, warning })));
  for (const group of groupBy(warnings, (it) => `${formatClusterId(it.result.cluster)}\0${it.warning}`).values()) {
    const [{ result, warning }] = group;
    const others = `${group.length} policies on ${formatClusterId(result.cluster)}`;
    warn(`${group.length > 1 ? others : formatResultTitle(result)}: ${warning}`);
  }
}

/** The warnings have gone to stderr, so the table leaves them out. */
function reportResults(results: readonly Result[], policies: readonly Definition[], flags: SelectFlags): number {
  const shown = flags.output === 'table' ? results.map((result) => ({ ...result, warnings: undefined })) : results;
  const byId = new Map(policies.map((policy) => [definitionId(policy), policy]));
  printResults(shown, flags.output, 'details', { policies: byId, showTotals: true });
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
