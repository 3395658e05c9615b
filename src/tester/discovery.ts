import { existsSync } from 'node:fs';
import { basename, dirname, resolve } from 'node:path';
import { HEALTH_FILE, inferTypeFromPath } from '../files/argocd.ts';
import { resolvePolicyPath } from '../files/bundled.ts';
import { isFolder, listFilesUnder } from '../files/folders.ts';
import { MoonsieveError } from '../model/errors.ts';
import { type Suite, skipped } from './case.ts';
import { besides } from './fixtures.ts';
import { HEALTH_TEST_FILE, loadHealthTests } from './layouts/argocd.ts';
import { FOLDER_LAYOUTS, loadFolder } from './layouts/folders.ts';
import { isTestFile, loadTestFile, testFileOf } from './layouts/test-file.ts';

/** `tested` says that the file's folder has a test file of ours, beside which a policy is not taken to lack tests. */
function suiteOf(file: string, tested: boolean): Suite | undefined {
  const name = basename(file);
  const has = (other: string): boolean => existsSync(besides(file, other));
  if (isTestFile(name)) return { file, load: (context) => loadTestFile(file, context) };
  if (name === HEALTH_TEST_FILE) return { file, load: (context) => loadHealthTests(file, context) };
  if (name === HEALTH_FILE && !tested && !has(HEALTH_TEST_FILE) && inferTypeFromPath(file)) {
    return { file, load: async () => [skipped({ file, name }, `its folder has no ${HEALTH_TEST_FILE}`)] };
  }
  const layout = FOLDER_LAYOUTS.get(name);
  if (!layout || (tested && !layout.fixtures.some(has))) return undefined;
  return { file, load: (context) => loadFolder(file, layout, context) };
}

function suitesUnder(folder: string): Suite[] {
  const files = listFilesUnder(folder);
  const tested = new Set(files.filter(isTestFile).map((file) => dirname(file)));
  return files.flatMap((file) => suiteOf(file, tested.has(dirname(file))) ?? []);
}

/** A policy stands for the test file that is named after it. */
function suiteNamed(file: string): Suite {
  if (!existsSync(file)) throw new MoonsieveError('Invalid', 'there is no such file or folder', { file });
  const tests = [testFileOf(file)];
  if (basename(file) === HEALTH_FILE) tests.push(besides(file, HEALTH_TEST_FILE));
  const suite = suiteOf(tests.find((test) => existsSync(test)) ?? file, false);
  if (suite) return suite;
  throw new MoonsieveError('Invalid', `is not a test file, and has no ${basename(testFileOf(file))} beside it`, {
    file,
  });
}

function suitesAt(path: string): Suite[] {
  try {
    return isFolder(path) ? suitesUnder(path) : [suiteNamed(resolvePolicyPath(path))];
  } catch (error) {
    return [{ file: path, load: () => Promise.reject(error) }];
  }
}

/** The suites in the files and folders given, each once. A path that is at fault gives a suite that fails to load. */
export function findSuites(paths: readonly string[]): Suite[] {
  return [...new Map(paths.flatMap(suitesAt).map((suite) => [resolve(suite.file), suite])).values()];
}
