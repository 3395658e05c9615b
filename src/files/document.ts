import type { Definition } from '../model/definition.ts';
import type { Json } from '../model/json.ts';
import type { FieldPath, Origin } from '../model/origin.ts';

export interface Document {
  value: Json;
  origin: Origin;
}

/** A definition, and where it was read. */
export interface LoadedDefinition {
  definition: Definition;
  origin: Origin;
  /** Only from argocd-cm: whether Argo CD runs the script with all of Lua's standard libraries. */
  openLibs?: boolean;
}

export type Warn = (message: string) => void;

export interface ReadOptions {
  /** Refuse a key that a mapping gives twice. Otherwise the last wins, as in kubectl. */
  uniqueKeys?: boolean;
  /** Give a YAML integer beyond 2^53 as a bigint, which `stringifyExactJson` can write. Otherwise it is rounded. */
  exactIntegers?: boolean;
}

/** The origin of the part of a document that stands at `prefix`. */
export function narrowOrigin(origin: Origin, prefix: FieldPath): Origin {
  return {
    field: (path) => origin.field([...prefix, ...path]),
    script: (path) => origin.script([...prefix, ...path]),
  };
}
