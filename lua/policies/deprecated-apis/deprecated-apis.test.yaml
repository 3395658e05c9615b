policy: deprecated-apis.yaml
cases:
  - name: matches from the deprecation until the removal
    parameters: {target: "1.22"}
    objects: &manifests
      - {apiVersion: batch/v1beta1, kind: CronJob, metadata: {name: deprecated}}
      - {apiVersion: batch/v1, kind: CronJob, metadata: {name: current}}
      - {apiVersion: extensions/v1beta1, kind: Ingress, metadata: {name: removed}}
      - {apiVersion: flowcontrol.apiserver.k8s.io/v1beta1, kind: FlowSchema, metadata: {name: later}}
      - {apiVersion: resource.k8s.io/v1beta1, kind: DeviceClass, metadata: {name: gpu}}
      - {apiVersion: networking.k8s.io/v1beta1, kind: NetworkPolicy, metadata: {name: never-existed}}
    matches:
      - {name: deprecated, message: "batch/v1beta1 is deprecated in 1.21 and due for removal in 1.25: use batch/v1"}

  - name: prepares files for the newest known release
    objects: *manifests
    matches:
      - {name: gpu, message: "resource.k8s.io/v1beta1 is deprecated in 1.35 and due for removal in 1.38: use resource.k8s.io/v1"}

  - name: passes over a successor that is deprecated too
    parameters: {target: "1.23"}
    objects:
      - {apiVersion: autoscaling/v2beta1, kind: HorizontalPodAutoscaler, metadata: {name: web}}
    matches:
      - {name: web, message: "autoscaling/v2beta1 is deprecated in 1.22 and due for removal in 1.25: use autoscaling/v2"}

  - name: goes by what clients wrote on a cluster, and reports an object of two groups once
    cluster: {name: prod}
    kubernetesVersion: v1.18.0
    objects:
      - {apiVersion: networking.k8s.io/v1beta1, kind: IngressClass, metadata: {name: converted, uid: "1"}}
      - apiVersion: networking.k8s.io/v1beta1
        kind: Ingress
        metadata: &web {name: web, uid: "2", managedFields: [{manager: helm, apiVersion: extensions/v1beta1}]}
      - {apiVersion: extensions/v1beta1, kind: Ingress, metadata: *web}
    matches:
      - name: web
        message: "extensions/v1beta1 (written by helm) is deprecated in 1.14 and due for removal in 1.22: use networking.k8s.io/v1"
