import type { Definition } from '../model/definition.ts';
import { asMoonsieveError } from '../model/errors.ts';
import type { KubeObject, ObjectRef } from '../model/object.ts';
import type { Classification, Health } from '../model/result.ts';

/** What can keep an object from a policy's scripts, in the order in which they apply. */
export const FILTERS = [
  'kubernetesVersion',
  'kind',
  'namespace',
  'name',
  'labels',
  'fieldFilters',
  'namespaceSelector',
  'terminating',
] as const;

export type Filter = (typeof FILTERS)[number];

/** In a pattern, a field that is left out is not compared, and an empty string stands for an absent field. */
export type MatchPattern = Partial<ObjectRef> & { uid?: string; message?: string; health?: string };

export type FilteredPattern = Partial<ObjectRef> & { by?: Filter };

/** Whatever is given must hold. Without `error`, no script may fail. */
export interface Expectation {
  /** The exact set. */
  matches?: MatchPattern[];
  /** The exact set of objects that a filter dropped. */
  filtered?: FilteredPattern[];
  classification?: Partial<Classification>;
  /** Of every match, however few there are. */
  health?: Health;
  /** What the `transform` of a Cleaner or an Action makes of the matches of these names. On any other it only has to run. */
  updated?: KubeObject[];
  /** Part of the message of a script's failure. */
  error?: string;
}

export interface Heading {
  /** The test file, or in a layout that has none, the policy. */
  file: string;
  line?: number;
  name: string;
}

/** What one run of a policy is given. */
export interface Trial {
  definition: Definition;
  objects: KubeObject[];
  now?: Date;
  kubernetesVersion?: string;
}

export interface Case extends Heading, Trial {
  expected: Expectation;
}

/** A case that cannot be run, because there is nothing to run or because it is at fault itself. */
export interface Unrunnable extends Heading {
  why: 'skipped' | 'invalid';
  message: string;
}

export type Loaded = Case | Unrunnable;

export interface LoadContext {
  onWarning?: (message: string) => void;
  /** Called before a file or folder is read or looked for. */
  onInput?: (path: string) => void;
}

/** The cases of one test file or upstream folder. */
export interface Suite {
  file: string;
  /** Throws Invalid for a fault that concerns all of them. */
  load(context: LoadContext): Promise<Loaded[]>;
}

export function skipped(heading: Heading, message: string): Unrunnable {
  return { ...heading, why: 'skipped', message };
}

/** What `load` gives, or if it throws, one invalid case in its place, so that the others still run. */
export async function orInvalid(heading: Heading, load: () => Promise<Loaded | Loaded[]>): Promise<Loaded[]> {
  try {
    return [await load()].flat();
  } catch (error) {
    return [{ ...heading, why: 'invalid', message: asMoonsieveError(error).message }];
  }
}
