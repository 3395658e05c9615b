import type { Engine } from '../engine/engine.ts';
import type { TransformOptions } from '../engine/transform.ts';
import { hasReason } from '../model/errors.ts';
import type { JsonObject } from '../model/json.ts';
import { createMergePatch } from '../model/merge-patch.ts';
import type { KubeObject } from '../model/object.ts';
import type { Script } from '../model/origin.ts';
import type { Failure } from '../model/result.ts';
import { createSecrets, maskJson } from './secrets.ts';

/** What a transform would do to one object. */
export interface TransformPreview {
  /** The merge patch that a worker would send, with Secret values masked. It is empty if nothing would change. */
  patch: JsonObject;
  message?: string;
}

/** Runs a transform that is known to compile on one object. The script's own failure is returned, and not thrown. */
export async function previewTransform(
  engine: Engine,
  script: Script,
  before: KubeObject,
  options: TransformOptions,
): Promise<TransformPreview | Failure> {
  try {
    const { object: after, message } = await engine.transform(script, before, options);
    const secrets = createSecrets();
    secrets.remember([before, after]);
    const patch = maskJson(createMergePatch(before, after), script.lua, secrets) as JsonObject;
    return { patch, ...(message && { message }) };
  } catch (error) {
    if (hasReason(error, 'LuaError', 'LimitExceeded')) return error.cause as Failure;
    throw error;
  }
}
