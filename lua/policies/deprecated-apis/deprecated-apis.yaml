apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: deprecated-apis
spec:
  description: |
    The object is written in an API version that the target release still serves but has deprecated.

    It cannot see a client that only reads, the manifests inside a Helm release, or the versions of custom resources. On
    a cluster it goes by managedFields and the last-applied annotation, which remember a version until that client
    writes again.
  remediation: >-
    Move the manifest, chart or client to the replacement, whose fields may differ, before the release that removes the
    version.
  severity: low
  category: upgrade
  parameters:
    # The release to prepare for, such as "1.35". By default it is the one after the cluster's, or in files the newest known.
    target: ""
  resourceSelectors:
    - group: apps
      kind: Deployment
      evaluate: &evaluate |
        local apiusage = require("moonsieve.apiusage")

        function evaluate(object)
          return apiusage.report(object, function(lifecycle, minor)
            local isDeprecated = lifecycle.deprecated <= minor and minor < lifecycle.removed
            return isDeprecated and "is deprecated in 1." .. lifecycle.deprecated
              .. " and due for removal in 1." .. lifecycle.removed
          end)
        end
    - {group: admissionregistration.k8s.io, kind: MutatingWebhookConfiguration, evaluate: *evaluate}
    - {group: admissionregistration.k8s.io, kind: ValidatingWebhookConfiguration, evaluate: *evaluate}
    - {group: admissionregistration.k8s.io, kind: MutatingAdmissionPolicy, optional: true, evaluate: *evaluate}
    - {group: admissionregistration.k8s.io, kind: MutatingAdmissionPolicyBinding, optional: true, evaluate: *evaluate}
    - {group: admissionregistration.k8s.io, kind: ValidatingAdmissionPolicy, optional: true, evaluate: *evaluate}
    - {group: admissionregistration.k8s.io, kind: ValidatingAdmissionPolicyBinding, optional: true, evaluate: *evaluate}
    - {group: apiextensions.k8s.io, kind: CustomResourceDefinition, evaluate: *evaluate}
    - {group: apiregistration.k8s.io, kind: APIService, evaluate: *evaluate}
    - {group: apps, kind: ControllerRevision, evaluate: *evaluate}
    - {group: apps, kind: DaemonSet, evaluate: *evaluate}
    - {group: apps, kind: ReplicaSet, evaluate: *evaluate}
    - {group: apps, kind: StatefulSet, evaluate: *evaluate}
    - {group: autoscaling, kind: HorizontalPodAutoscaler, evaluate: *evaluate}
    - {group: batch, kind: CronJob, evaluate: *evaluate}
    - {group: certificates.k8s.io, kind: CertificateSigningRequest, evaluate: *evaluate}
    - {group: coordination.k8s.io, kind: Lease, evaluate: *evaluate}
    - {group: discovery.k8s.io, kind: EndpointSlice, optional: true, evaluate: *evaluate}
    - {group: flowcontrol.apiserver.k8s.io, kind: FlowSchema, optional: true, evaluate: *evaluate}
    - {group: flowcontrol.apiserver.k8s.io, kind: PriorityLevelConfiguration, optional: true, evaluate: *evaluate}
    - {group: networking.k8s.io, kind: Ingress, evaluate: *evaluate}
    - {group: networking.k8s.io, kind: IngressClass, optional: true, evaluate: *evaluate}
    - {group: networking.k8s.io, kind: IPAddress, optional: true, evaluate: *evaluate}
    - {group: networking.k8s.io, kind: NetworkPolicy, evaluate: *evaluate}
    - {group: networking.k8s.io, kind: ServiceCIDR, optional: true, evaluate: *evaluate}
    - {group: node.k8s.io, kind: RuntimeClass, optional: true, evaluate: *evaluate}
    - {group: policy, kind: PodDisruptionBudget, evaluate: *evaluate}
    - {group: policy, kind: PodSecurityPolicy, optional: true, evaluate: *evaluate}
    - {group: rbac.authorization.k8s.io, kind: ClusterRole, evaluate: *evaluate}
    - {group: rbac.authorization.k8s.io, kind: ClusterRoleBinding, evaluate: *evaluate}
    - {group: rbac.authorization.k8s.io, kind: Role, evaluate: *evaluate}
    - {group: rbac.authorization.k8s.io, kind: RoleBinding, evaluate: *evaluate}
    - {group: resource.k8s.io, kind: DeviceClass, optional: true, evaluate: *evaluate}
    - {group: resource.k8s.io, kind: ResourceClaim, optional: true, evaluate: *evaluate}
    - {group: resource.k8s.io, kind: ResourceClaimTemplate, optional: true, evaluate: *evaluate}
    - {group: resource.k8s.io, kind: ResourceSlice, optional: true, evaluate: *evaluate}
    - {group: scheduling.k8s.io, kind: PriorityClass, evaluate: *evaluate}
    - {group: storage.k8s.io, kind: CSIDriver, evaluate: *evaluate}
    - {group: storage.k8s.io, kind: CSINode, evaluate: *evaluate}
    - {group: storage.k8s.io, kind: CSIStorageCapacity, optional: true, evaluate: *evaluate}
    - {group: storage.k8s.io, kind: StorageClass, evaluate: *evaluate}
    - {group: storage.k8s.io, kind: VolumeAttachment, evaluate: *evaluate}
    - {group: storage.k8s.io, kind: VolumeAttributesClass, optional: true, evaluate: *evaluate}
    - {group: storagemigration.k8s.io, kind: StorageVersionMigration, optional: true, evaluate: *evaluate}
    # No current cluster serves these, so they are for files. A version is named where that keeps a cluster from being asked.
    - {group: audit.k8s.io, kind: Event, optional: true, evaluate: *evaluate}
    - {group: audit.k8s.io, kind: Policy, optional: true, evaluate: *evaluate}
    - {group: authentication.k8s.io, version: v1beta1, kind: TokenReview, optional: true, evaluate: *evaluate}
    - {group: authorization.k8s.io, version: v1beta1, kind: LocalSubjectAccessReview, optional: true, evaluate: *evaluate}
    - {group: authorization.k8s.io, version: v1beta1, kind: SelfSubjectAccessReview, optional: true, evaluate: *evaluate}
    - {group: authorization.k8s.io, version: v1beta1, kind: SelfSubjectRulesReview, optional: true, evaluate: *evaluate}
    - {group: authorization.k8s.io, version: v1beta1, kind: SubjectAccessReview, optional: true, evaluate: *evaluate}
    - {group: events.k8s.io, version: v1beta1, kind: Event, optional: true, evaluate: *evaluate}
    - {group: extensions, version: v1beta1, kind: DaemonSet, optional: true, evaluate: *evaluate}
    - {group: extensions, version: v1beta1, kind: Deployment, optional: true, evaluate: *evaluate}
    - {group: extensions, version: v1beta1, kind: Ingress, optional: true, evaluate: *evaluate}
    - {group: extensions, version: v1beta1, kind: NetworkPolicy, optional: true, evaluate: *evaluate}
    - {group: extensions, version: v1beta1, kind: PodSecurityPolicy, optional: true, evaluate: *evaluate}
    - {group: extensions, version: v1beta1, kind: ReplicaSet, optional: true, evaluate: *evaluate}
    - {group: flowcontrol.apiserver.k8s.io, version: v1beta1, kind: FlowControl, optional: true, evaluate: *evaluate}
