import { existsSync, rmSync } from 'node:fs';
import type { Engine } from '../../engine/engine.ts';
import { createWriteError } from '../../files/input.ts';
import { describeObject, type KubeObject, toObjectRef } from '../../model/object.ts';
import type { Result } from '../../model/result.ts';
import type { Source } from '../../model/source.ts';
import type { Expectation } from '../case.ts';
import { besides } from '../fixtures.ts';
import { getEffectiveSpec } from '../local-run.ts';
import type { Observation } from '../trial.ts';
import { createFile, replaceFile } from '../writing.ts';
import { fetchNamed, fetchOthers } from './objects.ts';
import { reproduce } from './reproduce.ts';
import type { Target } from './target.ts';
import { withCase, yamlText } from './yaml-text.ts';

const MAX_STEM_LENGTH = 100;

export interface CaptureRequest {
  target: Target;
  source: Source;
  /** Each is `[NAMESPACE/]NAME`. */
  paths: readonly string[];
  name?: string;
}

export interface Captured {
  fixture: string;
  name: string;
  /** How many objects the fixture holds only because the verdict depends on them. */
  added: number;
  /** Of the policy on the fixture. */
  result: Result;
}

/** What the policy says today. A failure is not recorded, so that the case fails until the policy is mended. */
function expectationOf({ result, fates }: Observation): Expectation {
  const filtered = fates.filter(({ outcome }) => outcome === 'filtered');
  return {
    matches: (result.matches ?? []).map(({ kind, namespace, name, health, message }) => ({
      kind,
      namespace,
      name,
      health,
      message,
    })),
    filtered:
      filtered.length > 0
        ? filtered.map(({ kind, namespace, name, by }) => ({ kind, namespace, name, by }))
        : undefined,
    classification: result.classification,
  };
}

/** A free name under testdata, relative to the test file, that any file system can hold. */
function fixturePath(testFile: string, object: KubeObject): string {
  const { kind, namespace, name } = toObjectRef(object);
  const parts = [kind, namespace, name].filter(Boolean).join('-');
  // Without dots, since the object `web.test` must not make a test file.
  const stem = parts
    .toLowerCase()
    .replace(/[^-a-z0-9]/g, '-')
    .slice(0, MAX_STEM_LENGTH);
  for (let copy = 1; ; copy++) {
    const path = `testdata/${stem}${copy > 1 ? `-${copy}` : ''}.yaml`;
    if (!existsSync(besides(testFile, path))) return path;
  }
}

function save(fixture: string, objects: readonly KubeObject[], testFile: string, text: string): void {
  if (!createFile(fixture, objects.map((object) => yamlText(object)).join('---\n'))) {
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
export async function capture(engine: Engine, request: CaptureRequest): Promise<Captured> {
  const { target, source, paths } = request;
  const { definition, file } = target;
  const spec = getEffectiveSpec(definition);
  const objects = await fetchNamed(spec, source, paths);
  const others = await fetchOthers(spec, source, objects);
  const kubernetesVersion = spec.classifier?.versionConstraints && (await source.serverVersion());
  // The case keeps this time, so that a policy about age gives the same answer next year.
  const now = new Date().toISOString().replace(/\.\d+/, '');
  const trial = { definition, objects, kubernetesVersion, now: new Date(now) };
  const { fixtures, ...observation } = await reproduce(engine, trial, others);

  const { name = objects.map(toObjectRef).map(describeObject).join(', ') } = request;
  const path = fixturePath(file, objects[0] as KubeObject);
  const entry = { name, now, kubernetesVersion, objects: [path], ...expectationOf(observation) };
  const fixture = besides(file, path);
  save(fixture, fixtures, file, withCase(target, entry));
  return { fixture, name, added: fixtures.length - objects.length, result: observation.result };
}
