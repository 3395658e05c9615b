import { z } from 'zod';
import { mapConcurrently } from '../../async/concurrency.ts';
import type { Engine } from '../../engine/engine.ts';
import type { FileSource } from '../../files/source.ts';
import { formatClusterId, parseClusterId } from '../../model/cluster.ts';
import { type Definition, definitionId } from '../../model/definition.ts';
import { MoonsieveError } from '../../model/errors.ts';
import { applyExceptions } from '../../model/exception.ts';
import { groupBy } from '../../model/group-by.ts';
import type { Result } from '../../model/result.ts';
import type { Source } from '../../model/source.ts';
import { type BaselineResult, compareWithBaseline, type LocateManifests } from '../../report/baseline.ts';
import { formatExplanations } from '../../report/explanations.ts';
import { formatVerdict, getGateExitCode } from '../../report/gate.ts';
import { formatDefinitionName, formatResultTitle, type ReportedResult } from '../../report/results.ts';
import { SELECT_FORMATS, type SelectContext } from '../../report/select-formats.ts';
import type { Explanation } from '../../tester/explain/explanation.ts';
import type { ExplainTarget } from '../../tester/object-lookup.ts';
import { CLUSTER_ACCESS_FLAGS } from '../clusters.ts';
import { defineCommand, type FlagSet, type FlagValues } from '../command.ts';
import { splitExceptions, warnOfExpiredExceptions, warnOfUnusedExceptions } from '../exceptions.ts';
import { KIND_FLAG, LUA_PATH_FLAG, NOW_FLAG, PARAM_FLAG } from '../flags.ts';
import { GATE_FLAGS, loadBaseline } from '../gate.ts';
import { readPackageInfo } from '../package-info.ts';
import { LIMIT_FLAGS, readPolicies, refuseSharedStdin, withEngine } from '../policies.ts';
import { ReadProgress } from '../progress.ts';
import { declareOutputFlag, getExitCode } from '../results.ts';
import {
  type ChosenClusters,
  CLUSTERS_AT_ONCE,
  checkSourceFlags,
  FILES_CLUSTER,
  openSourceFiles,
  printFileWarnings,
  SOURCE_FLAGS,
  withChosenClusters,
} from '../sources.ts';
import { flushStdout } from '../stdout.ts';
import { printJson, printLines, printNote, printScriptOutput, printText, warn } from '../terminal.ts';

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
  ...declareOutputFlag(SELECT_FORMATS),
  ...GATE_FLAGS,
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
    'moonsieve select recommended --from deploy/ --fail-on high --baseline baseline.json -o sarif',
    'moonsieve select crash-looping-pods --explain shop/web-1',
  ],
  async run([paths], flags) {
    checkSourceFlags(flags);
    refuseSharedStdin(paths, flags.from);
    if (flags.explain && flags.output !== 'table' && flags.output !== 'json') {
      throw new MoonsieveError(
        'Invalid',
        `--explain prints a table or JSON, and cannot be used with -o ${flags.output}`,
      );
    }
    const inputs = [...paths, ...(flags.from ?? [])];
    const baseline = flags.baseline ? await loadBaseline(flags.baseline, inputs) : undefined;
    return withEngine(flags, async (engine) => {
      engine.warm();
      const { requireLocalRun } = await import('../../engine/action-preview.ts');
      const { policies, exceptions } = splitExceptions((await readPolicies(paths, flags)).map(requireLocalRun));
      const { explain, now = new Date(), from } = flags;
      warnOfExpiredExceptions(exceptions, now);
      const files = from && (await openSourceFiles(from, flags));
      const progress = new ReadProgress();
      const runOnSources = <T>(evaluate: Evaluate<T>): Promise<T[]> => {
        const withExceptions = addExceptions(evaluate, exceptions, now);
        return files
          ? withExceptions(FILES_CLUSTER, policies, files)
          : runOnClusters(policies, flags, progress, withExceptions);
      };
      if (explain) {
        if (files) printFileWarnings(files, policies);
        return reportExplanations(await runOnSources(createExplainer(engine, explain, now)), flags);
      }
      const results = await runOnSources(createEvaluator(engine, now, progress));
      if (files) printFileWarnings(files, policies, results);
      else printClusterWarnings(results);
      warnOfUnusedExceptions(exceptions, policies, results, now);
      const placed = files ? results.map((result) => addCopies(result, files)) : results;
      return reportResults(placed, policies, baseline, files?.locateManifests ?? (() => []), flags);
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

function createEvaluator(engine: Engine, now: Date, progress: ReadProgress): Evaluate<Result> {
  return async (cluster, definitions, source) => {
    const names = definitions.map(formatDefinitionName);
    const evaluations = await engine.evaluate(definitions, parseClusterId(cluster), source, {
      now,
      onProgress: progress.addObjects,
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
function runOnClusters<T>(
  definitions: Definition[],
  flags: SelectFlags,
  progress: ReadProgress,
  evaluate: Evaluate<T>,
): Promise<T[]> {
  return withChosenClusters(flags, async (chosen) => {
    const targets = definitions.flatMap((definition) =>
      chooseClusters(definition, chosen).map((cluster) => ({ definition, cluster })),
    );
    const answers = new Map<(typeof targets)[number], T | undefined>();
    // Definitions that read one cluster as the same user are run together, so that they share their lists.
    const batches = groupBy(targets, ({ definition, cluster }) => `${cluster}\0${definition.impersonate ?? ''}`);
    const byCluster = groupBy(targets, ({ cluster }) => cluster);
    progress.startClusters(byCluster.size);
    await mapConcurrently([...batches.values()], CLUSTERS_AT_ONCE, async (batch) => {
      const [{ cluster, definition }] = batch;
      const source = chosen.clusters.connect(parseClusterId(cluster), definition.impersonate);
      const found = await evaluate(
        cluster,
        batch.map((target) => target.definition),
        source,
      );
      for (const [index, target] of batch.entries()) answers.set(target, found[index]);
      if (byCluster.get(cluster)?.every((target) => answers.has(target))) progress.finishCluster();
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

function addCopies(result: Result, { locateCopies }: FileSource): ReportedResult {
  const matches = result.matches?.map((match) => {
    const copies = locateCopies(match);
    return copies ? { ...match, copies } : match;
  });
  return { ...result, matches };
}

/** Prints the report and then the gate's verdict, and returns the exit code. */
async function reportResults(
  found: readonly ReportedResult[],
  policies: readonly Definition[],
  baseline: readonly BaselineResult[] | undefined,
  locateManifests: LocateManifests,
  { output, failOn }: SelectFlags,
): Promise<number> {
  const { createPlaceResolver } = await import('../../files/repository.ts');
  const comparison = baseline && compareWithBaseline(found, baseline, locateManifests);
  const results = comparison?.results ?? found;
  const gate = { failOn, baseline: comparison };
  // The warnings have gone to stderr, so the table leaves them out.
  const shown = output === 'table' ? results.map((result) => ({ ...result, warnings: undefined })) : results;
  const context: SelectContext = {
    policies: new Map(policies.map((policy) => [definitionId(policy), policy])),
    showTotals: true,
    gate,
    version: readPackageInfo().version,
    locateManifests,
    resolvePlace: createPlaceResolver(),
    onWarning: warn,
  };
  printText(SELECT_FORMATS[output].format(shown, 'details', context));
  // In a log that merges stdout and stderr, the verdict must not land in the middle of a long report.
  await flushStdout();
  for (const line of formatVerdict(results, gate)) printNote(line);
  return getExitCode(results) || getGateExitCode(results, gate);
}

/** Returns the exit code, which is 1 if something failed or if the object was found nowhere. */
function reportExplanations(explanations: readonly Explanation[], { output }: SelectFlags): number {
  if (output === 'json') printJson({ explanations });
  else printLines(formatExplanations(explanations));
  const objects = explanations.flatMap((it) => it.objects ?? []);
  const failed = explanations.some(({ reason }) => reason) || objects.some((it) => it.error ?? it.aggregate?.error);
  return failed || objects.length === 0 ? 1 : 0;
}
