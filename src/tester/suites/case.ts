import type { Definition } from '../../model/definition.ts';
import { asMoonsieveError } from '../../model/errors.ts';
import type { KubeObject, ObjectRef } from '../../model/object.ts';
import type { Classification, Health } from '../../model/result.ts';

// The types of a test case. Each layout of tests on disk is loaded into these, and the runner knows only these.

/** The filters that can keep an object from reaching a policy's scripts, in the order in which they apply. */
export const FILTER_NAMES = [
  'kubernetesVersion',
  'kind',
  'namespace',
  'name',
  'labels',
  'fieldFilters',
  'namespaceSelector',
  'terminating',
] as const;

export type FilterName = (typeof FILTER_NAMES)[number];

/** Describes an expected match. A field that is left out is not compared, and "" means that it must be absent. */
export type MatchPattern = Partial<ObjectRef> & { uid?: string; message?: string; health?: string };

/** Describes an object that is expected to be filtered out, and optionally the filter that drops it. */
export type FilteredPattern = Partial<ObjectRef> & { by?: FilterName };

/** What a case expects of the policy. Every field that is given is checked. Unless `error` is, no script may fail. */
export interface CaseExpectation {
  /** These must be all the matches, in any order. */
  matches?: MatchPattern[];
  /** These must be all the objects that an Exception took out of the matches. */
  excepted?: MatchPattern[];
  /** These must be all the objects that a filter dropped. */
  filtered?: FilteredPattern[];
  classification?: Partial<Classification>;
  /** Every match must have this health. A run with no matches passes too. */
  health?: Health;
  /**
   * The `transform` of a Cleaner or an Action must turn the matches of the same names into these objects. On any other
   * match it only has to run without an error.
   */
  updated?: KubeObject[];
  /** A script must fail with a message that contains this text. */
  error?: string;
}

/** Identifies a case in the test report. */
export interface CaseHeading {
  /** This is the test file, or the policy file in a layout that has no test files. */
  file: string;
  line?: number;
  name: string;
}

/** The log of one container in a test. `pod` is `[NAMESPACE/]NAME`. */
export interface TrialLog {
  pod: string;
  container: string;
  previous?: boolean;
  text: string;
}

/** The input of one local run of a policy: the policy itself, and the objects that stand in for a cluster. */
export interface TrialInput {
  definition: Definition;
  objects: KubeObject[];
  logs?: readonly TrialLog[];
  now?: Date;
  kubernetesVersion?: string;
  cluster?: { name?: string; labels?: Record<string, string> };
  exceptions?: readonly Definition[];
}

export interface TestCase extends CaseHeading, TrialInput {
  expected: CaseExpectation;
}

/** A case that is reported without being run, because it has nothing to run or because it is written wrongly. */
export interface UnrunnableCase extends CaseHeading {
  why: 'skipped' | 'invalid';
  message: string;
}

export type LoadedCase = TestCase | UnrunnableCase;

export interface SuiteLoadCallbacks {
  luaPath?: readonly string[];
  onWarning?: (message: string) => void;
  /** It is called before a file or folder is read or looked for, so that `test --watch` can watch that path. */
  onInput?: (path: string) => void;
}

/** The cases of one test file or upstream folder. */
export interface TestSuite {
  file: string;
  /** Reads the cases. Throws Invalid for a problem that affects all of them. */
  load(callbacks: SuiteLoadCallbacks): Promise<LoadedCase[]>;
}

export function skipCase(heading: CaseHeading, message: string): UnrunnableCase {
  return { ...heading, why: 'skipped', message };
}

/**
 * Returns the cases that `load` reads. If it throws, returns one invalid case instead, so that other cases still run.
 */
export async function loadOrMarkInvalid(
  heading: CaseHeading,
  load: () => Promise<LoadedCase | LoadedCase[]>,
): Promise<LoadedCase[]> {
  try {
    return [await load()].flat();
  } catch (error) {
    return [{ ...heading, why: 'invalid', message: asMoonsieveError(error).message }];
  }
}
