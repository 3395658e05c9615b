import { basename, relative, resolve, sep } from 'node:path';
import { MoonsieveError } from '../model/errors.ts';
import { groupBy } from '../model/group-by.ts';
import type { KubeObject } from '../model/object.ts';
import { isFolder, isManifestFile, isSpecialFile, listFilesUnder, type WalkOptions } from './folders.ts';
import { describePath, STDIN } from './input.ts';
import { applyPatches, findUnlistedPatches, isKustomization, readKustomizations } from './kustomize.ts';
import { dropDuplicates, type ManifestEntry, parseEntry } from './manifest-entry.ts';
import { type ManifestFile, readFoundFile, readNamedFile } from './manifest-file.ts';

// Collects the Kubernetes objects from all the files, folders and pipes that a user gave with `--from`. It applies
// kustomize patches, drops duplicates, and keeps track of every file that was skipped or could not be read.

export interface ManifestOptions {
  /** Globs that match the files and folders to leave out. */
  exclude?: readonly string[];
  /** Accepts input without objects. It is otherwise refused, since it may be all that a failed command printed. */
  allowEmpty?: boolean;
  /** Recognises the file that the command's own output goes to, which is left out of a folder. */
  isOutputFile?: (path: string) => boolean;
}

/** Everything that was found in some files, folders and pipes. */
export interface Manifests {
  /** The complete objects without duplicates, and the result of applying each kustomize patch to its base. */
  entries: ManifestEntry[];
  /** The patches whose base is not in the files. */
  unappliedPatches: ManifestEntry[];
  /** The files that contain an empty List, or are blank and named .json. There are none under `allowEmpty`. */
  emptyDumps: string[];
  /** The manifests in folders that could not be read. */
  broken: MoonsieveError[];
  /** One line that counts the files that gave no objects, if there are any. */
  passedOver?: string;
}

/** The singular and the plural for each sort of skipped file, in the order in which the warning names them. */
const SKIPPED_FILE_WORDS = {
  template: ['unrendered template', 'unrendered templates'],
  transform: ['kustomization that needs `kustomize build`', 'kustomizations that need `kustomize build`'],
  other: ['file that is no manifest', 'files that are no manifests'],
  'empty list': ['empty list', 'empty lists'],
  blank: ['empty file', 'empty files'],
  special: ['FIFO, socket or device', 'FIFOs, sockets or devices'],
  hidden: ['hidden file or folder', 'hidden files or folders'],
} as const;

interface SkippedFile {
  path: string;
  sort: keyof typeof SKIPPED_FILE_WORDS;
}

function describeSkippedFiles(all: readonly SkippedFile[]): string | undefined {
  const bySort = groupBy(all, ({ sort }): string => sort);
  const counts = Object.entries(SKIPPED_FILE_WORDS).flatMap(([sort, [one, several]]) => {
    const some = bySort.get(sort);
    if (!some) return [];
    return some.length === 1 ? `1 ${one} (${some[0].path})` : `${some.length} ${several} (${some[0].path}, …)`;
  });
  return counts.length > 0 ? `passed over ${counts.join(', ')}` : undefined;
}

/**
 * A glob is tried on the path relative to `root` and to the working directory. One without a slash matches a name
 * anywhere.
 */
async function compileGlobs(globs: readonly string[]): Promise<(root: string, path: string) => boolean> {
  if (globs.length === 0) return () => false;
  const { default: picomatch } = await import('picomatch');
  const patterns = globs
    .map((glob) => glob.replace(/(?<=.)\/+$/, ''))
    .map((it) => (it.includes('/') ? it : `**/${it}`));
  const matches = picomatch(patterns, { dot: true, nonegate: true });
  return (root, path) =>
    [relative(root, path), relative('.', path), path].some((form) => matches(form.replaceAll(sep, '/')));
}

/** Whether a skipped path deserves a warning. Git's own folder and the copies inside a mounted ConfigMap do not. */
function mayHoldManifests(path: string): boolean {
  return isManifestFile(path) || (isFolder(path) && !/^\.(?:git$|\.)/.test(basename(path)));
}

const EMPTY_ADVICE = 'the command that wrote it may have failed. If it is meant to be empty, add --allow-empty';

/** Lists each file to read once, and says whether the user named it or it was found in a folder. */
async function listFiles(
  paths: readonly string[],
  { exclude = [], allowEmpty, isOutputFile }: ManifestOptions,
  passedOver: SkippedFile[],
  broken: MoonsieveError[],
): Promise<{ path: string; named: boolean }[]> {
  const isExcluded = await compileGlobs(exclude);
  const files = paths.flatMap((root) => {
    if (!isFolder(root)) return root !== STDIN && isExcluded('.', root) ? [] : { path: root, named: true };
    const options: WalkOptions = {
      isExcluded: (path) => isExcluded(root, path) || (isManifestFile(path) && Boolean(isOutputFile?.(path))),
      onUnreadable: (error) => broken.push(error),
      onPassedOver(path, sort) {
        if (mayHoldManifests(path)) passedOver.push({ path, sort });
      },
    };
    const found = listFilesUnder(root, [], options).filter((path) => isManifestFile(path) || isKustomization(path));
    if (found.length === 0 && !allowEmpty && exclude.length === 0 && broken.length === 0) {
      throw new MoonsieveError('Invalid', `holds no .yaml, .yml or .json file: ${EMPTY_ADVICE}`, { file: root });
    }
    return found.map((path) => ({ path, named: false }));
  });
  return [...new Map(files.map((file) => [file.path === STDIN ? STDIN : resolve(file.path), file])).values()];
}

