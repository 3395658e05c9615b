policy: removed-apis.yaml
cases:
  - name: names the release and the replacement of each manifest's version
    parameters: {target: "1.25"}
    objects: &manifests
      - {apiVersion: batch/v1beta1, kind: CronJob, metadata: {name: old}}
      - {apiVersion: batch/v1, kind: CronJob, metadata: {name: current}}
      - {apiVersion: extensions/v1beta1, kind: Ingress, metadata: {name: web}}
      - {apiVersion: policy/v1beta1, kind: PodSecurityPolicy, metadata: {name: strict}}
      - {apiVersion: autoscaling/v2beta2, kind: HorizontalPodAutoscaler, metadata: {name: later}}
      - {apiVersion: resource.k8s.io/v1beta1, kind: DeviceClass, metadata: {name: planned}}
      - {apiVersion: networking.k8s.io/v1beta1, kind: NetworkPolicy, metadata: {name: never-existed}}
    matches:
      - {name: old, message: "batch/v1beta1 is removed in 1.25: use batch/v1"}
      - {name: web, message: "extensions/v1beta1 is removed in 1.22: use networking.k8s.io/v1"}
      - {name: strict, message: "policy/v1beta1 is removed in 1.25: no API replaces PodSecurityPolicy"}

  - name: takes a target with a v and a patch number
    parameters: {target: v1.24.17}
    objects: *manifests
    matches: [{name: web}]

  - name: prepares for the release after the cluster's
    kubernetesVersion: v1.24.3-gke.100
    objects: *manifests
    matches: [{name: old}, {name: web}, {name: strict}]

  - name: prepares files for the newest known release
    objects: *manifests
    matches: [{name: old}, {name: web}, {name: strict}, {name: later}]

  - name: refuses a target that is no release
    parameters: {target: latest}
    objects: *manifests
    error: the parameter target must be a release such as "1.35", not latest

  - name: goes by what clients wrote on a cluster, and not by the version that was listed
    cluster: {name: prod}
    kubernetesVersion: v1.21.0
    parameters: {target: "1.26"}
    objects:
      - {apiVersion: flowcontrol.apiserver.k8s.io/v1beta1, kind: FlowSchema, metadata: {name: converted, uid: "1"}}
      - apiVersion: flowcontrol.apiserver.k8s.io/v1beta1
        kind: FlowSchema
        metadata:
          name: built-in
          uid: "2"
          managedFields: [{manager: api-priority-and-fairness-config-producer-v1, apiVersion: flowcontrol.apiserver.k8s.io/v1beta1}]
      - apiVersion: batch/v1
        kind: CronJob
        metadata:
          name: managed
          uid: "3"
          managedFields:
            - {manager: kube-controller-manager, apiVersion: batch/v1beta1}
            - {manager: helm, apiVersion: batch/v1beta1}
            - {manager: kubectl-edit, apiVersion: batch/v1}
      - apiVersion: networking.k8s.io/v1
        kind: Ingress
        metadata: &applied
          name: applied
          uid: "4"
          annotations: {kubectl.kubernetes.io/last-applied-configuration: '{"kind": "Ingress", "apiVersion": "extensions/v1beta1"}'}
      - {apiVersion: extensions/v1beta1, kind: Ingress, metadata: *applied}
      - {apiVersion: policy/v1beta1, kind: PodSecurityPolicy, metadata: {name: going-away, uid: "5"}}
    matches:
      - {name: managed, message: "batch/v1beta1 (written by helm) is removed in 1.25: use batch/v1"}
      - apiVersion: networking.k8s.io/v1
        name: applied
        message: "extensions/v1beta1 (last applied) is removed in 1.22: use networking.k8s.io/v1"
      - {name: going-away, message: "policy/v1beta1 is removed in 1.25: no API replaces PodSecurityPolicy"}

  - name: judges the version of a manifest that was exported from a cluster
    objects:
      - {apiVersion: extensions/v1beta1, kind: Deployment, metadata: {name: exported, uid: "1"}}
    matches:
      - {name: exported, message: "extensions/v1beta1 is removed in 1.16: use apps/v1"}

  - name: refuses a 1.30 that has lost its zero
    parameters: {target: "1.3"}
    objects: [{apiVersion: apps/v1, kind: Deployment, metadata: {name: any}}]
    error: 'the parameter target must be 1.8 or later (in YAML, "1.30" needs its quotes), not 1.3'

  - name: refuses a release with a digit too many
    parameters: {target: "1.335"}
    objects: [{apiVersion: apps/v1, kind: Deployment, metadata: {name: any}}]
    error: 'the parameter target must be a release such as "1.35", not 1.335'
