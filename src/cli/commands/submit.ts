import { z } from 'zod';
import type { Client, DroppedTargets } from '../../client/index.ts';
import { formatClusterId } from '../../model/cluster.ts';
import { definitionId } from '../../model/definition.ts';
import { MoonsieveError } from '../../model/errors.ts';
import { formatExceptionName, listExceptions } from '../../model/exception.ts';
import { groupBy } from '../../model/group-by.ts';
import type { DryRunResult } from '../../model/plan.ts';
import { describeExceptionState } from '../../report/exception-status.ts';
import { formatDefinitionName, type ReportedResult } from '../../report/results.ts';
import { addClusterSelector, CLUSTER_SELECTOR_FLAG } from '../cluster-selector.ts';
import { defineCommand, type FlagSet, type FlagValues } from '../command.ts';
import { explainWaiting } from '../diagnosis.ts';
import { FIELD_VALIDATION_FLAG, KIND_FLAG, LUA_PATH_FLAG, PARAM_FLAG, switchSchema } from '../flags.ts';
import { EXTRA_TARGETS_FLAG, REDIS_FLAGS, TIMEOUT_FLAG, toWaitOptions, withClient } from '../fleet.ts';
import { readSecretKey, SECRET_KEY_FLAG } from '../keys.ts';
import { type FleetPolicy, readFleetPolicies, SCRIPT_BYTES_FLAG } from '../policies.ts';
import {
  acceptsSummaries,
  getExitCode,
  printResults,
  RESULT_OUTPUT_FLAG,
  readTimeForAges,
  toReportedResults,
} from '../results.ts';
import { describeScheduledEdits } from '../scheduled-edits.ts';
import { guardSharedPolicies } from '../shared-policies.ts';
import { printNote, warn } from '../terminal.ts';

const FLAGS = {
  ...EXTRA_TARGETS_FLAG,
  ...CLUSTER_SELECTOR_FLAG,
  '--wait': { help: 'return when each has succeeded or first failed on every target', type: switchSchema },
  '--as-action': { help: 'carry out each Cleaner: delete or transform what it matches', type: switchSchema },
  '--once': { help: "with --as-action: run it now and only once, whatever the Cleaner's schedule", type: switchSchema },
  '--scheduled': { help: "with --as-action: run it on the Cleaner's schedule", type: switchSchema, conflicts: 'once' },
  ...FIELD_VALIDATION_FLAG,
  ...SECRET_KEY_FLAG,
  '--dry-run': {
    help: 'store and write nothing: print what would be written, as checked by the server',
    type: switchSchema,
  },
  '--plan <file>': {
    help: 'write only to the objects in this output of --dry-run -o json that still match',
    type: z.string().min(1, 'cannot be empty'),
  },
  ...TIMEOUT_FLAG,
  ...PARAM_FLAG,
  ...LUA_PATH_FLAG,
  ...KIND_FLAG,
  ...SCRIPT_BYTES_FLAG,
  ...RESULT_OUTPUT_FLAG,
  ...REDIS_FLAGS,
} satisfies FlagSet;

type SubmitFlags = FlagValues<typeof FLAGS>;

export const submitCommand = defineCommand({
  usage: 'submit <file|policy|pack...>',
  summary: 'Store definitions, for workers to run now and on their interval',
  flags: FLAGS,
  examples: [
    'moonsieve submit policy.yaml --redis redis://127.0.0.1:6379 --cluster prod-1 --wait',
    'moonsieve submit recommended --cluster-selector env=prod',
    'moonsieve submit clean-up.yaml --cluster prod-1 --dry-run -o json > plan.json',
    'moonsieve submit clean-up.yaml --cluster prod-1 --plan plan.json --wait',
  ],
  async run([files], flags) {
    checkActionFlags(flags);
    const plan = await readPlan(files, flags);
    const secretKey = await readSecretKey(flags);
    const policies = addClusterSelector(await readFleetPolicies(files, flags), flags);
    return withClient({ ...flags, secretKey }, async (client) => {
      const results = await submitPolicies(client, files, policies, plan, flags);
      await warnOfMissingTargets(policies, results, flags);
      warnOfUnconfinedExceptions(policies, flags);
      const hasRun = flags.wait || flags.dryRun;
      const now = await readTimeForAges(client, results);
      printResults(results, flags.output, hasRun ? 'details' : 'overview', { now });
      if (!flags.dryRun) await reportExceptions(client, policies);
      if (hasRun) return getExitCode(results);
      reportSchedules(policies);
      await explainWaiting(client, results);
      // The command has not waited, so a result that failed or is overdue is that of an earlier run.
      return 0;
    });
  },
});

