import { createEvaluation, type Evaluation } from '../../engine/evaluation.ts';
import { mergeMatches } from '../../engine/merge-matches.ts';
import type { FileSource } from '../../files/source.ts';
import { buildResult, type ResultIdentity } from '../../model/build-result.ts';
import { groupBy } from '../../model/group-by.ts';
import { describeObject, objectKey } from '../../model/object.ts';
import { hasAggregate } from '../../model/reach.ts';
import type { CompletedOutcome, Match, Result } from '../../model/result.ts';
import type { SelectionSpec } from '../../model/selection.ts';
import { shorten } from '../../model/text.ts';
import type { FolderContent } from './folder.ts';

// The store, the feed and `since` know an object by its name, as a cluster does. Files may hold two manifests of one
// name, and may be broken for a while. This file turns what the engine found in files into an answer like a cluster's.

const MAX_NAMESAKE_WARNINGS = 10;

type Namesakes = [Match, ...Match[]];

/** Returns one match that says what each of these says. An Exception has to cover all of them to cover it. */
function mergeNamesakes(namesakes: Namesakes): Match {
  if (namesakes.length === 1) return namesakes[0];
  const open = namesakes.filter(({ exception }) => !exception);
  const counted = open.length > 0 ? open : namesakes;
  const placeless = counted.map((match) => ({ ...match, source: undefined }));
  const [worst] = mergeMatches(placeless).values();
  const message = [...new Set(counted.flatMap((match) => match.message || []))].join('; ');
  return { ...(counted[placeless.findIndex((it) => it === worst)] as Match), ...(message && { message }) };
}

function warnOfNamesakes(all: readonly Namesakes[]): string[] {
  const shared = all.filter((namesakes) => namesakes.length > 1);
  const more = shared.length - MAX_NAMESAKE_WARNINGS;
  const warnings = shared.slice(0, MAX_NAMESAKE_WARNINGS).map((namesakes) => {
    const places = namesakes.map(({ source }) => `${source?.file}:${source?.line}`).join(', ');
    return shorten(`${describeObject(namesakes[0])} is one match for ${namesakes.length} manifests: ${places}`);
  });
  return more > 0 ? [...warnings, `and ${more} more matches stand for several manifests`] : warnings;
}

function mergeByName(outcome: CompletedOutcome): CompletedOutcome {
  const { matches, excepted = [], classification } = outcome.answer;
  const groups = groupBy([...matches, ...excepted], objectKey);
  // The engine's keys end with the place of the manifest.
  const undecided = outcome.undecided.map((key) => key.split('\0', 4).join('\0')).filter((key) => !groups.has(key));
  if (groups.size === matches.length + excepted.length) return { ...outcome, undecided };
  // Both lists were sorted, and the objects that stay excepted come after all the others.
  const merged = Array.from(groups.values(), mergeNamesakes);
  const stillExcepted = merged.filter(({ exception }) => exception);
  const { excepted: _excepted, ...counts } = outcome.counts;
  return {
    ...outcome,
    answer: {
      matches: merged.filter(({ exception }) => !exception),
      ...(stillExcepted.length > 0 && { excepted: stillExcepted }),
      ...(classification && { classification }),
    },
    counts,
    undecided,
    warnings: [...(outcome.warnings ?? []), ...warnOfNamesakes([...groups.values()])],
  };
}

/** Returns the `objectKey` of each earlier match that is missing only, as far as is known, because its file is broken. */
function findUnreadMatches({ answer, errors }: CompletedOutcome, files: FileSource, previous?: Result): string[] {
  const broken = new Set(errors.filter(({ kind }) => !kind).map(({ file }) => file));
  if (broken.size === 0) return [];
  const found = new Set([...answer.matches, ...(answer.excepted ?? [])].map(objectKey));
  return [...(previous?.matches ?? []), ...(previous?.excepted ?? [])]
    .filter((match) => match.source && broken.has(match.source.file) && !found.has(objectKey(match)))
    .filter((match) => !files.locateManifests(match).some(({ file }) => file === match.source?.file))
    .map(objectKey);
}

/**
 * Returns an evaluation with one match for each name, in which the objects of a broken file keep their last verdict. It
 * names no lists to watch, because a change to the files runs everything again.
 */
export function toFolderEvaluation(
  identity: ResultIdentity,
  spec: SelectionSpec,
  { outcome }: Evaluation,
  files: FolderContent,
): Evaluation {
  if ('reason' in outcome) return createEvaluation(identity, outcome);
  const [file] = files.spoiltFiles;
  // Without the Pods of a broken file, the ConfigMaps that they use would match as unused.
  if (file !== undefined && (spec.lookups || hasAggregate(spec))) {
    const message = `${file} is broken or has lost its objects, and this policy judges objects by one another: mend or delete the file`;
    return createEvaluation(identity, { reason: 'Invalid', message });
  }
  const merged = mergeByName(outcome);
  return {
    outcome: merged,
    lists: [],
    toResult(previous) {
      const undecided = [...merged.undecided, ...findUnreadMatches(merged, files, previous)];
      return buildResult(identity, { ...merged, undecided }, previous);
    },
  };
}
