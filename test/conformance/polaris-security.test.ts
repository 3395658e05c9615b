// Compares the security pack with the checks of Polaris in the category Security. polaris-corpus.ts says where they are.
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { cliJson, ROOT } from '../support/cli.ts';
import { findDisagreements, listCases, listChecks } from './polaris-corpus.ts';

const SYSTEM_NAME =
  'Polaris trusts a role or a binding by its name, which anyone can choose. This one has the access, and Kubernetes did not make it.';
const NO_LABEL =
  "The role has a built-in name but not Kubernetes' label, so it is a manifest that would replace the built-in role.";
const ADDED_SUBJECT =
  'The binding has a built-in name, but it gives the access to the user testuser, whom Kubernetes does not put in it.';
const MISSING_ROLE = 'The binding names a role that is not there, so nothing shows that it lets anyone exec.';
const DENIES_ALL =
  'A direction that is in policyTypes and has no rules denies all of that traffic, which is the strictest policy there is.';
const OTHER_CHECK =
  'The binding does give exec. Polaris leaves it to its check for bindings to ClusterRoles, and we have one policy for both.';

const TRUSTED_BINDINGS = { 'success.gce_calico_binding': SYSTEM_NAME, 'success.system_prefix_binding': SYSTEM_NAME };
const EXEC_BINDINGS = { ...TRUSTED_BINDINGS, 'failure.binding_points_to_missing_ref': MISSING_ROLE };

/** For each check: our policy, and why we are right on each case where we differ. */
const CHECKS: Record<string, [policy: string, disagreements?: Record<string, string>]> = {
  automountServiceAccountToken: ['automounted-tokens'],
  clusterrolePodExecAttach: [
    'pod-exec-roles',
    {
      'success.defaultclusterrole_admin': NO_LABEL,
      'success.defaultclusterrole_clusteradmin': NO_LABEL,
      'success.gce_calico_clusterrole': SYSTEM_NAME,
      'success.system_prefix': SYSTEM_NAME,
    },
  ],
  clusterrolebindingClusterAdmin: ['cluster-admin-bindings', TRUSTED_BINDINGS],
  clusterrolebindingPodExecAttach: [
    'pod-exec-bindings',
    {
      ...EXEC_BINDINGS,
      'success.defaultclusterrolebinding_clusteradmin': ADDED_SUBJECT,
      'success.defaultclusterrolebinding_system-controller-generic-garbage-collector': ADDED_SUBJECT,
    },
  ],
  dangerousCapabilities: ['dangerous-capabilities'],
  hostIPCSet: ['privileged-pods'],
  hostNetworkSet: ['privileged-pods'],
  hostPIDSet: ['privileged-pods'],
  hostPathSet: ['host-path-volumes'],
  hostPortSet: ['host-ports'],
  hostProcess: ['privileged-pods'],
  insecureCapabilities: ['default-capabilities'],
  linuxHardening: ['unhardened-containers'],
  missingNetworkPolicy: [
    'missing-network-policies',
    { 'failure.netpol_missing_egress_rules': DENIES_ALL, 'failure.netpol_missing_ingress_rules': DENIES_ALL },
  ],
  notReadOnlyRootFilesystem: ['writable-root-filesystems'],
  privilegeEscalationAllowed: ['privilege-escalations'],
  procMount: ['unmasked-proc-mounts'],
  rolePodExecAttach: ['pod-exec-roles', TRUSTED_BINDINGS],
  rolebindingClusterAdminClusterRole: ['cluster-admin-bindings', TRUSTED_BINDINGS],
  rolebindingClusterAdminRole: ['cluster-admin-bindings', TRUSTED_BINDINGS],
  rolebindingClusterRolePodExecAttach: ['pod-exec-bindings', EXEC_BINDINGS],
  rolebindingRolePodExecAttach: [
    'pod-exec-bindings',
    { ...EXEC_BINDINGS, 'success.role_binding_cluster_role_binding': OTHER_CHECK },
  ],
  runAsPrivileged: ['privileged-pods'],
  runAsRootAllowed: ['root-containers'],
  sensitiveConfigmapContent: ['secrets-in-configmaps'],
  sensitiveContainerEnvVar: ['secrets-in-env'],
  tlsSettingsMissing: ['ingresses-without-tls'],
};

test('every check has a policy in the security pack', () => {
  expect(Object.keys(CHECKS).sort()).toEqual(listChecks('Security'));
  const { policies } = parse(readFileSync(`${ROOT}lua/packs/security.yaml`, 'utf8'));
  expect(policies).toEqual(expect.arrayContaining(Object.values(CHECKS).map(([policy]) => policy)));
  expect(Object.keys(CHECKS).flatMap(listCases)).toHaveLength(226);
});

const { runAsRootAllowed: _, ...WELL_FORMED_CHECKS } = CHECKS;

test.each(Object.entries(WELL_FORMED_CHECKS))(
  '%s differs only on the listed cases',
  async (check, [policy, disagreements = {}]) => {
    expect((await findDisagreements(check, [policy])).sort()).toEqual(Object.keys(disagreements).sort());
  },
);

// These two files say `apiVersion: v1` for a Deployment. No cluster would take them, so we say that they were not judged.
test.each(listCases('runAsRootAllowed'))(
  'runAsRootAllowed agrees on $name once its apiVersion is right',
  async ({ path, isFailure }) => {
    const asWritten = await cliJson(['select', 'root-containers', '--from', path]);
    expect(asWritten).toMatchObject({ code: 1, results: [{ partial: true, counts: { unjudged: 1 } }] });
    const stdin = readFileSync(path, 'utf8').replace('apiVersion: v1', 'apiVersion: apps/v1');
    const corrected = await cliJson(['select', 'root-containers', '--from', '-'], { stdin });
    expect(corrected).toMatchObject({ code: 0, results: [{ counts: { listed: 1, matched: isFailure ? 1 : 0 } }] });
  },
);
