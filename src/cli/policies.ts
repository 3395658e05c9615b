import type { DefinitionDocument } from '../client/index.ts';
import type { Engine } from '../engine/engine.ts';
import type { DefinitionOptions, LoadedDefinition } from '../files/definitions.ts';
import type { Definition } from '../model/definition.ts';
import { MoonsieveError } from '../model/errors.ts';
import { durationSchema } from '../model/field-schemas.ts';
import { DEFAULT_LIMITS, type Limits } from '../model/limits.ts';
import { type FlagSet, type FlagValues, groupFlags } from './command.ts';
import { countSchema } from './flags.ts';
import { warn } from './terminal.ts';

// The commands that take policy files share these ways to read them, and to start an engine that runs them within limits.

export const SCRIPT_BYTES_FLAG = {
  '--script-bytes <n>': {
    help: `size of a script (default: ${DEFAULT_LIMITS.scriptBytes})`,
    type: countSchema,
    env: true,
  },
} satisfies FlagSet;

export const LIMIT_FLAGS = groupFlags('Limits of a policy:', {
  '--object-time <duration>': {
    help: `processor time on one object (default: ${DEFAULT_LIMITS.objectTimeMs / 1000}s)`,
    type: durationSchema,
    env: true,
  },
  '--aggregate-time <duration>': {
    help: `processor time on all objects at once (default: ${DEFAULT_LIMITS.aggregateTimeMs / 1000}s)`,
    type: durationSchema,
    env: true,
  },
  '--aggregate-input-mb <n>': {
    help: `size of those objects (default: ${DEFAULT_LIMITS.aggregateInputMb})`,
    type: countSchema,
    env: true,
  },
  '--lookup-mb <n>': {
    help: `size of the objects that its lookups hold (default: ${DEFAULT_LIMITS.lookupMb})`,
    type: countSchema,
    env: true,
  },
  '--memory-mb <n>': { help: `memory of a script (default: ${DEFAULT_LIMITS.memoryMb})`, type: countSchema, env: true },
  ...SCRIPT_BYTES_FLAG,
  '--max-matches <n>': {
    help: `matches on one cluster (default: ${DEFAULT_LIMITS.matches})`,
    type: countSchema,
    env: true,
  },
});

/** Only `worker` has `--result-mb`. */
type LimitFlags = Partial<FlagValues<typeof LIMIT_FLAGS>> & { resultMb?: number };

type ReadingFlags = Pick<
  DefinitionOptions,
  'kind' | 'asAction' | 'scheduled' | 'fieldValidation' | 'luaPath' | 'param'
>;

/** Returns only the limits that were given, so that the others keep their defaults. */
export function toLimits(flags: LimitFlags): Partial<Limits> {
  const limits: Record<keyof Limits, number | undefined> = {
    objectTimeMs: flags.objectTime,
    aggregateTimeMs: flags.aggregateTime,
    aggregateInputMb: flags.aggregateInputMb,
    lookupMb: flags.lookupMb,
    memoryMb: flags.memoryMb,
    scriptBytes: flags.scriptBytes,
    matches: flags.maxMatches,
    resultMb: flags.resultMb,
  };
  return Object.fromEntries(Object.entries(limits).filter(([, value]) => value !== undefined));
}

/** Creates an engine, and closes it when `work` has ended. */
export async function withEngine<T>(
  flags: LimitFlags & { processes?: number },
  work: (engine: Engine) => Promise<T>,
): Promise<T> {
  const { Engine } = await import('../engine/engine.ts');
  const engine = new Engine({ limits: toLimits(flags), processes: flags.processes });
  try {
    return await work(engine);
  } finally {
    await engine.close();
  }
}

async function findPolicies(files: string[], flags: ReadingFlags): Promise<LoadedDefinition[]> {
  const { findDefinitions } = await import('../files/definitions.ts');
  const { kind, asAction, scheduled, fieldValidation, luaPath, param } = flags;
  return findDefinitions(files, { kind, asAction, scheduled, fieldValidation, luaPath, param, onWarning: warn });
}

/** Reads definitions to run on this machine. */
export async function readPolicies(files: string[], flags: ReadingFlags): Promise<Definition[]> {
  return (await findPolicies(files, flags)).map(({ definition }) => definition);
}

export interface FleetPolicy {
  definition: Definition;
  /** The same as the client takes it. The client finds its file and lines again, as it does for a document from `load`. */
  document: DefinitionDocument;
}

/** Reads definitions to send to the fleet. It compiles their scripts, so that one that cannot run anywhere is not sent. */
export function readFleetPolicies(files: string[], flags: ReadingFlags & LimitFlags): Promise<FleetPolicy[]> {
  return withEngine(flags, async (engine) => {
    engine.warm();
    const { listWriteScripts } = await import('../kinds/registry.ts');
    const { toDocument } = await import('../tester/load.ts');
    const policies = await findPolicies(files, flags);
    for (const { definition } of policies) await engine.check(definition.spec, listWriteScripts(definition.writes));
    return policies.map((loaded) => ({
      definition: loaded.definition,
      document: toDocument(loaded) as unknown as DefinitionDocument,
    }));
  });
}

export function refuseSharedStdin(policyFiles: readonly string[], objectFiles: readonly string[] = []): void {
  if (!policyFiles.includes('-') || !objectFiles.includes('-')) return;
  throw new MoonsieveError('Invalid', 'stdin can hold the policies or the objects, but not both');
}
