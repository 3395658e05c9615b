import type { Definition } from '../model/definition.ts';
import type { Json } from '../model/json.ts';
import type { FieldPath, Origin } from '../model/origin.ts';

export interface Document {
  value: Json;
  origin: Origin;
}

/** A definition, and where it was read. */
export interface Found {
  definition: Definition;
  origin: Origin;
  /** Only from argocd-cm: whether Argo CD runs the script with all of Lua's standard libraries. */
  openLibs?: boolean;
}

export type Warn = (message: string) => void;

export const DUPLICATE_KEY = 'this key is given twice, and one of the two would be ignored: keep one';

/** The origin of the part of a document that stands at `prefix`. */
export function originWithin(origin: Origin, prefix: FieldPath): Origin {
  return {
    field: (path) => origin.field([...prefix, ...path]),
    script: (path) => origin.script([...prefix, ...path]),
  };
}
