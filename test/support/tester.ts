import { join } from 'node:path';
import { findSuites } from '../../src/tester/suites/discovery.ts';
import { runSuites, type TestReport, type TestRunOptions } from '../../src/tester/suites/runner.ts';
import { sharedEngine } from './engine.ts';
import { tempDir } from './temp.ts';

/** A file's text, its one document, or its several. */
export type Content = string | object | object[];

function textOf(content: Content): string {
  if (typeof content === 'string') return content;
  return [content]
    .flat()
    .map((document) => `---\n${JSON.stringify(document, undefined, 1)}\n`)
    .join('');
}

export const folderOf = (files: Record<string, Content>) =>
  tempDir(Object.fromEntries(Object.entries(files).map(([name, content]) => [name, textOf(content)])));

/** A way to run the tests among some files. The report names files without their temporary folder. */
export function sharedRunner() {
  const { engine } = sharedEngine({ limits: { objectTimeMs: 200 } });
  return async (files: Record<string, Content>, paths = ['.'], options?: TestRunOptions): Promise<TestReport> => {
    const folder = folderOf(files);
    const report = await runSuites(engine, findSuites(paths.map((path) => join(folder, path))), options);
    return JSON.parse(JSON.stringify(report).replaceAll(`${folder}/`, ''));
  };
}

/** `passed NAME`, `failed NAME`, `skipped NAME` or `invalid NAME`, for each case. */
export const verdicts = ({ cases }: TestReport) =>
  cases.map(({ status, invalid, name }) => `${invalid ? 'invalid' : status} ${name}`);

export const claim = (name: string, phase?: string, metadata: object = {}) => ({
  apiVersion: 'v1',
  kind: 'PersistentVolumeClaim',
  metadata: { name, namespace: 'db', labels: { env: 'prod' }, ...metadata },
  ...(phase && { status: { phase } }),
});

/** Matches the claims labelled env=prod that are not Bound. It fails on one without a status, at line 6. */
export const UNBOUND = `version: v1
kind: PersistentVolumeClaim
labelFilters: [{key: env, operation: Equal, value: prod}]
evaluate: |
  function evaluate()
    local phase = obj.status.phase
    return {matching = phase ~= "Bound", message = phase}
  end
`;

const API_VERSIONS: Record<string, string> = {
  Selection: 'moonsieve.dev/v1',
  Cleaner: 'apps.projectsveltos.io/v1alpha1',
};

export const definition = (kind: string, spec: object, name = 'p') => ({
  apiVersion: API_VERSIONS[kind] ?? 'lib.projectsveltos.io/v1beta1',
  kind,
  metadata: { name },
  spec,
});
