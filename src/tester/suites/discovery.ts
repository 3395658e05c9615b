import { existsSync } from 'node:fs';
import { basename, dirname, resolve } from 'node:path';
import { HEALTH_FILE, inferTypeFromPath } from '../../files/argocd.ts';
import { expandPacks, resolvePolicyPath } from '../../files/bundled-policies.ts';
import { isFolder, listFilesUnder } from '../../files/folders.ts';
import { MoonsieveError } from '../../model/errors.ts';
import { HEALTH_TEST_FILE, loadHealthTests } from '../layouts/argocd.ts';
import { FOLDER_LAYOUTS, loadFolder } from '../layouts/sveltos-folders.ts';
import { getTestFilePath, isTestFile, loadTestFile } from '../layouts/test-file.ts';
import { skipCase, type TestSuite } from './case.ts';
import { resolveBeside } from './fixtures.ts';

// Finds the test suites in files and folders: moonsieve's own *.test.yaml, Argo CD's health_test.yaml, and the fixture
// folders of k8s-cleaner and Sveltos.

/**
 * Returns the suite that a file defines, if any. `hasTestFile` says that its folder has a *.test.yaml. An upstream
 * policy there is then not reported as skipped for lacking tests of its own layout.
 */
function toSuite(file: string, hasTestFile: boolean): TestSuite | undefined {
  const name = basename(file);
  const hasSibling = (other: string): boolean => existsSync(resolveBeside(file, other));
  if (isTestFile(name)) return { file, load: (callbacks) => loadTestFile(file, callbacks) };
  if (name === HEALTH_TEST_FILE) return { file, load: (callbacks) => loadHealthTests(file, callbacks) };
  if (name === HEALTH_FILE && !hasTestFile && !hasSibling(HEALTH_TEST_FILE) && inferTypeFromPath(file)) {
    return { file, load: async () => [skipCase({ file, name }, `its folder has no ${HEALTH_TEST_FILE}`)] };
  }
  const layout = FOLDER_LAYOUTS.get(name);
  if (!layout || (hasTestFile && !layout.fixtures.some(hasSibling))) return undefined;
  return { file, load: (callbacks) => loadFolder(file, layout, callbacks) };
}

function findSuitesInFolder(folder: string): TestSuite[] {
  const files = listFilesUnder(folder);
  const testedFolders = new Set(files.filter(isTestFile).map((file) => dirname(file)));
  return files.flatMap((file) => toSuite(file, testedFolders.has(dirname(file))) ?? []);
}

/** Finds the suite for a file that the user named. For a policy file, that is the test file named after it. */
function findSuiteForFile(file: string): TestSuite {
  if (!existsSync(file)) throw new MoonsieveError('Invalid', 'there is no such file or folder', { file });
  const tests = [getTestFilePath(file)];
  if (basename(file) === HEALTH_FILE) tests.push(resolveBeside(file, HEALTH_TEST_FILE));
  const suite = toSuite(tests.find((test) => existsSync(test)) ?? file, false);
  if (suite) return suite;
  throw new MoonsieveError('Invalid', `is not a test file, and has no ${basename(getTestFilePath(file))} beside it`, {
    file,
  });
}

function findSuitesAtPath(path: string): TestSuite[] {
  try {
    return isFolder(path) ? findSuitesInFolder(path) : [findSuiteForFile(resolvePolicyPath(path))];
  } catch (error) {
    return [{ file: path, load: () => Promise.reject(error) }];
  }
}

/** Finds the suites in these files and folders, each once. A bad path gives a suite that fails to load. */
export function findSuites(paths: readonly string[]): TestSuite[] {
  return [
    ...new Map(
      expandPacks(paths)
        .flatMap(findSuitesAtPath)
        .map((suite) => [resolve(suite.file), suite]),
    ).values(),
  ];
}