/** Returns the files that `readManifests` would read, and an error for each folder that cannot be read. Throws Invalid. */
export async function listManifestFiles(
  paths: readonly string[],
  options: ManifestOptions,
): Promise<{ files: string[]; broken: MoonsieveError[] }> {
  const broken: MoonsieveError[] = [];
  return { files: (await listFiles(paths, options, [], broken)).map(({ path }) => path), broken };
}

/** kubectl prints an empty List when it is forbidden to list, and a command that fails earlier prints nothing. */
function refuseEmptyFile(path: string, { instead }: ManifestFile): void {
  const isPipe = path === STDIN || isSpecialFile(path);
  if (instead !== 'blank' && !(instead === 'empty list' && isPipe)) return;
  const what = instead === 'blank' ? 'holds no documents' : 'holds no objects';
  throw new MoonsieveError('Invalid', `${what}: ${EMPTY_ADVICE}`, { file: describePath(path) });
}

/**
 * Reads the given files, folders and `-`. Throws Invalid if a named file cannot be read, or if there are no objects at
 * all.
 */
export async function readManifests(paths: readonly string[], options: ManifestOptions = {}): Promise<Manifests> {
  const { allowEmpty } = options;
  const passedOver: SkippedFile[] = [];
  const broken: MoonsieveError[] = [];
  const files = await listFiles(paths, options, passedOver, broken);
  const kustomizations = await readKustomizations(files.map(({ path }) => path).filter(isKustomization));
  const [found, patches, emptyDumps]: [ManifestEntry[][], ManifestEntry[][], string[]] = [
    [],
    [kustomizations.inlinePatches],
    [],
  ];
  for (const { path, named } of files) {
    const isPatch = kustomizations.patchFiles.has(resolve(path));
    const mustHoldObjects = named && !isPatch && !isKustomization(path);
    const file = await (mustHoldObjects ? readNamedFile(path) : readFoundFile(path));
    if (mustHoldObjects && !allowEmpty) refuseEmptyFile(path, file);
    const { entries, instead } = file;
    if (instead) passedOver.push({ path: describePath(path), sort: instead === 'comments' ? 'blank' : instead });
    if (instead === 'empty list' || (instead === 'blank' && /\.json$/i.test(path))) emptyDumps.push(path);
    (isPatch ? patches : found).push(entries);
    for (const error of file.broken) broken.push(error);
  }
  for (const path of kustomizations.transforming) passedOver.push({ path, sort: 'transform' });

  const unlisted = findUnlistedPatches(found.flat(), kustomizations);
  const whole = dropDuplicates(found.flat().filter((entry) => !unlisted.has(entry)));
  const { patched, unapplied } = applyPatches([...patches.flat(), ...unlisted], whole, kustomizations);
  const manifests: Manifests = {
    // `dropDuplicates` keeps the last of equal objects, so a patch that changes nothing gives way to its base.
    entries: patched.length > 0 ? dropDuplicates([...patched, ...whole]) : whole,
    unappliedPatches: unapplied,
    emptyDumps: allowEmpty ? [] : emptyDumps,
    broken: [...broken, ...kustomizations.broken],
    passedOver: describeSkippedFiles(passedOver),
  };
  if (!allowEmpty) refuseNoObjects(paths, manifests);
  return manifests;
}

/**
 * Throws Invalid if there are no objects. A kustomization with an apiVersion is read as an object, but does not count.
 */
function refuseNoObjects(paths: readonly string[], { entries, broken, passedOver }: Manifests): void {
  if (entries.some(({ apiVersion }) => !apiVersion.startsWith('kustomize.config.k8s.io/'))) return;
  const lines = [
    `no objects in ${paths.map(describePath).join(', ')}: ${EMPTY_ADVICE}`,
    ...broken.map(({ message }) => message),
    ...(passedOver ? [passedOver] : []),
  ];
  throw new MoonsieveError('Invalid', lines.join('\n'));
}

/** Loads the objects in files, folders and `-`, each with its apiVersion and kind. A broken manifest throws Invalid. */
export async function loadObjects(paths: readonly string[], options?: ManifestOptions): Promise<KubeObject[]> {
  return (await readWholeEntries(paths, options)).map(parseEntry);
}

async function readWholeEntries(paths: readonly string[], options?: ManifestOptions): Promise<ManifestEntry[]> {
  const { entries, broken } = await readManifests(paths, options);
  if (broken[0]) throw broken[0];
  return entries.filter(({ base }) => !base);
}

/** Reads the objects of a test's fixture, which is a file or a folder. A file may be an empty List. Throws Invalid. */
export async function readFixtureFile(path: string): Promise<ManifestEntry[]> {
  if (isFolder(path)) return readWholeEntries([path]);
  const { entries, instead } = await readNamedFile(path);
  if (instead && instead !== 'empty list') throw new MoonsieveError('Invalid', 'holds no documents', { file: path });
  return dropDuplicates(entries);
}
