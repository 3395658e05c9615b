import { readdirSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { findPolicy } from '../../files/bundled.ts';
import type { LoadedDefinition } from '../../files/document.ts';
import { isFolder } from '../../files/folders.ts';
import { STDIN } from '../../files/input.ts';
import { loadObjects, type ManifestOptions } from '../../files/manifests.ts';
import type { Definition } from '../../model/definition.ts';
import { asMoonsieveError, MoonsieveError, prefixPlace } from '../../model/errors.ts';
import type { Loaded, Suite, Trial } from '../case.ts';
import { findSuites } from '../discovery.ts';
import { definitionsIn, policyFilesUnder } from '../inventory.ts';
import { HEALTH_TEST_FILE } from '../layouts/argocd.ts';
import { FOLDER_LAYOUTS } from '../layouts/folders.ts';
import { isTestFile } from '../layouts/test-file.ts';
import { loadSuite } from '../runner.ts';
import type { Finding } from './finding.ts';
import { listUses } from './globals.ts';

export interface CheckOptions extends ManifestOptions {
  /** Objects to use in place of those of the tests. */
  from?: readonly string[];
  kind?: string;
  now?: Date;
  onWarning?: (message: string) => void;
}

/** The policies to check, and the objects to try them on. */
export interface Subjects {
  policies: LoadedDefinition[];
  trials: Trial[];
  /** For the files that could not be read as policies. */
  findings: Finding[];
}

const isSuiteFile = (file: string): boolean => isTestFile(file) || basename(file) === HEALTH_TEST_FILE;

/** The tests that may be a policy file's: those beside it, and those in a folder of tests beside it. */
function suitesNear(file: string): Suite[] {
  if (file === STDIN) return [];
  const folder = dirname(file);
  const beside = readdirSync(folder).filter(isSuiteFile);
  const names = [...beside, ...(FOLDER_LAYOUTS.has(basename(file)) ? [basename(file)] : [])];
  const folders = ['test', 'tests'].map((name) => join(folder, name)).filter(isFolder);
  return findSuites([...names.map((name) => join(folder, name)), ...folders]);
}

function filesOf(definition: Definition): string[] {
  return listUses(definition).flatMap(({ script }) => script.place?.file ?? []);
}

async function load(suites: readonly Suite[]): Promise<Loaded[]> {
  const loaded: Loaded[] = [];
  for (const suite of new Map(suites.map((it) => [resolve(it.file), it])).values()) {
    loaded.push(...(await loadSuite(suite, {})));
  }
  return loaded;
}

/** A path is a policy, a test, which stands for its policy, or a folder of both. Throws Invalid if one is not there. */
export async function findSubjects(given: readonly string[], options: CheckOptions): Promise<Subjects> {
  const { from, kind, now, onWarning } = options;
  const paths = given.map(findPolicy);
  const named = paths.filter((path) => !isFolder(path) && !isSuiteFile(path));
  const asked = await load(findSuites(paths.filter((path) => !named.includes(path))));
  const nearby = await load(named.flatMap(suitesNear));
  const tested = asked.flatMap((it) => ('why' in it ? [] : filesOf(it.definition)));
  const inFolders = paths.filter(isFolder).flatMap(policyFilesUnder);
  const files = new Map([...tested, ...inFolders, ...named].map((file) => [resolve(file), file]));

  const policies: LoadedDefinition[] = [];
  const findings: Finding[] = [];
  for (const file of files.values()) {
    try {
      const found = await definitionsIn(file, kind, onWarning);
      if (found.length === 0 && named.includes(file))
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
  const trials = [...asked, ...nearby].flatMap((it) => {
    if ('why' in it) {
      if (it.why === 'invalid') onWarning?.(`no fixtures from ${it.file}: ${it.message}`);
      return [];
    }
    const isOwn = filesOf(it.definition).some((file) => files.has(resolve(file)));
    // A case that expects an error shows a failure that the author knows of.
    return isOwn && it.expected.error === undefined ? { ...it, now: it.now ?? now } : [];
  });
  return { policies, findings, trials };
}
