import { readdirSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { findPolicies } from '../../files/bundled-policies.ts';
import { isLua, type LoadedDefinition } from '../../files/definitions.ts';
import { isFolder } from '../../files/folders.ts';
import { STDIN } from '../../files/input.ts';
import { loadObjects, type ManifestOptions } from '../../files/manifests.ts';
import type { Definition } from '../../model/definition.ts';
import { asMoonsieveError, MoonsieveError, prefixPlace } from '../../model/errors.ts';
import { listModules } from '../../model/selection.ts';
import { HEALTH_TEST_FILE } from '../layouts/argocd.ts';
import { FOLDER_LAYOUTS } from '../layouts/sveltos-folders.ts';
import { isTestFile } from '../layouts/test-file.ts';
import { findPolicyFiles, readPolicyFile } from '../policy-files.ts';
import type { LoadedCase, TestSuite, TrialInput } from '../suites/case.ts';
import { findSuites } from '../suites/discovery.ts';
import { loadSuite } from '../suites/runner.ts';
import type { CheckFinding } from './findings.ts';
import { listScriptUses } from './lint-globals.ts';

// Collects what `moonsieve check` works on: the policies at the given paths, and the fixtures to run them on, which
// come from their tests or from `--from`.

export interface CheckOptions extends ManifestOptions {
  /** The objects at these paths are used in place of the fixtures of the tests. */
  from?: readonly string[];
  kind?: string;
  luaPath?: readonly string[];
  now?: Date;
  onWarning?: (message: string) => void;
}

/** The policies to check, and the objects to try them on. */
export interface CheckInputs {
  policies: LoadedDefinition[];
  trials: TrialInput[];
  /** There is a finding for each file that could not be read as a policy. */
  findings: CheckFinding[];
}

const isSuiteFile = (file: string): boolean => isTestFile(file) || basename(file) === HEALTH_TEST_FILE;

/** Finds the suites that may test a policy file: those beside it, and those in a test/ or tests/ folder beside it. */
function findNearbySuites(file: string): TestSuite[] {
  if (file === STDIN) return [];
  const folder = dirname(file);
  const beside = readdirSync(folder).filter(isSuiteFile);
  const names = [...beside, ...(FOLDER_LAYOUTS.has(basename(file)) ? [basename(file)] : [])];
  const folders = ['test', 'tests'].map((name) => join(folder, name)).filter(isFolder);
  return findSuites([...names.map((name) => join(folder, name)), ...folders]);
}

function listScriptFiles(definition: Definition): string[] {
  return listScriptUses(definition).flatMap(({ script }) => script.place?.file ?? []);
}

async function loadCases(suites: readonly TestSuite[], { luaPath }: CheckOptions): Promise<LoadedCase[]> {
  const loaded: LoadedCase[] = [];
  for (const suite of new Map(suites.map((it) => [resolve(it.file), it])).values()) {
    loaded.push(...(await loadSuite(suite, { luaPath })));
  }
  return loaded;
}

/** Reads the policies in `files`. It is a finding if one cannot be read, or if one of `named` holds none. */
async function readPolicies(
  files: readonly string[],
  named: readonly string[],
  { kind, luaPath, onWarning }: CheckOptions,
): Promise<Omit<CheckInputs, 'trials'>> {
  const policies: LoadedDefinition[] = [];
  const findings: CheckFinding[] = [];
  for (const file of files) {
    try {
      const found = await readPolicyFile(file, { kind, luaPath, onWarning, allowsMissingModules: true }, files);
      if (found.length === 0 && named.includes(file))
        throw new MoonsieveError('Invalid', 'holds no definitions', { file });
      policies.push(...found);
    } catch (thrown) {
      const error = asMoonsieveError(thrown);
      const place = { file: error.file ?? file, line: error.line };
      const message = error.message.replace(prefixPlace('', place), '');
      findings.push({ severity: 'error', ...place, rule: 'invalid', message });
    }
  }
  // A .lua file that another policy requires is checked as that policy's module, and is no policy itself.
  const modules = policies.flatMap(({ definition }) => listModules(definition.spec));
  const moduleFiles = new Set(modules.flatMap(({ place }) => (place && isLua(place.file) ? resolve(place.file) : [])));
  return {
    policies: policies.filter(({ origin }) => !moduleFiles.has(resolve(origin.field([]).file ?? ''))),
    findings,
  };
}

/**
 * Each path is a policy, a pack, a test, which stands for its policy, or a folder of policies and tests. Throws Invalid for
 * a missing one.
 */
export async function findCheckInputs(given: readonly string[], options: CheckOptions): Promise<CheckInputs> {
  const { from, luaPath, now, onWarning } = options;
  const missing = luaPath?.find((folder) => !isFolder(folder));
  if (missing !== undefined) throw new MoonsieveError('Invalid', `--lua-path: there is no folder ${missing}`);
  const paths = findPolicies(given);
  const policyFiles = paths.filter((path) => !isFolder(path) && !isSuiteFile(path));
  const givenSuites = findSuites(paths.filter((path) => !policyFiles.includes(path)));
  const givenCases = await loadCases(givenSuites, options);
  const testedFiles = givenCases.flatMap((it) => ('why' in it ? [] : listScriptFiles(it.definition)));
  const inFolders = paths.filter(isFolder).flatMap(findPolicyFiles);
  const files = new Map([...testedFiles, ...inFolders, ...policyFiles].map((file) => [resolve(file), file]));
  const { policies, findings } = await readPolicies([...files.values()], policyFiles, options);
  const definitions = policies.map(({ definition }) => definition).filter(({ exception }) => !exception);

  if (from) {
    const objects = await loadObjects(from, options);
    return { policies, findings, trials: definitions.map((definition) => ({ definition, objects, now })) };
  }
  // The scripts that a policy has through `use` are tried on their own tests too.
  const usedFiles = definitions.filter(({ uses }) => uses).flatMap(listScriptFiles);
  const loaded = new Set(givenSuites.map(({ file }) => resolve(file)));
  const nearbySuites = [...new Set([...policyFiles, ...usedFiles])].flatMap(findNearbySuites);
  const nearbyCases = await loadCases(
    nearbySuites.filter(({ file }) => !loaded.has(resolve(file))),
    options,
  );
  const scriptFiles = new Set(definitions.flatMap(listScriptFiles).map((file) => resolve(file)));
  const trials = [...givenCases, ...nearbyCases].flatMap((it) => {
    if ('why' in it) {
      if (it.why === 'invalid') onWarning?.(`no fixtures from ${it.file}: ${it.message}`);
      return [];
    }
    const testsCheckedPolicy = listScriptFiles(it.definition).some((file) => scriptFiles.has(resolve(file)));
    // A case that expects an error is left out, because the author already knows of that failure.
    return testsCheckedPolicy && it.expected.error === undefined ? { ...it, now: it.now ?? now } : [];
  });
  return { policies, findings, trials };
}