function checkActionFlags({ asAction, once, scheduled }: SubmitFlags): void {
  if (!asAction && (once || scheduled)) {
    throw new MoonsieveError(
      'Invalid',
      `--${once ? 'once' : 'scheduled'} says when a Cleaner writes, and needs --as-action`,
    );
  }
  if (!asAction || once || scheduled) return;
  const advice = "add --scheduled to keep each Cleaner's schedule, or --once to ignore it and write at once";
  throw new MoonsieveError('Invalid', `--as-action does not say when to write: ${advice}`);
}

async function readPlan(files: string[], { plan }: SubmitFlags): Promise<DryRunResult[] | undefined> {
  if (plan === undefined) return undefined;
  if (plan === '-' && files.includes('-')) {
    throw new MoonsieveError('Invalid', 'stdin can hold the definitions or the plan, but not both');
  }
  const { readPlanFile } = await import('../../files/plan.ts');
  return readPlanFile(plan);
}

/** Submits the policies, and reads their matches only if the output will list some. */
async function submitPolicies(
  client: Client,
  paths: string[],
  policies: FleetPolicy[],
  plan: DryRunResult[] | undefined,
  flags: SubmitFlags,
): Promise<ReportedResult[]> {
  const { cluster: clusters, wait, dryRun, output } = flags;
  const summaries = !wait && !dryRun && acceptsSummaries(output);
  const documents = policies.map(({ document }) => document);
  const ids = policies.map(({ definition }) => definitionId(definition));
  const dropping = { checkDropped: await guardSharedPolicies(client, paths, ids), onDropped: warnOfDroppedTargets };
  const options = { clusters, wait, dryRun, plan, summaries, ...dropping, ...toWaitOptions(flags) };
  const edits = await describeScheduledEdits(client, policies);
  const results = await client.submit(documents, options);
  for (const edit of edits) warn(edit);
  return toReportedResults(results);
}

function warnOfDroppedTargets(dropped: DroppedTargets[]): void {
  for (const [clusters, group] of groupBy(dropped, (it) => it.clusters.map(formatClusterId).join(', '))) {
    const names = group.map(formatDefinitionName).join(', ');
    warn(`this submit replaces the earlier targets, and so takes these off ${clusters}: ${names}`);
  }
}

async function warnOfMissingTargets(
  policies: FleetPolicy[],
  results: ReportedResult[],
  { dryRun }: SubmitFlags,
): Promise<void> {
  const { getKind } = await import('../../kinds/registry.ts');
  const targeted = new Set(results.map(definitionId));
  for (const { definition } of policies) {
    if (definition.exception || targeted.has(definitionId(definition))) continue;
    const stored = `${formatDefinitionName(definition)} ${dryRun ? 'would be' : 'is'} stored`;
    const outlook = getKind(definition).pinsTargets(definition.document)
      ? ', so it will not run: submit it again when one does'
      : ' yet';
    warn(`${stored}, but has no target: its clusterSelector matches no registered cluster${outlook}`);
  }
}

/** With only Exceptions to submit, a flag for targets can only have been meant to confine them, which it does not. */
function warnOfUnconfinedExceptions(policies: FleetPolicy[], { cluster = [], clusterSelector }: SubmitFlags): void {
  const exceptions = listExceptions(policies.map(({ definition }) => definition));
  if ((cluster.length === 0 && clusterSelector === undefined) || exceptions.length < policies.length) return;
  for (const it of exceptions.filter(({ exception }) => !exception.clusters)) {
    warn(`${formatDefinitionName(it)} applies on every cluster, whatever the flags say: set its spec.clusters`);
  }
}

/** A submit of any other Action writes at once, so this says that a scheduled one does not. */
function reportSchedules(policies: FleetPolicy[]): void {
  for (const { definition } of policies) {
    if (!definition.schedule) continue;
    const { cron, timeZone, everyMs, suspend } = definition.schedule;
    const id = definitionId(definition);
    const outlook = suspend
      ? 'It is suspended, and has no next run'
      : `It runs at "${cron}"${everyMs ? '' : ` in ${timeZone}`}, and \`moonsieve status ${id}\` shows its next run`;
    printNote(`${id} is stored, and nothing is written now. ${outlook}.`);
  }
}

/** An Exception has no result of its own, so this says that it is stored, and whether it is known to cover nothing. */
async function reportExceptions(client: Client, policies: FleetPolicy[]): Promise<void> {
  const names = new Set(listExceptions(policies.map(({ definition }) => definition)).map(formatExceptionName));
  if (names.size === 0) return;
  for (const exception of await client.exceptions()) {
    if (!names.has(formatExceptionName(exception))) continue;
    printNote(`Exception ${formatExceptionName(exception)} is stored.`);
    if (exception.state === 'Unused' || exception.state === 'Expired') warn(describeExceptionState(exception));
  }
}
