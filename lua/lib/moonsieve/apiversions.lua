-- require("moonsieve.apiversions") knows when Kubernetes deprecates and removes the versions of its APIs.
local M = {}

-- The columns are the apiVersion, the releases that deprecate and remove it, its successor, and the kinds. A successor
-- of "none" means that the kind goes away. A removal that is still to come is the planned one.
--
-- The releases are those of Kubernetes' deprecated API migration guide and of the lifecycle markers in k8s.io/api,
-- which are what an API server warns with. Where neither has one, they are those of FairwindsOps/pluto.
-- This is text and not a table because the module runs afresh for each object.
local VERSIONS = [[

admissionregistration.k8s.io/v1alpha1  1.29 1.32 admissionregistration.k8s.io/v1beta1  ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding
admissionregistration.k8s.io/v1alpha1  1.35 1.38 admissionregistration.k8s.io/v1beta1  MutatingAdmissionPolicy MutatingAdmissionPolicyBinding
admissionregistration.k8s.io/v1beta1   1.16 1.22 admissionregistration.k8s.io/v1       MutatingWebhookConfiguration ValidatingWebhookConfiguration
admissionregistration.k8s.io/v1beta1   1.31 1.34 admissionregistration.k8s.io/v1       ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding
admissionregistration.k8s.io/v1beta1   1.37 1.40 admissionregistration.k8s.io/v1       MutatingAdmissionPolicy MutatingAdmissionPolicyBinding
apiextensions.k8s.io/v1beta1           1.16 1.22 apiextensions.k8s.io/v1               CustomResourceDefinition
apiregistration.k8s.io/v1beta1         1.19 1.22 apiregistration.k8s.io/v1             APIService
apps/v1beta1                           1.8  1.16 apps/v1                               ControllerRevision Deployment ReplicaSet StatefulSet
apps/v1beta2                           1.9  1.16 apps/v1                               ControllerRevision DaemonSet Deployment ReplicaSet StatefulSet
audit.k8s.io/v1alpha1                  1.21 1.24 audit.k8s.io/v1                       Event Policy
audit.k8s.io/v1beta1                   1.21 1.24 audit.k8s.io/v1                       Event Policy
authentication.k8s.io/v1beta1          1.19 1.22 authentication.k8s.io/v1              TokenReview
authorization.k8s.io/v1beta1           1.19 1.22 authorization.k8s.io/v1               LocalSubjectAccessReview SelfSubjectAccessReview SelfSubjectRulesReview SubjectAccessReview
autoscaling/v2beta1                    1.22 1.25 autoscaling/v2beta2                   HorizontalPodAutoscaler
autoscaling/v2beta2                    1.23 1.26 autoscaling/v2                        HorizontalPodAutoscaler
batch/v1beta1                          1.21 1.25 batch/v1                              CronJob
certificates.k8s.io/v1beta1            1.19 1.22 certificates.k8s.io/v1                CertificateSigningRequest
coordination.k8s.io/v1beta1            1.19 1.22 coordination.k8s.io/v1                Lease
discovery.k8s.io/v1beta1               1.21 1.25 discovery.k8s.io/v1                   EndpointSlice
events.k8s.io/v1beta1                  1.22 1.25 events.k8s.io/v1                      Event
extensions/v1beta1                     1.8  1.16 apps/v1                               DaemonSet Deployment ReplicaSet
extensions/v1beta1                     1.9  1.16 networking.k8s.io/v1                  NetworkPolicy
extensions/v1beta1                     1.11 1.16 policy/v1beta1                        PodSecurityPolicy
extensions/v1beta1                     1.14 1.22 networking.k8s.io/v1beta1             Ingress
flowcontrol.apiserver.k8s.io/v1beta1   1.23 1.26 flowcontrol.apiserver.k8s.io/v1beta2  FlowControl FlowSchema PriorityLevelConfiguration
flowcontrol.apiserver.k8s.io/v1beta2   1.26 1.29 flowcontrol.apiserver.k8s.io/v1beta3  FlowSchema PriorityLevelConfiguration
flowcontrol.apiserver.k8s.io/v1beta3   1.29 1.32 flowcontrol.apiserver.k8s.io/v1       FlowSchema PriorityLevelConfiguration
networking.k8s.io/v1alpha1             1.30 1.33 networking.k8s.io/v1beta1             IPAddress ServiceCIDR
networking.k8s.io/v1beta1              1.19 1.22 networking.k8s.io/v1                  Ingress IngressClass
networking.k8s.io/v1beta1              1.34 1.37 networking.k8s.io/v1                  IPAddress ServiceCIDR
node.k8s.io/v1beta1                    1.22 1.25 node.k8s.io/v1                        RuntimeClass
policy/v1beta1                         1.21 1.25 policy/v1                             PodDisruptionBudget
policy/v1beta1                         1.21 1.25 none                                  PodSecurityPolicy
rbac.authorization.k8s.io/v1alpha1     1.17 1.22 rbac.authorization.k8s.io/v1          ClusterRole ClusterRoleBinding Role RoleBinding
rbac.authorization.k8s.io/v1beta1      1.17 1.22 rbac.authorization.k8s.io/v1          ClusterRole ClusterRoleBinding Role RoleBinding
resource.k8s.io/v1alpha3               1.34 1.34 resource.k8s.io/v1                    DeviceClass ResourceClaim ResourceClaimTemplate ResourceSlice
resource.k8s.io/v1beta1                1.35 1.38 resource.k8s.io/v1                    DeviceClass ResourceClaim ResourceClaimTemplate ResourceSlice
resource.k8s.io/v1beta2                1.36 1.39 resource.k8s.io/v1                    DeviceClass ResourceClaim ResourceClaimTemplate ResourceSlice
scheduling.k8s.io/v1alpha1             1.14 1.17 scheduling.k8s.io/v1                  PriorityClass
scheduling.k8s.io/v1beta1              1.14 1.22 scheduling.k8s.io/v1                  PriorityClass
storage.k8s.io/v1alpha1                1.21 1.24 storage.k8s.io/v1beta1                CSIStorageCapacity VolumeAttachment
storage.k8s.io/v1alpha1                1.32 1.35 storage.k8s.io/v1beta1                VolumeAttributesClass
storage.k8s.io/v1beta1                 1.17 1.22 storage.k8s.io/v1                     CSINode
storage.k8s.io/v1beta1                 1.19 1.22 storage.k8s.io/v1                     CSIDriver StorageClass VolumeAttachment
storage.k8s.io/v1beta1                 1.24 1.27 storage.k8s.io/v1                     CSIStorageCapacity
storage.k8s.io/v1beta1                 1.34 1.37 storage.k8s.io/v1                     VolumeAttributesClass
storagemigration.k8s.io/v1alpha1       1.33 1.35 storagemigration.k8s.io/v1beta1       StorageVersionMigration
storagemigration.k8s.io/v1beta1        1.37 1.40 storagemigration.k8s.io/v1            StorageVersionMigration
]]

-- Returns {deprecated, removed, successor}, with minor versions, or nil if this version of the kind is here to stay.
function M.findLifecycle(apiVersion, kind)
  if not (apiVersion:find("alpha", 1, true) or apiVersion:find("beta", 1, true)) then
    return nil
  end
  local row = "\n" .. apiVersion:gsub("%p", "%%%0") .. " +1%.(%d+) +1%.(%d+) +(%S+)([^\n]+)"
  for deprecated, removed, successor, kinds in VERSIONS:gmatch(row) do
    if (kinds .. " "):find(" " .. kind .. " ", 1, true) then
      successor = successor ~= "none" and successor or nil
      return {deprecated = tonumber(deprecated), removed = tonumber(removed), successor = successor}
    end
  end
  return nil
end

-- Returns the apiVersion to move to, which is the first successor that is not deprecated in that minor version. It is
-- nil if the kind goes away.
function M.findReplacement(lifecycle, kind, minor)
  local following = lifecycle.successor and M.findLifecycle(lifecycle.successor, kind)
  if following and following.deprecated <= minor then
    return M.findReplacement(following, kind, minor)
  end
  return lifecycle.successor
end

return M
