import { z } from 'zod';
import { mapConcurrently } from '../../async/concurrency.ts';
import type { SelectOptions } from '../../engine/engine.ts';
import { formatClusterId, parseClusterId } from '../../model/cluster.ts';
import { hasReason, MoonsieveError } from '../../model/errors.ts';
import { namespaceSchema } from '../../model/field-schemas.ts';
import { selectorStringSchema } from '../../model/label-schemas.ts';
import type { QueryResult } from '../../model/query-result.ts';
import { escapeText } from '../../model/text.ts';
import { readType } from '../../model/type-match.ts';
import type { QueriedType, Query } from '../../query/query.ts';
import { IDENTITY_HEADINGS, QUERY_FORMATS, type QueryFormatName } from '../../report/query.ts';
import { formatFaults } from '../../report/result-details.ts';
import { CLUSTER_ACCESS_FLAGS } from '../clusters.ts';
import { defineCommand, type FlagSet, type FlagValues } from '../command.ts';
import { NOW_FLAG, switchSchema, textSchema } from '../flags.ts';
import { LIMIT_FLAGS, withEngine } from '../policies.ts';
import { ReadProgress } from '../progress.ts';
import { getExitCode } from '../results.ts';
import {
  CLUSTERS_AT_ONCE,
  checkSourceFlags,
  FILES_CLUSTER,
  openSourceFiles,
  printFileWarnings,
  SOURCE_FLAGS,
  withChosenClusters,
} from '../sources.ts';
import { printError, printScriptOutput, printText, warn } from '../terminal.ts';

const columnSchema = z
  .string()
  .regex(/^[^=]*[^=\s]\s*=(?!=)\s*\S/, { error: 'is NAME=LUA, such as node=obj.spec.nodeName', abort: true })
  .transform((text) => ({ name: text.slice(0, text.indexOf('=')).trim(), lua: text.slice(text.indexOf('=') + 1) }))
  .refine(
    ({ name }) => !IDENTITY_HEADINGS.includes(name.toLowerCase()),
    `every row already has ${IDENTITY_HEADINGS.join(', ')}: choose another name`,
  );

const FLAGS = {
  '--where <lua>': {
    help: 'keep the objects for which this expression over obj and ms is neither false nor nil',
    type: z.string().regex(/\S/, 'cannot be empty'),
    errorIfRepeated: 'Give it once, and join the conditions with "and".',
  },
  '--column <name=lua>': {
    help: 'add a column with the value of this expression',
    type: z
      .array(columnSchema)
      .refine(
        (columns) => new Set(columns.map(({ name }) => name.toLowerCase())).size === columns.length,
        'two have the same name',
      ),
  },
  '-n, --namespace <name>': {
    help: 'only this namespace; default: all of them',
    type: textSchema.pipe(namespaceSchema),
    errorIfRepeated: 'Give it once. For several namespaces, test obj.metadata.namespace in --where.',
  },
  // It is the default, and is accepted because kubectl's users type it.
  '-A, --all-namespaces': { help: '', type: switchSchema, conflicts: 'namespace', hidden: true },
  '-l, --selector <selector>': {
    help: "only objects with these labels, such as 'app=web,tier in (a,b)'",
    type: selectorStringSchema,
    errorIfRepeated: 'Give it once, and join the terms with commas.',
  },
  ...SOURCE_FLAGS,
  ...NOW_FLAG,
  '-o, --output <format>': {
    help: 'what to print',
    type: z.enum(Object.keys(QUERY_FORMATS) as QueryFormatName[]),
    default: 'table',
  },
  ...CLUSTER_ACCESS_FLAGS,
  ...LIMIT_FLAGS,
} satisfies FlagSet;

type QueryFlags = FlagValues<typeof FLAGS>;

