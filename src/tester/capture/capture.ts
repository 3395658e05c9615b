import { existsSync, rmSync } from 'node:fs';
import { getActionTransform, getEffectiveSpec } from '../../engine/action-preview.ts';
import type { Engine } from '../../engine/engine.ts';
import { createWriteError } from '../../files/input.ts';
import { parseClusterId } from '../../model/cluster.ts';
import { MoonsieveError } from '../../model/errors.ts';
import { describeObject, type KubeObject, toObjectRef } from '../../model/object.ts';
import type { Match, Result } from '../../model/result.ts';
import { readsCluster } from '../../model/selection.ts';
import type { Source } from '../../model/source.ts';
import type { CaseExpectation, MatchPattern } from '../suites/case.ts';
import { resolveBeside } from '../suites/fixtures.ts';
import type { TrialResult } from '../trial.ts';
import { createFile, replaceFile } from '../write-file.ts';
import { fetchNamedObjects, fetchRelatedObjects } from './live-objects.ts';
import { reproduceResult } from './reproduce.ts';
import type { CaptureTestFile } from './test-file-editor.ts';
import { addCase, formatYaml } from './test-file-editor.ts';

// `moonsieve capture` saves objects from a live cluster as a fixture, and adds a test case that expects the policy's
// present answer for them.

const MAX_STEM_LENGTH = 100;

export interface CaptureRequest {
  testFile: CaptureTestFile;
  /** The name of the cluster that `source` reads. */
  cluster: string;
  source: Source;
  /** Each names an object to capture, as `[NAMESPACE/]NAME`. */
  paths: readonly string[];
  name?: string;
}

export interface CapturedCase {
  fixture: string;
  name: string;
  /** It counts the extra objects that the fixture needs because the answer for the captured ones depends on them. */
  added: number;
  /** This is the policy's result on the fixture, under the name of the cluster that it came from. */
  result: Result;
}

/**
 * Turns the policy's present answer into an expectation. A failure is left out, so the case fails until the policy is
 * fixed.
 */
function toExpectation({ result, objectOutcomes: objects }: TrialResult): CaseExpectation {
  const filtered = objects.filter(({ outcome }) => outcome === 'filtered');
  const toPattern = ({ kind, namespace, name, health, message }: Match): MatchPattern => ({
    kind,
    namespace,
    name,
    health,
    message,
  });
  // An object of a kind that the policy does not select is there for a lookup, and is not worth an expectation.
  const hasFiltered = filtered.some(({ by }) => by !== 'kind');
  return {
    matches: (result.matches ?? []).map(toPattern),
    excepted: result.excepted?.length ? result.excepted.map(toPattern) : undefined,
    filtered: hasFiltered
      ? filtered.map(({ kind, namespace, name, by }) => ({ kind, namespace, name, by }))
      : undefined,
    classification: result.classification,
  };
}

/** Chooses an unused path under testdata/, relative to the test file, that is valid on any file system. */
function chooseFixturePath(testFile: string, object: KubeObject): string {
  const { kind, namespace, name } = toObjectRef(object);
  const parts = [kind, namespace, name].filter(Boolean).join('-');
  // Dots are replaced too, or the fixture of an object named `web.test` would look like a test file.
  const stem = parts
    .toLowerCase()
    .replace(/[^-a-z0-9]/g, '-')
    .slice(0, MAX_STEM_LENGTH);
  for (let copy = 1; ; copy++) {
    const path = `testdata/${stem}${copy > 1 ? `-${copy}` : ''}.yaml`;
    if (!existsSync(resolveBeside(testFile, path))) return path;
  }
}

/** Writes the fixture and the new text of the test file. If the second write fails, the fixture is removed again. */
function writeFiles(fixture: string, objects: readonly KubeObject[], testFile: string, text: string): void {
  if (!createFile(fixture, objects.map((object) => formatYaml(object)).join('---\n'))) {
    throw createWriteError(fixture, 'its name is taken');
  }
  try {
    replaceFile(testFile, text);
  } catch (error) {
    rmSync(fixture);
    throw error;
  }
}

/** Saves live objects as a fixture, and adds a case for it. If this throws, it has changed no file. */
export async function captureCase(engine: Engine, request: CaptureRequest): Promise<CapturedCase> {
  const { testFile, source, paths } = request;
  const { definition, parameters, exceptions, file } = testFile;
  const spec = getEffectiveSpec(definition);
  if (spec.resourceSelectors.some(({ logSource }) => logSource)) {
    const advice = 'write a case with `logs` by hand';
    throw new MoonsieveError('Invalid', `the policy reads logs, which may hold secrets and are not saved: ${advice}`);
  }
  const objects = await fetchNamedObjects(spec, source, paths);
  const others = await fetchRelatedObjects(spec, source, objects);
  const isClusterRead = readsCluster(spec, [getActionTransform(definition) ?? []].flat());
  const kubernetesVersion =
    isClusterRead || spec.classifier?.versionConstraints ? await source.serverVersion() : undefined;
  const isNameNeeded = isClusterRead || exceptions.some(({ exception }) => exception?.clusters);
  const cluster = isNameNeeded ? { name: request.cluster } : undefined;
  // The case keeps this time, so that a policy about age gives the same answer next year.
  const now = new Date().toISOString().replace(/\.\d+/, '');
  const trial = { definition, objects, kubernetesVersion, cluster, exceptions, now: new Date(now) };
  const { fixtures, ...observation } = await reproduceResult(engine, trial, others);

  const { name = objects.map(toObjectRef).map(describeObject).join(', ') } = request;
  const path = chooseFixturePath(file, objects[0] as KubeObject);
  const newCase = { name, now, kubernetesVersion, cluster, parameters, objects: [path], ...toExpectation(observation) };
  const fixture = resolveBeside(file, path);
  writeFiles(fixture, fixtures, file, addCase(testFile, newCase));
  // The run was on the fixture, so its warnings are about what that lacks, and say nothing of the cluster.
  const result = { ...observation.result, cluster: parseClusterId(request.cluster), warnings: undefined };
  return { fixture, name, added: fixtures.length - objects.length, result };
}
