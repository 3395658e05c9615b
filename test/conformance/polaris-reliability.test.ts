// Compares the `reliability` policies with Polaris' checks outside its category Security. polaris-corpus.ts says where
// the cases come from.
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { tempFile } from '../support/temp.ts';
import { findMessages, listCases, listChecks, type PolarisCase } from './polaris-corpus.ts';

/** The arguments of `moonsieve select` that ask the same question as each check. */
const POLICIES: Record<string, string[]> = {
  cpuLimitsMissing: ['missing-limits', '--param', 'resources=[cpu]'],
  cpuRequestsMissing: ['missing-requests', '--param', 'resources=[cpu]'],
  deploymentMissingReplicas: ['single-replica-workloads'],
  hpaMaxAvailability: ['fixed-size-autoscalers'],
  hpaMinAvailability: ['single-replica-autoscalers'],
  livenessProbeMissing: ['missing-liveness-probes'],
  memoryLimitsMissing: ['missing-limits', '--param', 'resources=[memory]'],
  memoryRequestsMissing: ['missing-requests', '--param', 'resources=[memory]'],
  metadataAndInstanceMismatched: ['mismatched-instance-labels'],
  missingPodDisruptionBudget: ['missing-disruption-budgets', '--param', 'fromReplicas=1'],
  pdbDisruptionsIsZero: ['blocking-disruption-budgets'],
  pdbMinAvailableGreaterThanHPAMinReplicas: ['tight-disruption-budgets'],
  priorityClassNotSet: ['missing-priority-classes'],
  pullPolicyNotAlways: ['cached-mutable-images', '--param', 'pullEveryTag=true'],
  readinessProbeMissing: ['missing-readiness-probes'],
  tagNotSpecified: ['mutable-image-tags'],
  topologySpreadConstraint: ['unspread-workloads', '--param', 'fromReplicas=1'],
};

/** The cases on which our verdict is the opposite of Polaris', each with the reason why ours is right. */
const DISAGREEMENTS: Record<string, Record<string, string>> = {
  hpaMinAvailability: {
    'success.minReplicaAbsent': 'minReplicas defaults to 1, which Polaris itself reports when it is written out',
  },
  pdbMinAvailableGreaterThanHPAMinReplicas: {
    'success.equals': 'with 5 replicas and a minAvailable of 5, no Pod may be evicted',
    'success.no-min-replicas': 'minReplicas defaults to 1, which is below the minAvailable of 2',
  },
  pullPolicyNotAlways: {
    failure: 'the image has no tag, so its pull policy defaults to Always',
    'failure.cron-job': 'the image has no tag, so its pull policy defaults to Always',
  },
};

/**
 * Nine cases give a Deployment or a PodDisruptionBudget the apiVersion `v1`, which no API server accepts and which
 * moonsieve reports as not judged. This returns a copy of such a case with the real apiVersion.
 */
function correctApiVersion(polarisCase: PolarisCase): PolarisCase {
  const text = readFileSync(polarisCase.path, 'utf8');
  const corrected = text
    .replace(/^apiVersion: v1(?=\nkind: Deployment$)/m, 'apiVersion: apps/v1')
    .replace(/^apiVersion: v1(?=\nkind: PodDisruptionBudget$)/m, 'apiVersion: policy/v1');
  return corrected === text ? polarisCase : { ...polarisCase, path: tempFile('case.yaml', corrected) };
}

test('every check has a policy, and the corpus is the expected one', () => {
  const checks = listChecks('Reliability', 'Efficiency');
  expect(Object.keys(POLICIES)).toEqual(checks);
  const cases = checks.flatMap(listCases);
  expect(cases).toHaveLength(68);
  expect(cases.filter((it) => correctApiVersion(it) !== it)).toHaveLength(9);
});

test.for(Object.entries(POLICIES))('%s gets the same verdicts, but for the listed cases', async ([check, args]) => {
  const disagreements: string[] = [];
  for (const polarisCase of listCases(check)) {
    const messages = await findMessages(correctApiVersion(polarisCase), args);
    if (messages.length > 0 !== polarisCase.isFailure) disagreements.push(polarisCase.name);
  }
  expect(disagreements.sort()).toEqual(Object.keys(DISAGREEMENTS[check] ?? {}).sort());
});