export const queryCommand = defineCommand({
  usage: 'query <resource>',
  summary: 'Ask one question of files or live clusters, without a policy file',
  flags: FLAGS,
  examples: [
    "moonsieve query deploy,sts --where 'obj.spec.replicas == 1' --cluster 'prod-*'",
    `moonsieve query pods --all-clusters --where 'ms.any(ms.containers(obj), function(c) return c.image:find("nginx", 1, true) end)'`,
    'moonsieve query pvc -n shop --column size=obj.spec.resources.requests.storage -o csv',
    'moonsieve query svc --from manifests/ --column type=obj.spec.type',
  ],
  async run([resource], flags) {
    checkSourceFlags(flags);
    const names = splitResourceNames(resource);
    const { where, column: columns = [], namespace, selector, now = new Date(), from } = flags;
    const results = await withEngine(flags, async (engine) => {
      engine.warm();
      const { Query } = await import('../../query/query.ts');
      const labels = selector?.length ? selector : undefined;
      const query = await Query.compile(engine, { where, columns, namespace, labels });
      const progress = new ReadProgress();
      const options: SelectOptions = {
        now,
        onProgress: progress.addObjects,
        onPrint: (_, text) => printScriptOutput('query', text),
      };
      return from
        ? runOnFiles(query, names, from, flags, options)
        : runOnClusters(query, names, flags, options, progress);
    });
    return reportResults(results, flags);
  },
});

function splitResourceNames(resource: string): string[] {
  const names = resource.split(',').map((name) => name.trim());
  if (names.every((name) => /^[^/\s]+$/.test(name))) return names;
  const advice = 'give names such as pods or deploy,sts, and choose objects with -n, -l or --where';
  throw new MoonsieveError('Invalid', `${JSON.stringify(resource)} is not a list of resources: ${advice}`);
}

async function runOnFiles(
  query: Query,
  names: string[],
  paths: string[],
  flags: QueryFlags,
  options: SelectOptions,
): Promise<QueryResult[]> {
  const { resolveNamesInFiles } = await import('../../query/file-resources.ts');
  const files = await openSourceFiles(paths, flags);
  const types = await resolveNamesInFiles(files, names);
  for (const warning of await query.listUnknownFields(types)) warn(warning);
  const results = [await query.run(types, { name: FILES_CLUSTER }, files, options)];
  printFileWarnings(files, [query.toDefinition(types)], results);
  return results;
}

/** A name that some clusters do not know fails only their results. One that no cluster knows is bad input, and is thrown. */
function runOnClusters(
  query: Query,
  names: string[],
  flags: QueryFlags,
  options: SelectOptions,
  progress: ReadProgress,
): Promise<QueryResult[]> {
  return withChosenClusters(flags, async ({ clusters, named, requireCurrent }) => {
    const refusals: MoonsieveError[] = [];
    const queried: QueriedType[] = [];
    const refs = (named ?? [requireCurrent()]).map(parseClusterId);
    progress.startClusters(refs.length);
    const results = await mapConcurrently(refs, CLUSTERS_AT_ONCE, async (ref) => {
      const api = clusters.connect(ref);
      const result = await api.resolveNames(names).then(
        (resources) => {
          const types = resources.map((resource) => ({ ...readType(resource), namespaced: resource.namespaced }));
          queried.push(...types);
          return query.run(types, ref, api, options);
        },
        (error: unknown) => {
          if (hasReason(error, 'KindNotServed', 'Ambiguous')) refusals.push(error);
          return query.toFailedResult(ref, error);
        },
      );
      progress.finishCluster();
      return result;
    });
    if (refusals.length === results.length) throw refusals[0];
    for (const warning of await query.listUnknownFields(queried)) warn(warning);
    return results;
  });
}

/** CSV has no place for a failure, so in every format the faults go to stderr, and the exit code is 1. */
function reportResults(results: readonly QueryResult[], { from, output, column = [] }: QueryFlags): number {
  for (const result of results) {
    const prefix = from ? '' : `cluster ${formatClusterId(result.cluster)}: `;
    if (!from) for (const warning of result.warnings ?? []) warn(prefix + warning);
    for (const fault of formatFaults(result)) printError(escapeText(fault.startsWith(prefix) ? fault : prefix + fault));
  }
  const columns = column.map(({ name }) => name);
  printText(QUERY_FORMATS[output](results, columns));
  return getExitCode(results);
}
