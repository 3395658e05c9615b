import { readdirSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { findPolicies } from '../../files/bundled-policies.ts';
import type { LoadedDefinition } from '../../files/definitions.ts';
import { isFolder } from '../../files/folders.ts';
import { STDIN } from '../../files/input.ts';
import { loadObjects, type ManifestOptions } from '../../files/manifests.ts';
import type { Definition } from '../../model/definition.ts';
import { asMoonsieveError, MoonsieveError, prefixPlace } from '../../model/errors.ts';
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

async function loadCases(suites: readonly TestSuite[]): Promise<LoadedCase[]> {
  const loaded: LoadedCase[] = [];
  for (const suite of new Map(suites.map((it) => [resolve(it.file), it])).values()) {
    loaded.push(...(await loadSuite(suite, {})));
  }
  return loaded;
}

/**
 * Each path is a policy, a test, which stands for its policy, or a folder of both. Throws Invalid for a missing one.
 */
export async function findCheckInputs(given: readonly string[], options: CheckOptions): Promise<CheckInputs> {
  const { from, kind, now, onWarning } = options;
  const paths = findPolicies(given);
  const policyFiles = paths.filter((path) => !isFolder(path) && !isSuiteFile(path));
  const givenCases = await loadCases(findSuites(paths.filter((path) => !policyFiles.includes(path))));
  const nearbyCases = await loadCases(policyFiles.flatMap(findNearbySuites));
  const testedFiles = givenCases.flatMap((it) => ('why' in it ? [] : listScriptFiles(it.definition)));
  const inFolders = paths.filter(isFolder).flatMap(findPolicyFiles);
  const files = new Map([...testedFiles, ...inFolders, ...policyFiles].map((file) => [resolve(file), file]));

  const policies: LoadedDefinition[] = [];
  const findings: CheckFinding[] = [];
  for (const file of files.values()) {
    try {
      const found = await readPolicyFile(file, { kind, onWarning, allowsMissingModules: true }, [...files.values()]);
      if (found.length === 0 && policyFiles.includes(file))
        throw new MoonsieveError('Invalid', 'holds no definitions', { file });
      policies.push(...found);
    } catch (thrown) {
      const error = asMoonsieveError(thrown);
      const place = { file: error.file ?? file, line: error.line };
      findings.push({
        severity: 'error',
        ...place,
        rule: 'invalid',
        message: error.message.replace(prefixPlace('', place), ''),
      });
    }
  }

  if (from) {
    const objects = await loadObjects(from, options);
    return { policies, findings, trials: policies.map(({ definition }) => ({ definition, objects, now })) };
  }
  const trials = [...givenCases, ...nearbyCases].flatMap((it) => {
    if ('why' in it) {
      if (it.why === 'invalid') onWarning?.(`no fixtures from ${it.file}: ${it.message}`);
      return [];
    }
    const testsCheckedPolicy = listScriptFiles(it.definition).some((file) => files.has(resolve(file)));
    // A case that expects an error is left out, because the author already knows of that failure.
    return testsCheckedPolicy && it.expected.error === undefined ? { ...it, now: it.now ?? now } : [];
  });
  return { policies, findings, trials };
}
